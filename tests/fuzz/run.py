#!/usr/bin/python3
"""Builds the fuzzers, makes their seeds and runs them. Exits 1 if one of them finds a fault."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import seeds  # noqa: E402
from harness import BUILD, ROOT  # noqa: E402

FUZZER = BUILD / "sanitized" / "fuzz"
FOLDER = BUILD / "fuzzing"

# For each target: the longest input, and the executions of a quick pass, its seeds among them.
TARGETS = {"snapshot": (400_000, 60), "heap": (263, 80), "line": (2000, 3000), "core": (133, 25),
           "elf": (263, 150), "size": (40_000, 300), "replay": (1000, 1000),
           "mappings": (1000, 5000), "npy": (3000, 1000), "recording": (700_000, 100),
           "blocks": (263, 150), "rules": (2000, 300), "python": (263, 20)}
# Leaks are still reported, at exit. To look after each input costs more than most inputs do.
FLAGS = ["-detect_leaks=0", "-malloc_limit_mb=512", "-rss_limit_mb=2048", "-print_final_stats=1",
         "-print_funcs=0", "-report_slow_units=1200"]
ENVIRONMENT = {"ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=8",
               "UBSAN_OPTIONS": "print_stacktrace=1"}


def build():
    subprocess.run([ROOT / "scripts" / "sanitize.sh", "fuzz"], check=True)
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "--log-level=WARNING"], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--parallel", str(os.cpu_count())], check=True)


def describe(target, log, command, failed):
    text = log.read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", text)
    edges = re.findall(r"cov: (\d+)", text) or [0]
    line = f"{target:<9}{int(runs[1]) if runs else 0:>12,} executions{int(edges[-1]):>8,} edges"
    if not failed:
        return line
    report = re.search(r"^.*(ERROR|runtime error)(.*\n){0,30}", text, re.M)
    saved = re.search(r"Test unit written to (.*)", text)
    again = f"To repeat it: {shlex.join(command)} {saved[1]}" if saved else ""
    return f"{line}   FAILED; see {log}\n{report[0] if report else text[-2000:]}{again}"


def fuzz(target, seconds):
    """Runs one target, and says whether all is well. The quick pass starts from the seeds alone."""
    longest, quick_runs = TARGETS[target]
    corpus = FOLDER / ("corpus" if seconds else "quick") / target
    findings, log = FOLDER / "findings" / target, FOLDER / f"{target}.log"
    shutil.rmtree(FOLDER / "quick" / target, ignore_errors=True)
    for folder in corpus, findings:
        folder.mkdir(parents=True, exist_ok=True)
    command = [str(FUZZER), f"--target={target}", f"--subjects={FOLDER}/subjects"]
    length = ([f"-max_total_time={seconds}", "-entropic_scale_per_exec_time=1", "-print_coverage=1"]
              if seconds else ["-seed=1", f"-runs={quick_runs}"])
    leaks = Path(__file__).resolve().with_name(f"{target}-leaks.txt")
    known = {"LSAN_OPTIONS": f"suppressions={leaks}"} if leaks.exists() else {}
    with open(log, "w") as output:
        status = subprocess.call(
            [*command, *length, *FLAGS, f"-max_len={longest}", f"-artifact_prefix={findings}/",
             f"-dict={FOLDER}/seeds/{target}.dict", corpus, FOLDER / "seeds" / target],
            stdout=output, stderr=output, env={**ENVIRONMENT, **known, **os.environ})
    print(describe(target, log, command, status != 0), flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, help="for each target; without it, a quick pass")
    parser.add_argument("--jobs", type=int, default=2, help="targets to run at once")
    parser.add_argument("--no-build", action="store_true", help="use the programs as they are")
    parser.add_argument("--fresh", action="store_true", help="discard seeds, corpus and findings")
    options = parser.parse_args()
    for target in set(options.targets) - set(TARGETS):
        parser.error(f"no target is called {target}")

    if not options.no_build:
        build()
    if options.fresh or not (FOLDER / "seeded").exists():
        shutil.rmtree(FOLDER, ignore_errors=True)
        seeds.make(FOLDER, FUZZER)
        (FOLDER / "seeded").touch()
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda target: fuzz(target, options.seconds), options.targets or TARGETS)
        return 0 if all(list(results)) else 1


if __name__ == "__main__":
    sys.exit(main())
