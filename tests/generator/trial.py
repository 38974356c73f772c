"""One seed: writes its program, runs it in a debugger, and judges the diffs."""

import collections
import json
import random
from dataclasses import dataclass, field

from harness.damage import verify
from harness.resolving import path_faults

from .checks import Fault, judge
from .layout import STOP
from .toolchains import SEED_RANGES
from .truth import read_stops


@dataclass
class Outcome:
    faults: list = field(default_factory=list)
    shares: collections.Counter = field(default_factory=collections.Counter)


def toolchain_of(seed):
    first = max(start for start in SEED_RANGES if start <= seed)
    return SEED_RANGES[first][(seed - first) % len(SEED_RANGES[first])]


def prepare(seed, folder, only=""):
    """Writes and compiles it. Returns (Program, Source)."""
    toolchain = toolchain_of(seed)
    source = toolchain.write_source(random.Random(seed), toolchain, only)
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"seed{seed}{toolchain.suffix}"
    file.write_text(source.text)
    return toolchain.compile(file), source


def run_twice(dbg, program, folder, frame, read_truth, judge_diff):
    """Diffs the two stops of one run, and then the first of them with a second run's.

    `judge_diff(diff, old, new, is_one_process)` gives (Faults, shares) for what `read_truth` read.
    """
    outcome = Outcome()

    def stops(run):
        dbg.select_frame(frame)
        return read_truth((folder / f"truth{run}").read_text())

    def compare(title, old, new):
        diff = dbg.diff("old", resolve=False)
        (folder / f"{title.replace(' ', '-')}.json").write_text(json.dumps(diff.document, indent=1))
        faults, shares = judge_diff(diff, old, new, title == "one run")
        faults += [Fault("no valid WHAT", text)
                   for text in path_faults(diff, dbg.resolve, "old", None)]
        outcome.faults += [Fault(f"{title}, {fault.kind}", fault.text) for fault in faults]
        outcome.shares += shares

    dbg.load(program)
    breakpoint = dbg.break_at(STOP)
    dbg.restart(None, args=[folder / "truth1", 1])
    dbg.select_frame(frame)
    dbg.save("old")
    dbg.resume()
    first, second = stops(1)
    compare("one run", first, second)
    outcome.faults += [Fault("false damage", found["text"]) for found in verify(dbg)["damage"]]
    dbg.kill()
    dbg.restart(None, args=[folder / "truth2", 2])
    compare("two runs", first, *stops(2))
    dbg.kill()
    dbg.run("memsnap delete --all")
    dbg.delete_breakpoint(breakpoint)
    return outcome


def run_seed(dbg, seed, folder, only=""):
    """Leaves the source, the truth and the diffs in `folder`, and `dbg` ready for the next seed."""
    program, source = prepare(seed, folder, only)

    def judge_diff(diff, old, new, is_one_process):
        return judge(diff, old, new, source.variables, is_one_process,
                     lambda: dbg.diff("old --show all", resolve=False))

    return run_twice(dbg, program, folder, random.Random(seed).randrange(2), read_stops, judge_diff)
