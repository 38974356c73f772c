"""No warning for what a healthy program does, and no hiding of what the loader never does."""

import pytest

from harness import build


@pytest.mark.one_version
def test_full_fields_struct_copies_and_a_hooked_call(dbg):
    dbg.launch(build("truth/look_alikes.c", flags="-Wl,-z,lazy"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("COPIED")
    diff = dbg.diff("pre")
    assert not diff.warnings
    assert diff.values()["line.length"] == ("5", "64")
    assert diff.values()["entry.extension"] == ("C", "TXT")
    assert len([c for c in diff.of_class("global") if c.get("padding")]) == 2

    dbg.save("pre")
    dbg.run_to("HOOKED")
    slot = dbg.evaluate("slot")
    assert [c for c in dbg.diff("pre").of_class("global") if 0 <= int(c["address"], 16) - slot < 8]


@pytest.mark.one_version
@pytest.mark.only("lldb")
def test_the_debuggers_pages_go_with_an_exec(dbg):
    dbg.launch(build("truth/executes_itself.c"), "FIRST")
    dbg.run("settings set target.process.stop-on-exec false")
    dbg.evaluate("(int)getpid()")
    dbg.run_to("BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert "debugger" not in diff.hidden
    assert [int(c["address"], 16) for c in diff.of_class("heap")] == [dbg.evaluate("page")]
