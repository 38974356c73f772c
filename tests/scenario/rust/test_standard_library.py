"""Rust's standard library reads as its source does, with both compilers, debug and release."""

import json
import re

import numpy
import pytest

from harness import rust
from harness.standalone import diff_files

VALUES = {
    "w.nums[2]": ("3", "99"), "w.pts[1].y": ("2", "77"), "w.grow": ("size 4", "size 5"),
    "w.field[500]": ("1", "nan"), "w.name": ("ale", "alexandra"), "w.shout": ("hey", "HEY"),
    "w.label": ("first", "second"), "w.map[7]": ("70", "700"), "w.grid[(-1,2)].x": ("1", "12"),
    "w.seen": ("size 3", "size 4"), "w.tree[200]": ("2000", "1"), 'w.index["pear"][1]': ("3", "8"),
    "w.dq": ("size 2", "size 3"), "w.slice[1]": ("0", "2.5"), "w.shared[2]": ("3", "30"),
    "w.boxed.x": ("1", "11"), "w.rc.y": ("2", "22"), "w.rc.strong_count()": ("1", "2"),
    "w.keep": ("None", "Some(Point { x: 1, y: 22 })"), "*w.arc": ("3", "33"),
    "w.lock[0]": ("1", "4"), "w.namesake.value": ("1", "6"), "w.opt": ("None", "Some(44)"),
    "w.present": ("3", "4"), "w.nested.Some.0": ("None", "Some(1)"),
    "w.result": ("Ok(1)", 'Err("bad")'), "w.shape": ("Circle { r: 1.5 }", "Rect(3, 4)"),
    "w.circle.Circle.r": ("1.5", "2.5"), "w.mode": ("Idle", "Busy"), "w.pet.meals": ("0", "1"),
    "w.other_pet": ("Dog { meals: 7 }", "Cat { naps: 0, lives: 9 }"), "w.stray.naps": ("0", "1"),
    "w.counter.calls": ("0", "1"), "w.list.next.val": ("0", "55"), "w.ch": ("'a'", "'é'"),
    "w.tup.1": ("6", "66"), "world::HITS": ("0", "1"), "world::LOG[0]": ("1", "8"),
    "world::DEPTH": ("0", "5"), "world::TRAIL[1]": ("2", "20"),
}
ELEMENTS = {"w.grow": [("added", "5")], "w.dq": [("added", "9")], "w.seen": [("added", "9")],
            "w.ages": [("added", "3"), ("removed", "1")],
            "w.sorted": [("added", "-5"), ("removed", "2")]}


def next_stop(dbg):
    dbg.run_to("stop_here")
    dbg.select_frame(1)


def start(dbg, rustc, source="world"):
    dbg.launch(rustc.build(f"rust/{source}.rs"), "stop_here")
    dbg.select_frame(1)


def elements(diff):
    return {change["path"] or change["via"]:
            [(e["kind"], e.get("new", e.get("old"))) for e in change["elements"]]
            for change in diff.changes if change.get("elements")}


def assert_is_right(diff, expected_elements=ELEMENTS):
    assert {path: diff.values().get(path) for path in VALUES} == VALUES
    assert not any(diff[path].get("guess") or diff[path].get("fresh") for path in VALUES)
    assert {path: elements(diff).get(path) for path in ELEMENTS} == expected_elements
    assert diff.arrays["w.field"]["new_nan"] == 1 and diff.arrays["w.field"]["changed"] == 21
    assert not any(path and path.startswith("w.stale") for path in diff.paths)
    assert diff.hidden["leftover"] >= 1


@pytest.mark.one_version
@pytest.mark.parametrize("rustc", rust.ALL, ids=str)
def test_every_type(dbg, rustc):
    start(dbg, rustc)
    dbg.save("pre")
    next_stop(dbg)
    diff = dbg.diff("pre")
    assert_is_right(diff)
    assert diff.warnings == {}
    assert "w.chain.next{300}.val" in [change.get("label") for change in diff.changes]
    assert dbg.diff("pre -- w.chain.next{300}.val").changes[0]["new"] == "-1"
    [stale] = dbg.diff("pre --show leftover -- w.stale", resolve=False).changes
    assert (stale["class"], stale["new_hex"]) == ("leftover", "5a")


@pytest.mark.parametrize("rustc", [rust.CURRENT], ids=str)
def test_a_what_includes_the_contents(dbg, rustc):
    start(dbg, rustc)
    dbg.save("pre")
    dbg.save("part w.index w.label w.rc")
    next_stop(dbg)
    for what in "nums map tree slice boxed rc arc lock pet stray list shout".split():
        diff = dbg.diff(f"pre -- w.{what}")
        assert diff.values() == {path: values for path, values in VALUES.items()
                                 if re.match(rf"\*?w\.{what}\b", path)}
        assert diff.warnings == {}
    assert len(dbg.diff("pre -- w.chain").changes) == 1
    assert set(dbg.diff("part").values().values()) == {
        ("3", "8"), ("first", "second"), ("2", "22"), ("1", "2")}
    assert dbg.diff("pre --atol 1000 -- w.field").paths == ["w.field[500]"]

    def address(what):
        return dbg.resolve(None, None, None, [what])["answers"][0]["address"]

    for new, old in [("w.nums[0]", "*w.nums.buf.inner.ptr.pointer.pointer"),
                     ("w.rc.y", "w.rc.ptr.pointer->value.value.value.y"),
                     ("w.tup.1", "w.tup.__1"), ("w.boxed.x", "w.boxed->x"),
                     ("w.circle.Circle.r", "w.circle.r"), ("w.ages[bob]", 'w.ages["bob"]'),
                     ("(*w.arc).lock_state()", "w.arc.ptr.pointer->data.inner")]:
        assert address(new) == address(old)
    assert "is Rect here" in dbg.error("memdiff pre -- w.shape.Circle.r")
    assert "is None here" in dbg.error("memdiff pre -- w.list.next.next.val")
    assert "has no element" in dbg.error("memdiff pre -- w.nums[3]")
    assert "has no key 9" in dbg.error("memdiff pre -- w.map[9]")


@pytest.mark.one_version
@pytest.mark.parametrize("rustc", [rust.OLD, rust.CURRENT], ids=str)
def test_files_and_two_runs_give_the_same(dbg, rustc):
    start(dbg, rustc)
    dbg.save("pre")
    next_stop(dbg)
    dbg.save("post")
    dbg.run("memsnap export pre post -o both.msnap")
    assert_is_right(diff_files(dbg.folder / "both.msnap"))
    dbg.kill()
    dbg.restart("stop_here", env={"PADDING": "x" * 100})
    dbg.select_frame(1)
    # Each run has its own keys for its hash tables, and so its own order.
    same = dbg.diff("pre")
    assert [c for c in same.of_kind("modified")
            if (c["path"] or "").startswith(("w.", "*w.", "std::hash"))] == []
    next_stop(dbg)
    # Addresses cannot tell at which end a deque grew, so it goes by index.
    assert_is_right(dbg.diff("pre"), {**ELEMENTS, "w.dq": [("added", "2")]})


@pytest.mark.only("gdb")
def test_cores_give_the_same(dbg):
    start(dbg, rust.CURRENT)
    dbg.run("gcore pre.core")
    next_stop(dbg)
    dbg.run("gcore post.core")
    diff = diff_files(dbg.folder / "pre.core", dbg.folder / "post.core", "--exe", dbg.program)
    assert {diff.values().get(path) == values for path, values in VALUES.items()} == {True}


@pytest.mark.one_version
def test_the_other_commands_have_the_same_names(dbg):
    start(dbg, rust.CURRENT)
    dbg.save("pre")
    dbg.run("memsnap blame w.nums[2] w.map[7] w.present")
    next_stop(dbg)
    dbg.run("memsnap blame --json -o blame.json")
    writes = json.loads((dbg.folder / "blame.json").read_text())["writes"]
    assert {write["function"] for write in writes} == {"world::change"}
    assert writes[0]["line"] == dbg.program.mark("NUMS")[1]
    changes = [(c["path"], c["new"]) for write in writes for c in write["changes"]]
    assert {("w.nums[2]", "99"), ("w.map[7]", "700"), ("w.present", "4")} <= set(changes)
    dbg.run("memsnap blame --off")

    assert "w.map[7]" in dbg.run("memsnap find 700 -t u64")
    assert "w.name" in dbg.run("memsnap find '\"alexandra\"'")
    assert "w.tree[200]" in dbg.run(f"memsnap where {dbg.diff('pre')['w.tree[200]']['address']}")
    assert "w.other_pet" in dbg.run("memdiff pre --growth")
    dbg.save("post")
    dbg.run("memsnap export post --npz -o arrays.npz -- w.field w.lock w.slice")
    arrays = list(numpy.load(dbg.folder / "arrays.npz").values())
    assert [(a.dtype.str, a.shape) for a in arrays] == \
        [("<f8", (1000,)), ("|u1", (1,)), ("<f4", (3,))]
    assert arrays[0][29] == 1000 and list(arrays[2]) == [0, 2.5, 0]
    dbg.run("memsnap restore pre -- w.nums w.tree w.boxed w.shape")
    assert dbg.diff("pre -- w.nums w.tree w.boxed w.shape").changes == []


@pytest.mark.only("gdb")
def test_completion_sees_through(dbg):
    start(dbg, rust.CURRENT)
    for typed, offered in [("w.rc.", ["x", "y"]), ("w.pet.", ["meals"]), ("w.shape.", ["Circle"])]:
        line = f"memsnap save pre {typed}"
        assert dbg.run(f"complete {line}").splitlines() == [line + name for name in offered]


@pytest.mark.one_debugger
def test_what_only_a_current_release_has(dbg):
    start(dbg, rust.CURRENT, "current")
    dbg.save("pre")
    next_stop(dbg)
    values = dbg.diff("pre").values()
    assert values["current::LIMIT"] == ("Uninitialized", "7")
    assert values["current::COUNTS['a']"] == ("1", "2")
    assert values["once"] == ("None", 'Some("set")')
    assert values["wide"] == ("None", f"Some({1 << 64})")


@pytest.mark.one_version
@pytest.mark.parametrize("rustc", [rust.OLD, rust.CURRENT], ids=str)
def test_what_is_corrupt_or_moved_gives_no_false_name(dbg, rustc):
    start(dbg, rustc, "broken")
    dbg.save("pre")
    next_stop(dbg)
    diff = dbg.diff("pre")
    assert not any("elements" in change for change in diff.changes)
    for field in "vector text slice ring table short_table tree shape pet".split():
        assert any(path and path.startswith(f"parts.{field}.") for path in diff.paths), field
    for field in "vector text slice ring table short_table tree cyclic_tree pet".split():
        assert "not-followed" in dbg.diff(f"pre -- parts.{field}").warnings, field
    named = {c["path"]: bool(c.get("guess")) for c in diff.of_class("heap") if c["path"]}
    # Nothing tells `let a = b` from `b = a`, so some names are guesses, and `current` is wrong.
    assert named == {"people[0].scores[1]": False, "unwrapped[1]": True, "successor[1]": True,
                     "holder.scores[1]": True, "current[1]": True}
    assert "consumed" not in diff and diff.hidden["leftover"] == 1
