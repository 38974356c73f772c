"""Quiet traces and recordings on PoCL, under both debuggers. The program times its own launches."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import build, drivers
from harness.standalone import MEMSNAP
from measure import GIB, MIB, Row, debugger, memory

ROUNDS = 7
SMALL = 10000, 256, 1


def loop():
    return build("opencl_loop.c", flags="-O1 -lOpenCL")


def each_launch(dbg, options, *args):
    """Seconds, in one run under these options of a trace, or under none."""
    dbg.run(f"memsnap trace --kernels {options}" if options else "memsnap trace --off")
    dbg.restart(None, args=args)
    return float(dbg.program_output().split()[-2])


def medians(dbg, runs):
    """For each (options, args), over several rounds in which they take turns.

    Not the best: a wait takes half as long while the scheduler happens to keep both of the
    program's threads on one core.
    """
    rounds = [[each_launch(dbg, options, *args) for options, args in runs] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds)]


def bench_small():
    for name in drivers.DEFAULT, "gdb":
        with debugger(name) as dbg:
            dbg.load(loop())
            file = dbg.folder / "good.msnap"
            quiet = ["-q --stop-on nan", f"-q --record {file}", f"--against {file}"]
            read, *times = medians(dbg, [("", [*SMALL, "reads"]),
                                         *((options, [*SMALL, "each"]) for options in quiet)])
            for options, seconds in zip(quiet, times):
                yield Row(f"Small launch, {options.removesuffix(f' {file}')}, {name}", seconds,
                          read, "reading back twice", at_most=2)


def bench_left_out():
    left_out = ["--skip 1000000", "--match none"]
    for name in drivers.DEFAULT, "gdb":
        with debugger(name) as dbg:
            dbg.load(loop())
            for launches, way, label in (10000, "each", ""), (100000, "queued", ", not waited for"):
                bare, *times = medians(dbg, [(options, [launches, 256, 1, way])
                                             for options in ["", *left_out]])
                for options, seconds in zip(left_out, times):
                    yield Row(f"Launch left out by {options.split()[0]}{label}, {name}", seconds,
                              bare, "untraced", at_most=1.2)


def seconds_of(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def bench_large_recordings():
    launches = GIB // (64 * MIB)
    args = launches, 64 * MIB, 1, "distinct"
    with tempfile.TemporaryDirectory() as folder, debugger() as dbg:
        good, again, raw = (Path(folder) / name for name in ("good.msnap", "again.msnap", "raw"))
        dbg.load(loop())
        quiet, *recorded = (each_launch(dbg, options, *args) for options in
                            ("-q", f"-q --record {good}", f"-q --record {again}"))
        dbg.run(f"memsnap import {good}:after5 --as result")
        dbg.run(f"memsnap export result --raw -o {raw} --device y")
        packing = min(seconds_of("zstd", "-1", "-c", raw) for _ in range(3))
        yield Row("Recorded launch, 2 x 64 MiB", min(recorded), quiet + packing,
                  "a quiet trace and zstd -1", at_most=2)

        subprocess.run(["zstd", "-1", "-q", raw], check=True)
        unpacking = 2 * launches * min(seconds_of("zstd", "-dc", f"{raw}.zst") for _ in range(3))
        yield Row("Diff of two equal recordings of 1 GiB",
                  min(seconds_of(MEMSNAP, "diff", good, again) for _ in range(3)), unpacking,
                  "unpacking them", at_most=0.2)

        dbg.run(f"memsnap trace --kernels -q --record {again}")
        dbg.restart("HALFWAY", args=args)
        halfway = memory(dbg.process.pid)
        dbg.run_to("DONE")
        yield Row(f"Debugger's memory after {launches} of those", memory(dbg.process.pid),
                  halfway, f"after {launches // 2}", at_most=1.05, unit="B")
