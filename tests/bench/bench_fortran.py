"""Fortran's allocatables, against the same array in C and against the time to fill a table."""

from harness import build
from measure import Row, best, debugger


def changed(dbg, program, mark, end, args=()):
    dbg.launch(program, mark, args=args)
    dbg.save("pre")
    dbg.run_to(end)
    dbg.save("post")
    return best(dbg, "memdiff pre post", 5)


def bench_allocatable():
    with debugger() as dbg:
        own = changed(dbg, build("fortran/bench.f90", cc="gfortran"), "FIELD", "END")
    assert "data::field" in own.output and "all 67,108,864 changed" in own.output, own.output
    with debugger() as dbg:
        plain = changed(dbg, build("fortran/bench_twin.c"), "FIELD", "END")
    assert "all 67,108,864 changed" in plain.output, plain.output
    yield Row("Fortran, a changed allocatable of 256 MiB", own.seconds, plain.seconds,
              "the same in C", at_most=1.2)


def bench_table():
    with debugger() as dbg:
        naming = changed(dbg, build("fortran/bench.f90", cc="gfortran"), "TABLE", "END", ["table"])
        fill = float(dbg.program_output().split()[0])
    assert "data::table(777777)%values(3)" in naming.output, naming.output
    yield Row("Fortran, one of 1M entries with allocatable components", naming.seconds, fill,
              "filling them", at_most=10)
