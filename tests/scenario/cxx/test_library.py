"""The types of both standard libraries, against the program's own record of its changes."""

import json
import re
import shlex

import numpy as np
import pytest

from harness.cxx import build_with, recorded
from harness.standalone import diff_files, launcher_environment, memsnap

BUILDS = {
    "gcc": ("g++", "-std=c++20"),
    "gcc-17-O2": ("g++", "-std=c++17 -O2"),
    "clang-17": ("clang++-19", "-std=c++17"),
    "14": (14, "-std=c++20"),
    "16-O2-standalone": (16, "-std=c++20 -O2 -fstandalone-debug"),
    "19": (19, "-std=c++17"),
    "22": (22, "-std=c++20"),
    "22-O2": (22, "-std=c++17 -O2"),
}

SHAPES = [
    r"\.v +size 4 -> 5, reallocated; \[0\] 1 -> 10, \[4\] = 5",
    r"\.flags +size 100 -> 101; \[97\] false -> true, \[100\] = true",
    r"\.few +size 8 -> 200, reallocated; \[1\] false -> true, \[8\] = false, \[9\] = false, \.\.\.",
    r"\.samples +size 400 -> 2.*",
    r'\.s +"shirt" -> "a much longer string than fits inside"',
    r'\.ws +"é" -> "é😀 and more"',
    r'\.utf16 +"Śixteen bits for each of them" -> "😀"',
    r"\.d +size 3,000; \+ \[2999\] = 9, - \[0\] = 0",
    r"\.l +size 3 -> 4; \+ \[0\] = 6",
    r"\.chain +size 3 -> 4; \+ \[0\] = 3",
    r'\.m +size 2 -> 3; \+ \["c"\] = 3',
    r"\.set +size 2 -> 3; \+ 4",
    r"\.um +size 2 -> 1; - \[1\] = 10",
    r"\.seen +size 0 -> 1; \+ 8",
    r"\.some +6 -> nullopt",
    r"\.none +nullopt -> 7",
    r'\.choice +int\(2\) -> string\("text"\)',
    r"\.same +int\(1\) -> double\(1\)",
    r"\.twice +int#0\(0\) -> int#1\(0\)",
    r"\.shape +vector\(size 2\) -> Point\{x = 3, y = 4\}",
    r"\.pairs +size 1 -> 2, reallocated; \[1\] = [({]3, 4[)}]",
    r"w\.shared\.use_count\(\) +1 -> 2",
]
CORRUPTED = "v flags samples text wide_text d l chain m um view choice".split()


def program(name):
    library, flags = BUILDS[name]
    return build_with(library, "cxx/library.cpp", flags=flags)


def own_values(diff):
    """Padding is copied from the stack, and so may hold anything."""
    return {path: pair for path, pair in diff.values().items()
            if path.startswith("w.") and not diff[path].get("padding")}


def check_values(dbg):
    dbg.save("pre")
    dbg.save("part w")
    dbg.run_to("SHAPES")
    diff, truth = dbg.diff("pre"), recorded(dbg)
    assert own_values(diff) == truth and not diff.warnings
    assert not [change["path"] for change in diff.changes if change.get("guess")]
    # A WHAT includes what its containers hold, though not what its pointers lead to.
    pointed_at = {path for path in truth if "->" in path}
    assert set(own_values(dbg.diff("part"))) == set(truth) - pointed_at
    assert own_values(dbg.diff(f"pre -- {shlex.join(truth)}")) == truth
    return truth


def check_shapes(dbg):
    dbg.save("pre")
    dbg.run_to("NUMBERS")
    text, diff = dbg.run("memdiff pre --count 200"), dbg.diff("pre")
    assert [row for row in SHAPES if not re.search(row + "\n", text)] == []
    assert not re.search(r"\._M_|\.__", text) and not diff.warnings
    assert diff["w.flags"]["elements"] == [
        {"kind": "modified", "path": "w.flags[97]", "old": "false", "new": "true"},
        {"kind": "added", "path": "w.flags[100]", "new": "true"}]


def check_corruption(dbg):
    dbg.run_to("SOUND")
    dbg.save("pre")
    dbg.run_to("CORRUPT")
    dbg.save("cut")
    assert "not-followed" in dbg.diff("cut -- w.three").warnings
    for name in CORRUPTED + ["span"] * ("w.span[2]" in recorded(dbg)):
        diff = dbg.diff(f"pre -- w.{name}")
        assert diff.changes and "not-followed" in diff.warnings, name
        assert all(re.match(rf"w\.{name}(\._|\+|$)", c["path"]) and "new_size" not in c
                   for c in diff.changes), name


@pytest.mark.one_debugger
@pytest.mark.parametrize("name", BUILDS)
def test_each_build(dbg, name):
    dbg.launch(program(name), "VALUES")
    check_values(dbg)
    check_shapes(dbg)
    check_corruption(dbg)


def test_each_debugger_a_file_and_a_core(dbg):
    dbg.launch(program("22"), "VALUES")
    truth = check_values(dbg)
    dbg.save("post")
    dbg.save("bit w.flags[70] w.shared.use_count()")
    live = dbg.diff("pre post")
    dbg.run("memsnap export pre post bit -o all.msnap")
    file = dbg.folder / "all.msnap"
    assert diff_files(f"{file}:pre", f"{file}:post").changes == live.changes
    assert diff_files(f"{file}:pre", f"{file}:bit").values() == {"w.flags[70]": ("false", "true")}
    if dbg.driver.family == "gdb":
        dbg.run("gcore post.core")
        dbg.run(f"memsnap import post.core --exe {program('22')} --as core")
        assert own_values(dbg.diff("pre core")) == truth


@pytest.mark.one_version
@pytest.mark.parametrize("name", ["gcc", "22"])
def test_selecting_finding_and_restoring(dbg, name):
    dbg.launch(program(name), "VALUES")
    dbg.save("pre")
    dbg.run_to("SHAPES")
    assert dbg.diff("pre -- std::get<2>(w.shape)[1] std::get<0>(w.tuple)").values() == {
        "w.shape.get<2>()[1]": ("2", "9"), "w.tuple.get<0>()": ("1", "4")}
    private = "w.v._M_impl._M_start[2]" if name == "gcc" else "w.v.__begin_[2]"
    assert dbg.diff(f"pre -- {private}").values() == {private: ("3", "30")}
    assert dbg.diff("pre -- w.borrowed").values() == {"w.v[2]": ("3", "30")}
    for what, problem in [("w.choice.get<1>()", "does not hold that alternative"),
                          ("w.tuple.get<4>()", "no element with data"),
                          ("w.tuple.get<x>()", "needs an index"),
                          ("w.flags[100]", "no element at that index"),
                          ("w.small[5]", "no element at that index")]:
        assert problem in dbg.error(f"memdiff pre -- {what}")
    assert set(dbg.diff("pre --ignore w.flags[70] -- w.flags").paths) == {
        "w.flags[72]", "w.flags[99]"}
    assert not dbg.diff("pre --atol 0.6 -- w.samples").changes
    assert "w.chain[1]" in dbg.run("memsnap find 55 -t int")
    assert "w.shape.get<2>()[1]" in dbg.run("memsnap where &w.shape.get<2>()[1]")

    dbg.run("memsnap export pre --npz -o pre.npz -- w.samples w.flags w.span")
    with np.load(dbg.folder / "pre.npz") as arrays:
        assert arrays["w_samples"].tolist() == [1.0] * 400 and arrays["w_span"].tolist() == [0] * 4
        assert arrays["w_flags"].tobytes() == bytes(13)

    dbg.run("memsnap restore pre -- w.flags[70] w.bits[65] w.tuple")
    assert set(dbg.diff("pre -- w.flags w.bits w.tuple").paths) == {
        "w.flags[72]", "w.flags[99]", "w.bits[64]"}

    dbg.run_to("NUMBERS")
    dbg.save("pre")
    dbg.run_to("POISONED")
    assert dbg.diff("pre").values("heap") == {"w.samples[1]": ("3", "nan")}


@pytest.mark.only("gdb")
def test_completion(dbg):
    dbg.launch(program("22"), "VALUES")
    for head, rests in {"w.tuple.": ["get<0>()", "get<2>()", "get<3>()"], "w.some.": ["value()"],
                        "w.shape.": ["get<2>()"], "w.shared.": ["use_count()"],
                        "w.owned->": ["x", "y"], "w.shared.__c": ["ntrl_"]}.items():
        offered = dbg.run(f"complete memsnap resolve {head}").splitlines()
        assert [line.split()[-1] for line in offered] == [head + rest for rest in rests]


@pytest.mark.one_version
def test_blame(dbg):
    dbg.launch(program("22"), "VALUES")
    words = ["w.flags[72]", "w.bits[65]", "w.tuple.get<0>()", "w.shared.use_count()"]
    dbg.run(f"memsnap blame {' '.join(words)}")
    dbg.run_to("NUMBERS")
    dbg.run("memsnap blame --json -o blame.json")
    writes = json.loads((dbg.folder / "blame.json").read_text())["writes"]
    assert [(c["path"], c["old"], c["new"]) for write in writes for c in write["changes"]] == [
        (words[0], "false", "true"), (words[1], "false", "true"), (words[2], "1", "4"),
        (words[3], "1", "2")]


@pytest.mark.one_debugger
def test_check_allows_single_bits(driver, tmp_path):
    def check(*allowed, status):
        options = [f"--allow={what}" for what in allowed]
        return memsnap("check", "--debugger", driver.family, "--function", "mark", *options, "--",
                       program("22"), status=status, cwd=tmp_path,
                       env=launcher_environment(driver, tmp_path)).stdout

    check("w.flags[3]", "w.flags[4]", "w.chain", status=0)
    assert re.search(r"w\.flags\[4\] +false -> true", check("w.flags[3]", "w.chain", status=1))


@pytest.mark.one_debugger
@pytest.mark.parametrize("name", ["gcc", "22"])
def test_two_runs(dbg, name):
    dbg.launch(program(name), "VALUES")
    dbg.save("pre")
    dbg.restart("SHAPES", env={"PADDING": "x" * 100})
    values = own_values(dbg.diff("pre"))
    assert values.pop("w.view[0]@5") == ("a fir", "first") and values == recorded(dbg)
    dbg.save("pre")
    dbg.restart("NUMBERS")
    text = dbg.run("memdiff pre --count 200")
    for row in (r"\.v +size 4 -> 5; \[4\] = 5", r"\.flags +size 100 -> 101; \[97\] false -> true",
                r'\.m +size 2 -> 3; \+ \["c"\] = 3', r"\.set +size 2 -> 3\n",
                r"\.some +6 -> nullopt", r"\.same +int\(1\) -> double\(1\)"):
        assert re.search(row, text), row


@pytest.mark.one_debugger
@pytest.mark.parametrize("name", ["gcc", "22"])
def test_locals_that_are_not_constructed_or_moved_from(dbg, name):
    dbg.launch(program(name), "UNBUILT")
    dbg.save("pre")
    dbg.run_to("BUILT")
    text = dbg.run("memdiff pre -A")
    for row in (r"numbers +constructed with size 0", r"taken +constructed with size 2; \[0\] = 1",
                r"links +constructed with size 1", r"marks +constructed with size 3",
                r'name +\? -> ""', r'kept +\? -> "a name', r"either +\? -> int\(4\)"):
        assert re.search(row, text), row
    named = [c["path"] for c in dbg.diff("pre").of_class("heap") if c["path"]]
    assert named and not [path for path in named if path.startswith(("numbers", "name"))]


@pytest.mark.one_debugger
@pytest.mark.parametrize("library", ["clang++-19", 19])
def test_strings_that_clang_only_declares(dbg, library):
    dbg.launch(build_with(library, "cxx/declared.cpp", flags="-std=c++17"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    assert dbg.diff("pre -- narrow wide literal").values("global") == {
        "narrow": ("5", "5 and enough to leave the object"), "wide": ("5", "5é"),
        "literal": ("read only", "only")}
    dbg.save("post")
    dbg.run("memsnap export pre post -o both.msnap")
    file = dbg.folder / "both.msnap"
    assert diff_files(f"{file}:pre", f"{file}:post").values()["literal"] == ("read only", "only")


@pytest.mark.one_debugger
@pytest.mark.parametrize("library", ["g++", 19])
@pytest.mark.parametrize("view", ["", "-DVIEW"])
def test_a_file_carries_literals_only_for_views(dbg, library, view):
    dbg.launch(build_with(library, "cxx/literals.cpp", flags=f"-std=c++17 {view}"), "BEFORE")
    for name, what in ("pre", ""), ("part", "name"):
        dbg.save(f"{name} {what}")
    dbg.run_to("AFTER")
    dbg.save("post")
    dbg.run("memsnap export pre post -o whole.msnap")
    dbg.run("memsnap export part -o part.msnap")
    whole, part = dbg.folder / "whole.msnap", dbg.folder / "part.msnap"
    assert part.stat().st_size < 1 << 20
    assert (whole.stat().st_size > 1 << 20) == bool(view)
    values = diff_files(f"{whole}:pre", f"{whole}:post").values()
    assert values["name"] == ("old", "new")
    assert (("read only", "only") in values.values()) == bool(view)
