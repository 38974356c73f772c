"""GDB against LLDB, and against what a GDB user does without memsnap."""

import subprocess

from harness import build
from measure import GIB, Row, best, cost, debugger


def start(dbg):
    dbg.launch(build("gigabyte.c", flags="-O2"), "FILLED")
    dbg.save(f"pre data@{GIB}")


def dump_and_compare(gdb):
    gdb.run("dump binary memory new.bin data data+size")
    subprocess.run(["cmp", "-l", "old.bin", "new.bin"], cwd=gdb.folder, stdout=subprocess.DEVNULL)


def bench_gigabyte():
    with debugger("gdb") as gdb:
        start(gdb)
        gdb.run("dump binary memory old.bin data data+size")
        gdb.run_to("SCATTERED")
        with debugger() as lldb:
            start(lldb)
            lldb.run_to("SCATTERED")
            turns = [[cost(dbg, "memdiff pre").seconds for dbg in (gdb, lldb)] for _ in range(7)]
        in_gdb, in_lldb = map(min, zip(*turns))
        work = "Diff of 1 GiB with 1,000 changes, in GDB"
        yield Row(work, in_gdb, in_lldb, "LLDB", at_most=1.1)
        by_hand = best(gdb, lambda: dump_and_compare(gdb), repeats=2).seconds
        yield Row(work, in_gdb, by_hand, "dump and cmp", at_most=0.1)
