"""The harness itself: every other scenario trusts these verbs and this check of the totals."""

import pytest

from harness import Diff, build


@pytest.mark.one_version
def test_verbs(start_debugger):
    dbg = start_debugger(plugin=False)
    dbg.launch(build("leaf.c"), "BEFORE")
    assert dbg.evaluate("sum") == 1
    dbg.next()
    address = dbg.address("sum")
    assert dbg.peek(address, 4) == b"\5\0\0\0"
    dbg.write(address, b"\xff\xff\xff\xff")
    dbg.finish()
    dbg.run_to("END")
    assert dbg.evaluate("result") == -1
    assert "no_such_command" in dbg.error("no_such_command")
    with pytest.raises(AssertionError, match="did not reach"):
        dbg.run_to("BEFORE")
    dbg.restart("leaf")
    assert dbg.evaluate("addend") == 4


def test_totals_must_add_up():
    change = {"kind": "modified", "class": "global", "space": "host", "address": "0x10",
              "size": 2, "path": "x", "old_hex": "0000", "new_hex": "0001"}
    totals = {"compared": 16, "changed": 6, "runs": 3, "omitted": 2, "hidden": {"loader": 3}}
    document = {"schema": 1, "complete": True, "changes": [change], "arrays": [], "warnings": []}
    assert Diff({**document, "totals": totals})["x"] is change
    with pytest.raises(AssertionError, match="do not complete"):
        Diff({**document, "totals": {**totals, "changed": 7}})
