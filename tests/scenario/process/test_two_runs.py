"""Snapshots of different processes pair by object. Expected values come from twice.c's source."""

import pytest
from harness import build

pytestmark = pytest.mark.one_version


def rerun(dbg, letter, env=None):
    dbg.kill()
    dbg.restart("READY", [letter], env)


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_equal_runs_list_nothing_and_one_byte_lists_its_consequences(dbg, debug):
    program = build("twice.c", flags="-pthread", debug=debug)
    where = "READY" if debug == "-g" else "ready"
    dbg.randomize()
    dbg.launch(program, where, ["a"])
    dbg.save("a")
    first_maps = dbg.maps()
    dbg.kill()
    dbg.restart(where, ["a"])
    assert dbg.maps() != first_maps, "address randomisation is off"
    same = dbg.diff("a")
    assert same.changes == []
    assert same.hidden["relocated"] and same.hidden["per-process"]
    assert same.totals["not_captured"] == 0
    dbg.run("memdiff a --exit-code")

    dbg.kill()
    dbg.restart(where, ["b"])
    diff = dbg.diff("a")
    assert all("old_address" in change for change in diff.changes)
    letters = [c for c in diff.changes if (c["old_hex"][:2], c["new_hex"][:2]) == ("61", "62")]
    # The argument, main's copy, the fourth item's weight, the word in the mapping, and `leftover`.
    assert sorted(c["class"] for c in letters) == ["global", "heap", "heap", "local", "local"]
    others = {c["path"].split("+")[0] for c in diff.changes if c not in letters}
    assert others == {"total", "cursor"}
    if debug == "-g":
        assert diff.values()["total"] == (str(7 + ord("a")), str(7 + ord("b")))
        assert diff.values()["list->next->weight"] == (str(ord("a")), str(ord("b")))
        assert diff["cursor"]["old_target"] == "&table[1]"
        assert diff["cursor"]["new_target"] == "&table[2]"


def test_blocks_pair_by_the_pointers_to_them_and_a_what_is_found_again(dbg):
    dbg.randomize()
    dbg.launch(build("twice.c", flags="-pthread"), "READY", ["a"])
    dbg.save("whole")
    dbg.save("part total list->next->weight")
    rerun(dbg, "b", {"SHIFT": "1"})
    weight = {"list->next->weight": (str(ord("a")), str(ord("b")))}
    moved = dbg.diff("whole --region heap --ignore pages@16384")
    assert moved.values() == weight
    assert dbg.diff("part").values() == {"total": ("104", "105"), **weight}


def test_the_noise_of_two_other_runs_is_subtracted(dbg):
    dbg.randomize()
    dbg.launch(build("twice.c", flags="-pthread"), "READY", ["a"])
    dbg.save("a")
    rerun(dbg, "e")
    dbg.save("e")
    rerun(dbg, "b")
    # 'a' and 'e' agree only in their remainder by 4.
    diff = dbg.diff("a --ignore-changed a..e")
    assert diff.paths == ["cursor"]
    assert diff.hidden["ignored"] >= 5


def test_after_a_rebuild_only_agreeing_layouts_are_compared(start_debugger, tmp_path):
    for name, flags, letter in (("old", "", "a"), ("new", "-DREBUILT", "b")):
        dbg = start_debugger()
        dbg.launch(build("twice.c", flags=f"-pthread {flags}"), "READY", [letter])
        dbg.save(name)
        dbg.run(f"memsnap export {name} -o {tmp_path / name}.msnap")
    dbg.run(f"memsnap import {tmp_path / 'old'}.msnap")
    diff = dbg.diff("old new")
    assert "different-builds" in diff.warnings
    assert {c["path"] for c in diff.of_kind("added")} == {"newcomer", "shape"}
    assert {c["path"] for c in diff.of_kind("removed")} == {"leaver", "shape"}
    globals_changed = {c["path"] for c in diff.of_kind("modified") if c["class"] == "global"}
    assert globals_changed == {"total", "cursor", "leftover.set"}
