"""`memsnap trace FUNCTION` and `memsnap log`."""

import pytest

from harness import build
from harness.traces import Trace, calls, warned


def program(flags=""):
    return build("traced_calls.cpp", flags=f"-pthread {flags}")


def test_recursion_parameters_and_stops(dbg):
    dbg.load(program())
    descend = Trace(dbg, "descend", "descend.jsonl")
    scale = Trace(dbg, "scale v@n --stop-on nan")
    dbg.run("memsnap trace tiny")
    assert "another trace is writing" in dbg.error(f"memsnap trace bump -o {scale.file}")

    dbg.restart("FIRST_SCALE")
    diffs = descend.take()
    assert calls(diffs) == [("descend", 3), ("descend", 2), ("descend", 1)]
    assert [diff.values() for diff in diffs] == [
        {f"depths[{i}]": ("0", str(i + 1)) for i in range(first, 3)} for first in (2, 1, 0)]

    # Stepping over a traced call ends on the next line, as it would without the trace.
    dbg.next()
    assert [diff.values() for diff in scale.take()] == [{"v[0]": ("1", "3"), "v[1]": ("1", "3")}]
    assert "it made a new NaN" in dbg.resume()
    unchanged, poisoned = scale.take()
    assert (unchanged.totals["compared"], unchanged.changes) == (12, [])
    assert poisoned.values() == {"v[0]": ("1", "nan")}
    assert dbg.evaluate("progress") == 0 and dbg.evaluate("argc") == 1

    log = dbg.run("memsnap log")
    assert "inlined into main" in log and "1 new NaN" in log and len(log.splitlines()) == 7
    assert "1 -> nan" in dbg.run("memsnap log 3 scale")
    assert "no call 9" in dbg.error("memsnap log 9")
    assert "3 calls, 2 with changes" in dbg.run("memsnap trace --off scale")
    assert "not being traced" in dbg.error("memsnap trace --off scale")
    dbg.run_to("END")
    assert not scale.take()

    # The traces that are left count afresh in the next run.
    limited = Trace(dbg, "scale samples --skip 1 --limit 2 --ignore v[0]")
    dbg.restart("END")
    assert calls(descend.take()) == calls(diffs)
    diffs = limited.take()
    assert calls(diffs) == [("scale", 2), ("scale", 3)]
    assert not diffs[1].changes and diffs[1].hidden["ignored"]


@pytest.mark.one_version
@pytest.mark.parametrize("flags", ["", "-O2 -D_FORTIFY_SOURCE=2 -fno-inline"])
def test_calls_that_do_not_return(dbg, flags):
    dbg.load(program(flags))
    trace = Trace(dbg, "leave progress handled")
    dbg.restart(None, args=["rjrtirx"])
    diffs = trace.take()
    assert calls(diffs) == [("leave", i) for i in range(1, 8)]
    steps = [{path: int(new) - int(old) for path, (old, new) in d.values().items()} for d in diffs]
    assert steps == [{"progress": n} for n in (11, 10, 11, 10, 11, 11, 10)]
    for diff, reason in zip(diffs, ("", "longjmp", "", "exception", "", "", "exited")):
        assert reason in warned(diff) and bool(reason) == ("call-abandoned" in diff.warnings)

    dbg.restart(None, args=["rk"])
    assert "1 under way" in dbg.run("memsnap trace")
    dbg.resume()
    assert "never seen to end" in dbg.run("memsnap log -c 1")
    assert "2 calls, 1 with changes, 1 abandoned" in dbg.run("memsnap trace")


@pytest.mark.one_version
def test_threads_and_the_users_breakpoints(dbg):
    dbg.launch(program(), args=["threads"])
    trace = Trace(dbg, "bump *slot")
    own = dbg.break_at("bump", keep_going=True)
    dbg.run_to("END")
    diffs = trace.take()
    assert sorted(index for _, index in calls(diffs)) == list(range(1, 21))
    assert dbg._hits(own) == 20
    by_slot = {}
    for diff in diffs:
        by_slot.setdefault(diff["*slot"]["address"], []).append(diff.values()["*slot"])
    assert list(by_slot.values()) == [[(str(i), str(i + 1)) for i in range(5)]] * 4


@pytest.mark.one_version
def test_bad_input(dbg):
    assert "no program" in dbg.error("memsnap trace main")
    dbg.load(program())
    for words, complaint in [("--limit 1", "name a function"), ("f --limit 0", "1 or more"),
                             ("f --match (", "regular expression"), ("f --stop-on x", "nan"),
                             ("f -o /no/such/folder/x", "/no/such"), ("f g --off", "only"),
                             ("f -t int", "-t needs")]:
        assert complaint in dbg.error(f"memsnap trace {words}")
    assert "Nothing is traced" in dbg.run("memsnap trace")
    assert "no loaded module" in dbg.run("memsnap trace no_such_function")
    dbg.run("memsnap trace scale no_such_variable")
    dbg.run("memsnap trace descend --match nothing")
    dbg.restart("END")
    log = dbg.run("memsnap log").splitlines()
    assert len(log) == 4 and all("no_such_variable" in line for line in log)


@pytest.mark.one_version
def test_a_limit_that_several_threads_reach_at_once(dbg):
    dbg.launch(program(), args=["threads"])
    for _ in range(3):
        trace = Trace(dbg, "bump slots --skip 2 --limit 5")
        dbg.run_to("END")
        assert sorted(index for _, index in calls(trace.take())) == [3, 4, 5, 6, 7]
        dbg.restart(args=["threads"])


def test_stepping_out_of_a_traced_call(dbg):
    dbg.load(program())
    trace = Trace(dbg, "leave progress")
    dbg.restart("LAST_LINE", args=["rr"])
    for _ in range(3):
        dbg.next()
    assert dbg.evaluate("progress") == 11 and len(trace.take()) == 1
    dbg.run_to("LAST_LINE")
    dbg.finish()
    dbg.next()
    assert dbg.evaluate("progress") == 22 and len(trace.take()) == 1


def test_a_library_loads_as_a_call_begins(dbg):
    dbg.launch(build("loading_meanwhile.c", flags="-pthread"))
    trace = Trace(dbg, "tick ticks")
    dbg.run_to("DONE")
    assert len(trace.take()) == dbg.evaluate("ticks")
