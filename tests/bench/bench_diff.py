"""Saving and diffing: a gigabyte, and the whole of a real program."""

import json
import re
import subprocess
import time

from harness import ROOT, build
from measure import GIB, MIB, Row, bare_read, cost, debugger

# LLDB's own way takes half a minute a gigabyte, so it is timed on this much and scaled.
LLDB_SAMPLE = 64 * MIB
REPEATS = 5


def gigabyte():
    return build("gigabyte.c", flags="-O2")


def compare(old, new):
    assert subprocess.run(["cmp", "-l", old, new], stdout=subprocess.DEVNULL).returncode == 1


def lldb_dump(dbg, data, name):
    dbg.run(f"memory read --force --binary --outfile {name} {data:#x} {data + LLDB_SAMPLE:#x}")
    return dbg.folder / name


def gdb_way(folder):
    """The seconds that GDB takes to dump the changed gigabyte, and cmp to compare it."""
    filled, scattered = (f"break {gigabyte().mark(mark)[1]}" for mark in ("FILLED", "SCATTERED"))
    commands = [filled, scattered, "run", "dump binary memory old data data+size", "continue",
                "shell date +%s.%N >start", "dump binary memory new data data+size",
                "shell date +%s.%N >end"]
    subprocess.run(["gdb", "-nx", "-batch", *(f"-ex={c}" for c in commands), gigabyte()],
                   cwd=folder, check=True, capture_output=True)
    start = time.perf_counter()
    compare(folder / "old", folder / "new")
    comparing = time.perf_counter() - start
    return comparing + float((folder / "end").read_text()) - float((folder / "start").read_text())


def totals(dbg, words):
    return json.loads(dbg.run(f"memdiff {words} --json -c 0"))["totals"]


def against_bare_read(dbg, command, before=None):
    """(the Cost of each run, the least seconds of one, of a bare read). They take turns, so that
    a busy machine slows both."""
    pid, data = dbg.pid(), dbg.evaluate("data")
    costs, bare = [], []
    for _ in range(REPEATS):
        if before:
            dbg.attempt(before)
        costs.append(cost(dbg, command))
        bare.append(bare_read(pid, data, GIB, repeats=1))
    return costs, min(c.seconds for c in costs), min(bare)


def bench_first_save():
    saves, bare = [], []
    for _ in range(3):  # in a new debugger each time, or memsnap would reuse its memory
        with debugger() as dbg:
            dbg.launch(gigabyte(), "FILLED")
            bare.append(bare_read(dbg.pid(), dbg.evaluate("data"), GIB, fresh=True, repeats=1))
            saves.append(cost(dbg, "memsnap save pre data@size").seconds)
    yield Row("First save of 1 GiB", min(saves), min(bare), "bare read, fresh memory", at_most=1.25)


def bench_gigabyte():
    with debugger() as dbg:
        dbg.launch(gigabyte(), "FILLED")
        first = cost(dbg, "memsnap save pre data@size")
        data = dbg.evaluate("data")
        old = lldb_dump(dbg, data, "old")

        dbg.run_to("SCATTERED")
        assert totals(dbg, "pre")["changed"] == 1000
        costs, seconds, bare = against_bare_read(dbg, "memdiff pre")
        yield Row("Diff of 1 GiB, 1,000 changes", seconds, bare, "bare read", at_most=1.5)
        yield Row("  its processor time", min(c.cpu_seconds for c in costs), bare, "bare read")
        lldb = cost(dbg, lambda: compare(old, lldb_dump(dbg, data, "new")))
        yield Row("  LLDB's memory read and cmp, scaled from 64 MiB",
                  lldb.seconds * GIB / LLDB_SAMPLE, seconds, "memdiff", at_least=100)
        yield Row("  GDB's dump and cmp", gdb_way(dbg.folder), seconds, "memdiff")

        costs, seconds, bare = against_bare_read(dbg, "memsnap save post data@size",
                                                 before="memsnap delete post")
        yield Row("Second save, 1,000 pages changed", seconds, bare, "bare read", at_most=2)
        yield Row("  its memory", max(c.kept_memory for c in costs), first.kept_memory,
                  "first save", at_most=0.02, unit="B")

        dbg.run_to("ALTERNATED")
        costs, seconds, bare = against_bare_read(dbg, "memdiff post -c 20")
        exact = totals(dbg, "post")
        assert exact["changed"] == exact["runs"] == GIB // 2
        yield Row("Diff of 1 GiB, every other byte changed, -c 20", seconds, bare, "bare read",
                  at_most=2.5)
        yield Row("  its peak memory", max(c.peak_memory for c in costs), 64 * MIB, "allowance",
                  at_most=1, unit="B")


def bench_python():
    with debugger() as dbg:
        dbg.run("settings clear target.preload-symbols")
        start = cost(dbg, lambda: dbg.launch("/usr/bin/python3.11-dbg", "os_getppid",
                                             args=["-S", ROOT / "scripts/demo/demo.py"]))
        for which, share in ("First", 1), ("Second", 0.1):
            save = cost(dbg, "memsnap save pre")
            dbg.run_to("os_getppid")
            diff = cost(dbg, "memdiff pre")
            yield Row(f"{which} save and diff of all of python3.11-dbg",
                      save.seconds + diff.seconds, start.seconds, "reaching the breakpoint",
                      at_most=share)
        assert re.search(r"numbers\[1\] +2 -> 99", diff.output), diff.output
