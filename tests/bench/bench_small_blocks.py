"""Naming a heap under musl, AddressSanitizer and CPython's pools, against the same under glibc."""

from pathlib import Path

from harness import Program, build
from measure import Row, best, debugger

MILLION = 1_000_000


def one_changed(program, count):
    with debugger() as dbg:
        dbg.launch(program, "BUILT", args=[count])
        dbg.save("built")
        dbg.run_to("ONE_CHANGED")
        dbg.save("one")
        return best(dbg, "memdiff built one").cpu_seconds


def python_list_changed(count):
    script = f"import os; n = [i/2 for i in range({count})]; os.getppid(); n[7] = 0; os.getppid()"
    with debugger() as dbg:
        dbg.launch(Program(Path("/usr/bin/python3.11")), "getppid", args=["-S", "-c", script])
        dbg.save("built")
        dbg.run_to("getppid")
        dbg.save("one")
        return best(dbg, "memdiff built one").cpu_seconds


def bench_small_blocks():
    glibc = one_changed(build("heap_list.c", flags="-O2"), MILLION)
    musl = build("heap_list.c", cc="musl-gcc", flags="-O2")
    asan = build("heap_list.c", flags="-O2 -fsanitize=address")
    for name, measure in (("musl", lambda count: one_changed(musl, count)),
                          ("ASan", lambda count: one_changed(asan, count)),
                          ("CPython", python_list_changed)):
        one = measure(MILLION)
        yield Row(f"Name 1M blocks under {name}, CPU time", one, glibc, "glibc's", at_most=3)
        yield Row("  10M blocks", measure(10 * MILLION), one, "1M blocks", at_most=13)
