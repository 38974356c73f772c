"""Noise is hidden but counted, and nothing else is."""

import pytest

from harness import build


@pytest.fixture(scope="module")
def noisy(module_dbg):
    dbg = module_dbg
    dbg.launch(build("noise.c", flags="-Wl,-z,lazy"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.save("post")
    return dbg


def test_dead_stack_and_lazy_binding(noisy):
    diff = noisy.diff("pre post")
    assert diff.paths == ["real"]
    assert diff.hidden["dead-stack"] >= 4096 and diff.hidden["loader"] > 0
    assert "dead stack" in noisy.run("memdiff pre post")
    noisy.run("memdiff pre post --exit-code --ignore real")


def test_show(noisy):
    hidden = noisy.diff("pre post").hidden
    loader = noisy.diff("pre post --show loader")
    assert {change["class"] for change in loader.changes} == {"global", "loader"}
    assert loader.hidden["dead-stack"] == hidden["dead-stack"] and not loader.hidden.get("loader")
    everything = noisy.diff("pre post --show all")
    assert not any(everything.hidden.values())
    scratch = noisy.evaluate("scratch_address")
    assert {change["class"] for change in everything.at(scratch + 100)} == {"dead-stack"}


def test_the_processor_number_in_rseq(noisy):
    cpu_id = noisy.evaluate("rseq_area") + 4
    noisy.save("here")
    old = noisy.peek(cpu_id, 1)
    noisy.write(cpu_id, [old[0] ^ 1])
    diff = noisy.diff("here")
    noisy.write(cpu_id, old)
    assert (diff.changes, diff.hidden["per-process"]) == ([], 1)


def test_the_debuggers_own_pages(noisy):
    assert noisy.evaluate("((int (*)(void))getppid)()") > 0
    noisy.save("called")
    assert noisy.evaluate("((int (*)(void))getpid)()") == noisy.pid()
    for since in "post", "called":
        assert noisy.diff(since).changes == []


@pytest.mark.one_version
def test_the_red_zone_is_alive(dbg):
    dbg.launch(build("leaf.c"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert diff.values() == {"sum": ("1", "5")}
    assert int(diff["sum"]["address"], 16) < dbg.evaluate("$sp")
    dbg.run_to("END")
    assert dbg.diff("pre").paths == ["result"], "the leaf's frame is gone"


@pytest.mark.one_debugger
@pytest.mark.parametrize("cc, debug", [("gcc", "-g"), ("gcc", "-g1"), ("g++", "-g1"),
                                       ("clang-19", "-gline-tables-only")])
def test_what_has_no_name_in_the_red_zone_is_alive_too(dbg, cc, debug):
    dbg.launch(build("leaf.c", cc=cc, debug=debug), "UNNAMED")
    dbg.save("pre")
    dbg.run_to("WRITTEN")
    [change] = dbg.diff("pre").changes
    assert (change["class"], change["new_hex"][:2]) == ("local", "2a")
    assert int(change["address"], 16) < dbg.evaluate("$sp")


@pytest.mark.one_version
def test_frames_below_a_coroutines_stack_are_not_dead(dbg):
    dbg.launch(build("coroutine.c"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    changes = dbg.diff("pre").at(dbg.evaluate("waiting"))
    assert [(change["class"], change["new_hex"]) for change in changes] == [("local", "55")]
