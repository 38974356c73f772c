"""What a container allocates after a save is still its own."""

import pytest

from harness import Diff, rust
from harness.standalone import launcher_environment, memsnap

from .test_standard_library import elements, next_stop, start

pytestmark = [pytest.mark.one_version,
              pytest.mark.parametrize("rustc", [rust.OLD, rust.CURRENT], ids=str)]


def test_a_snapshot_of_a_what_shows_new_entries(dbg, rustc):
    start(dbg, rustc, "growing")
    dbg.save("whole")
    dbg.save("pre shop")
    dbg.save("long labels")
    next_stop(dbg)
    dbg.save("post shop")
    for diff in dbg.diff("pre"), dbg.diff("pre post"), dbg.diff("pre -- shop"):
        assert diff.warnings == {} and None not in diff.paths
        assert elements(diff)["shop.notes"] == [("added", "new"), ("modified", "shut")]
        assert [e["path"] for e in diff["shop.prices"]["elements"]] == ['shop.prices["fig"]']
        assert elements(diff)["shop.queue"] == [("added", "0"), ("added", "1")]
    assert dbg.diff("long").values() == {"labels[1999]": ("idle", "IDLE")}
    moved = dbg.diff("whole")
    assert [path for path in moved.paths if (path or "").startswith("sets[")] == ["sets[64]"]
    assert "target[1]" in moved and "source[1]" not in moved


def test_two_runs_differ_only_by_their_input(dbg, rustc):
    dbg.randomize()
    start(dbg, rustc, "growing")
    dbg.save("whole")
    dbg.save("part shop")
    dbg.kill()
    dbg.restart("stop_here", args=["6"])
    dbg.select_frame(1)
    expected = {'shop.prices["pear"]': ("3", "6"), "shop.rule.pear": ("3", "6")}
    part, whole = dbg.diff("part"), dbg.diff("whole")
    assert part.values() == expected and part.warnings.keys() == {"different-runs"}
    assert {path: pair for path, pair in whole.values().items()
            if path.startswith("shop") or "KEYS" in path} == expected
    assert [c for c in whole.of_kind("modified") if c.get("via", "").startswith("shop")] == []


def test_check_allows_a_container_to_grow(driver, tmp_path, rustc):
    def check(function, status):
        return memsnap("check", "--debugger", driver.family, "--function", function, "--allow",
                       "shop", "--json", "-o", "found", "--", rustc.build("rust/growing.rs"),
                       status=status, cwd=tmp_path, env=launcher_environment(driver, tmp_path))

    assert "in 2 calls" in check("growing::restock", 0).stdout
    check("restock_and_leak", 1)
    [diff] = Diff.parse_lines((tmp_path / "found").read_text())
    assert [block["size"] for block in diff.of_kind("added")] == [40]
