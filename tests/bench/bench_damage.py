"""Checking a heap, against naming it in a diff."""

from harness import build
from measure import Row, best, debugger

MILLION = 1_000_000


def measure_list(count):
    with debugger() as dbg:
        dbg.launch(build("heap_list.c", flags="-O2"), "TICKED", args=[count])
        dbg.save("ticked")
        dbg.run_to("ONE_CHANGED")
        dbg.save("one")
        return best(dbg, "memsnap verify one"), best(dbg, "memdiff ticked one")


def bench_verify():
    checking, naming = measure_list(MILLION)
    yield Row("Verify 1M blocks", checking.seconds, naming.seconds, "naming them", at_most=1.5)
    ten, _ = measure_list(10 * MILLION)
    yield Row("Verify 10M blocks, CPU time", ten.cpu_seconds, checking.cpu_seconds, "1M blocks",
              at_most=13)
