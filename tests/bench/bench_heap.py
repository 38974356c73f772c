"""Naming a heap of linked blocks, against the time that the program took to allocate them."""

from harness import build
from measure import Row, best, cost, debugger

MILLION = 1_000_000


def measure_list(count):
    """The seconds to allocate, and the Costs of a diff with no node changed, one, and all."""
    with debugger() as dbg:
        dbg.launch(build("heap_list.c", flags="-O2"), "BUILT", args=[count])
        dbg.save("built")
        dbg.run_to("TICKED")
        dbg.save("ticked")
        unchanged = best(dbg, "memdiff built ticked")
        dbg.run_to("ONE_CHANGED")
        dbg.save("one")
        first = cost(dbg, "memdiff built one")
        assert f"head->next{{{count - 1}}}->val" in first.output, first.output
        one = best(dbg, "memdiff built one")
        one.peak_memory = max(one.peak_memory, first.peak_memory)
        dbg.run_to("ALL_CHANGED")
        dbg.save("all")
        every = best(dbg, "memdiff built all", repeats=2)
        return dbg.evaluate("build_nanoseconds") / 1e9, unchanged, one, every


def bench_linked_blocks():
    allocating, unchanged, one, every = measure_list(MILLION)
    yield Row("Diff of 1M blocks, no heap change", unchanged.seconds, allocating, "allocating them",
              at_most=0.5)
    yield Row("Name 1M blocks, one changed", one.seconds, allocating, "allocating them", at_most=25)
    yield Row("Name 1M blocks, all changed", every.seconds, allocating, "allocating them",
              at_most=25)
    yield Row("Peak memory, 1M blocks", max(one.peak_memory, every.peak_memory), 128 * MILLION,
              "128 B a block", at_most=1, unit="B")
    _, _, ten, _ = measure_list(10 * MILLION)
    yield Row("Name 10M blocks, CPU time", ten.cpu_seconds, one.cpu_seconds, "1M blocks",
              at_most=13)
    yield Row("Peak memory, 10M blocks", ten.peak_memory, 1280 * MILLION, "128 B a block",
              at_most=1, unit="B")
