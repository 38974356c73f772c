"""What a traced kernel launch costs, on PoCL. The program times its own launches."""

from harness import build
from measure import MIB, Row, debugger, memory

ROUNDS = 2


def loop():
    return build("opencl_loop.c", flags="-O1 -lOpenCL")


def times(setup, *args):
    """The least seconds for one launch, and for reading both buffers back twice."""
    results = []
    with debugger() as dbg:
        dbg.load(loop())
        setup(dbg)
        for _ in range(ROUNDS):
            dbg.restart(None, args=args)
            results.append([float(word) for word in dbg.program_output().split()[-2:]])
    return [min(column) for column in zip(*results)]


def trace(dbg):
    dbg.run("memsnap trace --kernels")


def bench_small():
    bare, _ = times(lambda dbg: dbg.break_at("clEnqueueNDRangeKernel", keep_going=True),
                    300, 256, 1)
    for work, extra in (("", []), (", 3 arguments set anew", ["each"])):
        yield Row(f"Traced launch, 256 B buffers{work}", times(trace, 300, 256, 1, *extra)[0], bare,
                  "bare breakpoint", at_most=5)


def bench_large():
    for work, stride in (("a float in each MiB", MIB // 4), ("all of one", 1)):
        untraced, _ = times(lambda dbg: None, 5, 64 * MIB, stride)
        traced, reads = times(trace, 5, 64 * MIB, stride)
        yield Row(f"Traced launch, 2 x 64 MiB, {work} changed", traced - untraced, reads,
                  "reading both back twice", at_most=3)


def bench_memory():
    with debugger() as dbg:
        dbg.launch(build("opencl_loop.c", flags="-lOpenCL"), "main", args=[10000, 256, 1])
        dbg.run("memsnap trace --kernels -o /dev/null")
        sizes = []
        for mark in ("HALFWAY", "DONE"):
            dbg.run_to(mark)
            sizes.append((memory(dbg.process.pid), memory(dbg.pid())))
        for whose, before, after in zip(("Debugger", "Program"), *sizes):
            yield Row(f"{whose}'s memory after 10,000 launches", after, before, "after 5,000",
                      at_most=1.05, unit="B")
