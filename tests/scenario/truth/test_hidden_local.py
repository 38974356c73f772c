"""A bare name is the innermost variable's, so one that it hides needs another."""

import pytest

from harness import build


@pytest.mark.one_version
def test_a_hidden_local_has_a_number(dbg):
    dbg.launch(build("truth/hidden_local.c"), "BEFORE")
    dbg.save("pre")
    outer = dbg.address("count")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert diff.values()["count#1"] == ("1", "2") and "fresh" not in diff["count#1"]
    assert int(diff["count#1"]["address"], 16) == outer
    for path, value in ("count#2", "30"), ("count", "400"):
        assert diff[path]["new"] == value and diff[path]["fresh"]
    assert [(c["label"], c["old"], c["new"]) for c in diff.of_class("heap")] == \
        [("total#1[0]", "0", "5")]
    assert dbg.diff("pre -- main::count#1").values() == {"main::count#1": ("1", "2")}
    for word in "count#0", "count#4":
        assert "no variable" in dbg.error(f"memdiff pre -- {word}")

    dbg.save("inner")
    dbg.run_to("END")
    diff = dbg.diff("inner")
    assert diff["count"]["new"] == "3" and diff["count"]["fresh"]
    assert [(c["new"], c["fresh"]) for c in diff.of_class("heap")] == [("6", True)]
