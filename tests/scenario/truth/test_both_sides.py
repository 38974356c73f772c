"""An old value is that of the same path. Expected values come from both_sides.cpp."""

import re

import pytest

from harness import build

pytestmark = pytest.mark.one_version


def steady(diff, *classes):
    fresh = {c["path"] for c in diff.changes if c.get("fresh")}
    return {path: pair for path, pair in diff.values(*classes).items() if path not in fresh}


def test_one_run(dbg):
    dbg.launch(build("truth/both_sides.cpp"), "BEFORE")
    dbg.save("pre")
    dbg.save("pointee *cursor")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    # A moved cursor, a grown vector and a new key do not take the old values away.
    assert steady(diff, "heap") == {"head->next->next->val": ("3", "33"),
                                    "owners[0]->value": ("50", "51"),
                                    'by_name["two"].value': ("2", "3")}
    assert diff["agent->len"]["fresh"] and "old_label" not in diff["agent->len"]
    assert diff["front->value"]["fresh"] and diff["front->value"]["old_label"] == "back->value"
    assert diff["queue[1].value"]["old_label"] == "queue[0].value"

    text = dbg.run("memdiff pre -A")
    assert re.search(r"\*agent .*= \{len = 5, hash = 7\} +\(new\)", text) and "11 -> 5" not in text
    assert re.search(r"front->value += 9 +\(new; was 2 as back->value\)", text)

    # A WHAT is resolved on both sides too.
    assert dbg.diff("pre -- *front")["front->value"]["fresh"]
    assert steady(dbg.diff("pre -- *head->next->next")) == {"head->next->next->val": ("3", "33")}
    # The bytes of *back are as they were, and yet it is another object.
    assert re.search(r"'\*back' .* \{value = 2\} at \w+ then, and \{value = 1\} at",
                     dbg.diff("pre -- *back").warnings["not-covered"])
    assert "cannot tell" in dbg.error("memdiff pre --exit-code -- *back")

    # What was saved as *cursor is no longer that.
    head = dbg.evaluate("head")
    dbg.write(head, b"\x08")
    stale = dbg.diff("pointee")
    assert stale.values() == {f"((Node *){head:#x})->val": ("1", "8")}
    assert "'*cursor' leads elsewhere now" in stale.warnings["capture"]

    dbg.run_to("INSIDE")
    assert steady(dbg.diff("pre"))["config->value"] == ("10", "11")
    assert re.search(r"= 11 +\(new; was 10 as config->value\)", dbg.run("memdiff pre -- *setting"))


@pytest.mark.parametrize("cc, flags", [("g++", ""), ("g++", "-O2"), ("clang++-19", "-O2")])
def test_a_local_that_came_into_scope_is_new(dbg, cc, flags):
    dbg.launch(build("truth/both_sides.cpp", cc=cc, flags=flags), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    second = [c for c in dbg.diff("pre").changes if (c["path"] or "").startswith("second")]
    assert second and all(c.get("fresh") for c in second)


@pytest.mark.parametrize("is_randomised", [False, True])
def test_two_runs_pair_by_path(dbg, is_randomised):
    if is_randomised:
        dbg.randomize()
    dbg.launch(build("truth/both_sides.cpp"), "BEFORE")
    dbg.save("a")
    dbg.kill()
    dbg.restart("BEFORE", ["swapped"])
    diff = dbg.diff("a")
    # It is config in one run and limit in the other, at the same place in the heap.
    assert diff["choice->first_made"]["kind"] == ("modified" if is_randomised else "added")
    values = steady(diff, "heap")
    values.pop("choice->first_made", None)
    assert values == {"limit->value": ("20", "10"), "pooled[1]->value": ("40", "31"),
                      'by_name["two"].value': ("2", "22")}
    assert not [path for path in diff.paths if re.match("untyped|config|limit$", path or "")]
    assert not [c for c in diff.changes if c.get("via", "").startswith("untyped")]
    assert dbg.diff("a -- *limit").values() == {"limit->value": ("20", "10")}
    assert dbg.diff("a -- *pooled[1]").values() == {"pooled[1]->value": ("40", "31")}
    assert "memory differs" in dbg.error("memdiff a --exit-code -- *choice")
    dbg.run("memdiff a --exit-code -- config *config *pooled[0]")

    # Only the second run has the key "extra", whichever side that run is.
    dbg.save("b")
    for order, kind in ("a b", "added"), ("b a", "removed"):
        lone = dbg.diff(f"{order} --region heap").of_kind(kind)
        assert [c["path"] for c in lone if c["detail"] == "block in this run only"] == [
            'by_name["extra"]']

    # Nothing leads to the leaked block, so only its place pairs it.
    leaked, = [c for c in diff.changes if c.get("paired_by_place") and "block" in c]
    assert (leaked["old_hex"], leaked["new_hex"], leaked["guess"]) == ("55", "56", True)
    assert "paired only by place" in dbg.run("memdiff a -A")
