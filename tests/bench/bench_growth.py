"""`--growth` against naming the same heap, and `memsnap find` against a bare read."""

from harness import build
from harness.redis import Redis
from measure import GIB, MIB, Row, bare_read, best, debugger

MILLION = 1_000_000


def measure_table(blocks, repeats):
    """The Costs of a diff and of --growth, first with one block changed, then with many leaked."""
    with debugger() as dbg:
        dbg.launch(build("heap_growth.c", flags="-O2"), "BUILT", args=[blocks])
        dbg.save("built")
        costs = []
        for mark in ("ONE_CHANGED", "LEAKED"):
            dbg.run_to(mark)
            dbg.save("later")
            costs += [best(dbg, f"memdiff built later {option}", repeats)
                      for option in ("", "--growth")]
        assert "was buckets[]" in costs[-1].output, costs[-1].output
        return costs


def bench_table():
    naming, steady, grouping, leaked = measure_table(MILLION, 3)
    yield Row("--growth, 1M blocks, one changed", steady.seconds, naming.seconds, "naming them",
              at_most=2)
    yield Row("--growth, a tenth added and a tenth lost", leaked.seconds, grouping.seconds,
              "naming them", at_most=2)
    *_, ten = measure_table(10 * MILLION, 1)
    yield Row("The same with 10M blocks, CPU time", ten.cpu_seconds, leaked.cpu_seconds,
              "1M blocks", at_most=13)


def bench_redis():
    with debugger() as dbg, Redis(dbg) as redis:
        redis.ask("DEBUG", "POPULATE", MILLION)
        dbg.save("filled")
        redis.ask("SET", "key:7", "a value that needs a new block")
        dbg.save("changed")
        naming, growth = (best(dbg, f"memdiff filled changed {option}").seconds
                          for option in ("", "--growth"))
        yield Row("--growth, Redis with 1M keys", growth, naming, "naming them", at_most=2)


def measure_find(size, values, in_snapshot):
    """The seconds of a bare read, and for each value the Cost of finding it."""
    with debugger() as dbg:
        dbg.launch(build("gigabyte.c", flags="-O2"), "FILLED", args=[size // MIB])
        dbg.run("memsnap find 1")  # reads the debug info
        bare = bare_read(dbg.pid(), dbg.evaluate("data"), size)
        costs = {value: best(dbg, f"memsnap find {value}") for value in values}
        if in_snapshot:
            dbg.save("pre")
            costs[f"{values[0]} --in pre"] = best(dbg, f"memsnap find {values[0]} --in pre")
        return bare, costs


def bench_find():
    word = f"{12345678 * 0x9e3779b97f4a7c15 % (1 << 64):#x}"
    bare, costs = measure_find(GIB, [word, "8080", "data", "2.5", "'some text'"], True)
    for value, spent in costs.items():
        yield Row(f"find {value} in 1 GiB", spent.seconds, bare, "bare read", at_most=1.5)
    _, ten = measure_find(10 * GIB, [word], False)
    yield Row("find in 10 GiB, CPU time", ten[word].cpu_seconds, costs[word].cpu_seconds, "1 GiB",
              at_most=13)
