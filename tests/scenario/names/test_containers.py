"""libstdc++'s containers and dynamic types read as the source does."""

import re

import pytest

from harness import build

VALUES = {
    "w.v[2]": ("3", "30"),
    "w.text": ("a string that has left its object", "A string that has left its object"),
    "w.a[1]": ("2", "22"),
    'w.m["b"]': ("2", "20"),
    "w.places[#1]": ("20", "21"),
    "w.um[2]": ("20", "22"),
    "w.wide[1].x": ("1", "2"),
    "w.l[1]": ("8", "88"),
    "w.d[200]": ("0", "2"),
    "w.items[0].label": ("bolt", "screw"),
    "w.items[1].count": ("2", "3"),
    "w.e->hp": ("100", "90"),
    "w.listener->hp": ("100", "80"),
    "w.shared->y": ("0", "4"),
    "w.some.value()": ("5", "6"),
    "w.bits[3]": ("false", "true"),
}

SHAPES = [
    r"\.v +size 4 -> 5, reallocated; \[0\] 1 -> 10, \[4\] = 5",
    r'\.s +"short" -> "a much longer string than fits inside"',
    r'\.text +"A string that has left its object" -> "A string that has left its objec"',
    r'\.m +size 2 -> 3; \+ \["c"\] = 3',
    r"\.set +size 2 -> 3; \+ 4",
    r"\.um +size 2 -> 1; - \[1\] = 10",
    r"\.l +size 3 -> 4; \+ \[0\] = 6",
    r"\.d +size 300 -> 301; \+ \[300\] = 9",
    r'\.lines +size 1 -> 2, reallocated; \[1\] = "x"',
    r'w\.lines\[0\] +"a line that.* -> "A line that.*',
    r"\.some +6 -> nullopt",
    r"\.none +nullopt -> 7",
    r"w\.shared\.use_count\(\) +1 -> 2",
]


def own_values(diff):
    return {path: pair for path, pair in diff.values().items() if path.startswith("w.")}


def check_containers(dbg, program):
    dbg.launch(program, "VALUES")
    dbg.save("pre")
    dbg.save("part w")
    dbg.run_to("SHAPES")
    diff = dbg.diff("pre")
    assert own_values(diff) == VALUES and not diff.warnings
    assert len(diff.of_class("heap")) == len(VALUES) - 2
    assert re.search(r"w\.e->hp +100 -> 90  \(Der\)", dbg.run("memdiff pre"))
    for path, values in VALUES.items():
        assert dbg.diff(f"pre -- {path}").values() == {path: values}
    # A container as a WHAT includes what it holds.
    assert dbg.diff("pre -- w.m").values() == {'w.m["b"]': ("2", "20")}
    assert dbg.diff("part").values()["w.items[1].count"] == ("2", "3")
    assert "has no key z" in dbg.error("memdiff pre -- w.m[z]")
    assert "no element at that index" in dbg.error("memdiff pre -- w.v[4]")
    assert "holds no value" in dbg.error("memdiff pre -- *w.none")

    dbg.save("pre")
    dbg.run_to("QUIET")
    text, diff = dbg.run("memdiff pre"), dbg.diff("pre")
    assert [row for row in SHAPES if not re.search(row + "\n", text)] == []
    assert "_M_" not in text and "w.l[0]" not in text and not diff.warnings
    vector = diff["w.v"]
    assert (vector["old_size"], vector["new_size"], vector["reallocated"]) == (4, 5, True)
    assert vector["elements"] == [{"kind": "modified", "path": "w.v[0]", "old": "1", "new": "10"},
                                  {"kind": "added", "path": "w.v[4]", "new": "5"}]
    assert diff["w.s"]["new"] == "a much longer string than fits inside"
    for change in diff.of_kind("modified"):
        if change["path"]:
            path = change["path"].replace('"', "")
            assert dbg.diff(f'pre -- "{path}"').at(int(change["address"], 16)), path

    dbg.save("pre")
    dbg.run_to("SCRIBBLE")
    text = dbg.run("memdiff pre")
    assert re.search(r'w\.m +size 3; \+ \["ba"\] = 4, - \["b"\] = 20\n', text)
    assert re.search(r"w\.l +size 4, reordered\n", text)


@pytest.mark.one_version
def test_containers(dbg):
    check_containers(dbg, build("containers.cpp"))


@pytest.mark.one_debugger
@pytest.mark.parametrize("options", [
    {"flags": "-m32"}, {"cc": "clang++-19", "flags": "-fstandalone-debug"}], ids=["m32", "clang"])
def test_other_builds(dbg, options):
    check_containers(dbg, build("containers.cpp", **options))


@pytest.mark.one_debugger
def test_files_read_the_same(dbg):
    dbg.launch(build("containers.cpp"), "VALUES")
    dbg.save("a")
    dbg.run_to("QUIET")
    dbg.save("b")
    dbg.run("memsnap export a b -o both.msnap")
    live = dbg.diff("a b")
    dbg.run("memsnap delete --all")
    dbg.run("memsnap import both.msnap")
    assert dbg.diff("a b").changes == live.changes and "w.listener->hp" in live


@pytest.mark.one_debugger
def test_containers_that_are_scribbled_over(dbg):
    """Making a Diff checks that its totals add up."""
    dbg.launch(build("containers.cpp"), "SCRIBBLE")
    dbg.save("sound")
    for _ in range(8):
        dbg.save("last")
        dbg.run_to("SCRIBBLE")
        dbg.save("next")
        for pair in ("sound next", "next sound", "last next"):
            assert dbg.diff(pair).of_class("global")
            assert "w  World" in dbg.run(f"memdiff {pair}")
