"""Cost that follows the change: tracked saves and diffs, a diff at each step, and blame."""

import json
import statistics

from harness import ROOT, build
from measure import GIB, MIB, Row, bare_read, best, cost, debugger


def tracked(gibibytes, at_most):
    size = gibibytes * GIB
    with debugger() as dbg:
        dbg.launch(build("gigabyte.c", flags="-O2"), "FILLED", args=[size // MIB])
        assert dbg.run("memsnap track on").startswith("Tracking is on")
        dbg.save("pre")
        dbg.run_to("SCATTERED")
        bare = bare_read(dbg.pid(), dbg.evaluate("data"), size)
        work = f"{gibibytes} GiB, 1,000 pages changed"
        dbg.run("memdiff pre -- phase")  # parses the debug info, and reads no more than that
        yield Row(f"First tracked diff of {work}", cost(dbg, "memdiff pre").seconds, bare,
                  "bare read")
        yield Row(f"Tracked diff of {work}", best(dbg, "memdiff pre", 5).seconds, bare, "bare read",
                  at_most=at_most)
        dbg.run("memsnap save post")
        saves = []
        for _ in range(5):
            dbg.run("memsnap delete post")
            saves.append(cost(dbg, "memsnap save post").seconds)
        yield Row(f"Tracked save of {work}", min(saves), bare, "bare read", at_most=at_most)
        totals = json.loads(dbg.run("memdiff pre post --json -c 0 -- data@size"))["totals"]
        assert totals["changed"] == 1000


def bench_one_gibibyte():
    yield from tracked(1, 0.1)


def bench_eight_gibibytes():
    yield from tracked(8, 0.05)


def stepping_seconds(command, *preparation):
    """Of each step, over the same forty lines of the interpreter's loop."""
    with debugger() as dbg:
        dbg.launch("/usr/bin/python3.11-dbg", "os_getppid", env={"PYTHONHASHSEED": 0},
                   args=["-S", ROOT / "tests/programs/python_statements.py"])
        for line in preparation:
            dbg.run(line)
        return [cost(dbg, command).seconds for _ in range(40)]


def bench_next():
    ways = ["next"], ["memsnap next", "memsnap track on"], ["memsnap next"]
    rounds = [[stepping_seconds(*way) for way in ways] for _ in range(5)]
    plain, *ours = [list(map(min, zip(*runs))) for runs in zip(*rounds)]
    for work, steps in zip(("memsnap next in python3.11-dbg, tracked", "  untracked"), ours):
        yield Row(f"{work}: median", statistics.median(steps), statistics.median(plain),
                  "plain next", at_most=3)
        yield Row("  all forty, with reading the debug info", sum(steps), sum(plain), "plain next")
