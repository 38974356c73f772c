#!/usr/bin/python3
"""Runs generated programs under a debugger, and reports what memsnap got wrong about them."""

import argparse
import collections
import concurrent.futures
import importlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from generator.checks import Fault  # noqa: E402
from generator.trial import Outcome  # noqa: E402
from harness import BUILD, drivers  # noqa: E402

SEEDS_PER_DEBUGGER = 25  # one keeps every program that it has loaded


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def trial_of(options):
    """A language with a folder of its own has `run_seed` and `toolchain_of` in its trial.py."""
    folder = f"{options.language}." if options.language else ""
    return importlib.import_module(f"generator.{folder}trial")


def run_batch(driver_name, seeds, options):
    """[(seed, debugger, Outcome)]. A debugger that fails is replaced."""
    results, seeds = [], list(seeds)
    while seeds:
        with tempfile.TemporaryDirectory() as home:
            dbg = drivers.known()[driver_name].start(home, echo=options.verbose)
            if options.randomize:
                dbg.randomize()
            is_sound = True
            while seeds and is_sound:
                seed = seeds.pop(0)
                folder = options.keep / f"{seed}-{driver_name}"
                try:
                    outcome = trial_of(options).run_seed(dbg, seed, folder, options.only)
                except (AssertionError, ValueError) as problem:
                    outcome, is_sound = Outcome([Fault("trouble", str(problem)[:1500])]), False
                if not outcome.faults and not options.verbose:
                    shutil.rmtree(folder)
                results.append((seed, driver_name, outcome))
            dbg.close()
    return results


def report(results, options):
    by_kind = collections.defaultdict(dict)
    for seed, driver, outcome in sorted(results, key=lambda result: result[0]):
        for fault in outcome.faults:
            by_kind[fault.kind].setdefault((seed, driver), []).append(fault.text)
    for kind, found in sorted(by_kind.items()):
        print(f"{kind}: {len(found)} seeds")
        for (seed, _), texts in list(found.items())[:options.examples]:
            for text in texts if options.verbose else texts[:1]:
                print(f"    {seed} ({trial_of(options).toolchain_of(seed)}): {text}")
        seed, driver = next(iter(found))
        language = f" --language {options.language}" if options.language else ""
        print(f"    again: {sys.argv[0]} {seed}{language} --debuggers {driver} --verbose")
    shares = sum((outcome.shares for _, _, outcome in results), collections.Counter())
    failed = sum(bool(outcome.faults) for _, _, outcome in results)
    print(f"{len(results)} seeds, {failed} failed. Of {shares.total():,} changes: " + ", ".join(
        f"{shares[key] / max(1, shares.total()):.1%} {word}" for key, word in
        [("named", "named"), ("guess", "guessed"), ("fresh", "fresh"), ("unnamed", "unnamed")]))
    if failed or options.verbose:
        print(f"Sources, truths and diffs are in {options.keep}")
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=seed_range, nargs="+", metavar="FIRST[-LAST]")
    parser.add_argument("--debuggers", default="lldb-19,gdb", metavar="NAME,...",
                        help="they share the seeds between them")
    parser.add_argument("--language", help="in place of C and C++", choices=sorted(
        trial.parent.name for trial in Path(__file__).parent.glob("*/trial.py")))
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--keep", type=Path, default=BUILD / "failed-seeds", metavar="FOLDER")
    parser.add_argument("--examples", type=int, default=3, metavar="N", help="of each kind")
    parser.add_argument("--only", default="", metavar="PIECE", help="leave the other pieces out")
    parser.add_argument("--randomize", action="store_true", help="leave address randomisation on")
    parser.add_argument("--verbose", action="store_true",
                        help="show the dialogue and every fault, and keep every seed's files")
    options = parser.parse_args()
    options.keep = options.keep.resolve()
    try:
        names = [driver.name for driver in drivers.choose(options.debuggers)]
    except LookupError as problem:
        parser.error(str(problem))

    seeds = [seed for given in options.seeds for seed in given]
    size = max(1, min(SEEDS_PER_DEBUGGER, len(seeds) // max(len(names), options.jobs)))
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        batches = [pool.submit(run_batch, names[number % len(names)], seeds[start:start + size],
                               options) for number, start in enumerate(range(0, len(seeds), size))]
        results = [result for batch in batches for result in batch.result()]
    return 1 if report(results, options) else 0


if __name__ == "__main__":
    sys.exit(main())
