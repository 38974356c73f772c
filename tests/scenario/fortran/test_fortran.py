"""Fortran's variables, by the names, bounds and order that their source gives them."""

import json
import shutil

import numpy as np
import pytest

from generator.fortran.trial import run_seed
from harness import Diff, build
from harness.standalone import diff_files, launcher_environment, memsnap

VALUES = {
    "grid::steps": ("0", "1"), "other::steps": ("0", "7"), "other::time": ("0", "8"),
    "grid::v(1)": ("0", "11"), "grid::v(4)": ("0", "55"), "grid::v(5)": ("0", "55"),
    "grid::a(2,3)": ("0", "23"), "grid::halo(-2,0)": ("0", "1"), "grid::halo(0,3)": ("0", "2"),
    "grid::u(3,2)": ("0", "32"), "grid::t(4)": ("0", "4"), "grid::only_view(1,2)": ("0", "12"),
    "grid::total": ("0", "6"), "grid::z%re": ("1", "3"), "grid::done": ("false", "true"),
    "grid::flags(0)": ("false", "true"), "grid::title": ("draft", "final"),
    "grid::words(2)": ("ab", "cd"), "grid::msg": ("hello", "jello"),
    "grid::line": ("x" * 55, "x" * 49 + "abxxxx"),
    "grid::ps(2)%pos(3)": ("0", "9"), "grid::ps(1)%tag": ("none", "first"),
    "grid::ps(2)%hist(4)": ("0", "4"), "grid::ps(2)%note": ("cold", "bold"),
    "grid::ps(2)%charge": ("0", "-1"), "grid::dyn(3)%id": ("0", "33"),
    "grid::dyn(3)%hist(-1)": ("0", "5"), "grid::head%next%val": ("0", "2"),
    "grid::root%val": ("0", "3"), "grid::one%radius": ("0", "2.5"),
    "grid::many(2)%figure%id": ("0", "22"),
    "ci": ("0", "5"), "cr(2)": ("0", "2.5"), "work(6)": ("0", "6"),
}


def fortran(name, flags=""):
    return build(f"fortran/{name}.f90", cc="gfortran", flags=flags)


def own_values(diff):
    return diff.values("global", "heap")


def assert_whats(dbg):
    for what, paths in {
            "U": ["U(3,2)"], "ticks": ["ticks"], "Time": ["Time"], "u(3,:)": ["u(3,2)"],
            "u(0:2,:)": [], "u(9:0:-3,2:2)": ["u(3,2)"], "u(ci-2,steps+1)": ["u(3,2)"],
            "a(1,:)": [], "a(2,:)": ["a(2,3)"], "view": ["grid::t(4)"], "view(:)": ["view(2)"],
            "view(1:5:2)": [], "PS(2)%Hist(4)": ["PS(2)%hist(4)"], "title(1:2)": ["title(1:2)"],
            "z%im": [], "total": ["total"], "head%next{2}%val": [], "blk_%cr": ["blk_%cr(2)"],
            "dyn": ["dyn(3)%id", "dyn(3)%hist(-1)"], "one%radius": ["one%radius"],
            "dyn%id": ["dyn(3)%id"], "ps(3:1:-1)%POS": ["ps(2)%pos(3)"], "ps(2:)%tag": [],
            "total[0]": ["total[0]"], "grid::a[2][1]": ["grid::a[2][1]"],
            "grid::z[0]": ["grid::z[0]"]}.items():
        diff = dbg.diff(f"pre -- {what}")
        assert sorted(diff.paths) == sorted(paths) and not diff.warnings, what
    for what, problem in {
            "u(10,1)": "(0:9,5)) has no subscript 10", "u(1)": "takes 2 subscripts, not 1",
            "u(1:2:0,1)": "step 0", "late(1)": "is unallocated", "dyn%nosuch": "no such component",
            "u(1,": "ends too early", "u(5:4,1)": "no elements", "u(3,:)@2": "gaps"}.items():
        assert problem in dbg.error(f"memdiff pre -- {what}"), what


def assert_summaries(dbg):
    arrays = dbg.diff("values -c 0").arrays
    assert {path: array["where"] for path, array in arrays.items() if "::" in path} == {
        "grid::big": "(11:20,5:6)", "grid::u": "(4:5,:) and (9,5)", "grid::only_view": "(3,:)",
        "grid::square": "(i,j) where j <= i", "grid::zs": "(:)%im"}
    assert arrays["grid::u"]["new_nan"] == 1 and arrays["grid::only_view"]["elements"] == 60
    assert "1 new NaN at (9,5)" in dbg.run("memdiff values -- u")
    row = dbg.diff("values --atol 4 -- u(4:5,:)")
    assert row.arrays["u(4:5,:)"]["tolerated"] == 5 and row.arrays["u(4:5,:)"]["where"] == "(5,:)"
    assert dbg.diff("values -- zs%im").arrays["zs(:)%im"]["where"] == "all"
    assert len(dbg.diff("values -- u(4,:) u(5,:)").changes) == 10
    dbg.run("memdiff values --html -o heat.html -- only_view")
    assert "20 of 60 changed: (3,:)" in (dbg.folder / "heat.html").read_text()


def assert_numpy_agrees(dbg):
    dbg.run("memsnap export patterns --npz -o all.npz -- a u only_view u(4:5,2) zs")
    arrays = np.load(dbg.folder / "all.npz")
    assert arrays["a"].shape == (3, 4) and arrays["a"][1, 2] == 23 and arrays["u"][3, 1] == 32
    view = np.zeros((3, 20))
    view[0, 1], view[2] = 12, 3
    assert (arrays["only_view"] == view).all() and list(arrays["u_2"]) == [4, 5]
    assert list(arrays["zs"]) == [1j] * 20
    view[1, 4] = 1
    np.save(dbg.folder / "view.npy", view)
    dbg.run("memsnap export patterns -o patterns.msnap")
    saved = dbg.folder / "patterns.msnap"
    diff = diff_files(dbg.folder / "view.npy", saved, "--", "only_view", resolve=False)
    assert diff.values() == {"only_view(2,5)": ("1", "0")}
    diff_files(f"{dbg.folder}/all.npz:a", saved, "--", "a", resolve=False, status=0)


def test_every_kind_of_variable(dbg):
    dbg.launch(fortran("kinds"), "VALUES")
    dbg.save("pre")
    dbg.save("some u view msg ps(2) only_view(1,:)")
    dbg.run_to("PATTERNS")
    diff = dbg.diff("pre")
    assert own_values(diff) == VALUES and diff["own(1)"]["new"] == "1" and not diff.warnings
    assert not any(change.get("guess") or change.get("fresh") for change in diff.changes)
    text = dbg.run("memdiff pre -A")
    assert "(4:5)" in text and "(50:51)" in text and "real(kind=4) (-2:2,0:3)" in text
    assert sorted(dbg.diff("some").paths) == [
        "msg", "only_view(1,2)", "ps(2)%charge", "ps(2)%hist(4)", "ps(2)%note", "ps(2)%pos(3)",
        "u(3,2)", "view(2)"]
    assert_whats(dbg)
    assert "grid::dyn(3)%id" in dbg.run("memsnap find 33 -t int")
    assert "grid::u(3,2)" in dbg.run(f"memsnap where {diff['grid::u(3,2)']['address']}")
    dbg.save("values")
    dbg.run("memsnap export pre values -o both.msnap")
    assert own_values(diff_files(dbg.folder / "both.msnap")) == VALUES
    for what in "TICKS", "u(3,:)":
        assert len(diff_files(dbg.folder / "both.msnap", "--", what).changes) == 1

    dbg.run_to("SHAPES")
    assert_summaries(dbg)
    dbg.save("patterns")
    assert_numpy_agrees(dbg)

    dbg.run_to("END")
    text = dbg.run("memdiff patterns -A")
    for words in ["unallocated -> shape (0:2)", "shape (2) -> unallocated", "shape (5) -> (3)",
                  "shape (3) -> (7), reallocated; (4) = 4, (5) = 5"]:
        assert words in text
    [grown] = [c for c in dbg.diff("patterns").of_class("global") if c["path"] == "grid::grows"]
    assert (grown["old_size"], grown["new_size"]) == (3, 7)
    assert "not-followed" in dbg.diff("some", resolve=False).warnings
    assert "not-followed" in dbg.diff("patterns -- root").warnings
    growth = json.loads(dbg.run("memdiff patterns --growth --json"))["growth"]
    assert "grid::late" in [row["owner"] for row in growth]
    dbg.run("memsnap restore values u(4,:)")
    assert dbg.diff("values -c 0 -- u").arrays["u"]["where"] == "(5,:) and (9,5)"


@pytest.mark.one_version
def test_optimised_code_and_damaged_descriptors(dbg):
    program = fortran("kinds", "-O2 -fno-schedule-insns2")
    dbg.launch(program, "MAIN__")
    dbg.save("start")
    dbg.run_to("_gfortran_st_write")
    dbg.save("end")
    assert dbg.diff("start")["grid::u(3,2)"]["new"] == "32"
    assert "shape (0:9,5)" in dbg.run("memdiff start -A")

    # The words of a descriptor: 0 is the data, 5 the first stride, and 7 the first upper bound.
    for name, word, value in [("u", 7, 1 << 50), ("t", 5, 3), ("view", 5, 0), ("dyn", 7, 1 << 40),
                              ("many", 8, 64), ("_F.grid_MOD_msg", 0, -1 << 63)]:
        found = dbg.resolve(None, None, None, ["grid::msg" if "." in name else f"grid::{name}"])
        address = int(found["answers"][0]["address"], 16)
        if "." in name:
            address += program.symbol(name)[0] - program.symbol("__grid_MOD_msg")[0]
            name = "msg"
        dbg.write(address + 8 * word, value.to_bytes(8, "little", signed=True))
        diff = dbg.diff(f"end -- grid::{name}", resolve=False)
        assert "not-followed" in diff.warnings, name
        assert "is not set up" in dbg.error(f"memdiff end -- grid::{name}(1)"), name
    assert "grid::u%bounds[6]" in dbg.diff("end")


@pytest.mark.only("gdb")
def test_cores_and_two_runs(dbg):
    dbg.randomize()
    dbg.launch(fortran("kinds"), "VALUES")
    dbg.save("pre")
    dbg.run("gcore pre.core")
    dbg.run_to("PATTERNS")
    dbg.run("gcore post.core")
    assert own_values(diff_files(dbg.folder / "pre.core", dbg.folder / "post.core")) == VALUES
    dbg.restart("PATTERNS")
    assert VALUES.items() <= dbg.diff("pre").values().items()


def test_a_routine_in_its_own_terms(dbg):
    dbg.launch(fortran("solver"), "BEFORE")
    dbg.save("pre")
    dbg.save("own ex sh sz(:,1:2) tmp name")
    assert "assumed-size" in dbg.error("memsnap save x sz")
    assert "absent" in dbg.error("memsnap save x absent")
    dbg.run("memsnap blame sh(1,2)")
    dbg.run_to("AFTER")
    arrays = {"ex(2,3)": ("0", "23"), "sh(1,2)": ("0", "12"), "tmp(2)": ("0", "2"),
              "name": ("hello", "Jello")}
    assert dbg.diff("pre").values() == {**arrays, "r(3,2)": ("0", "32"), "k": ("0", "9")}
    assert dbg.diff("own").values() == {**arrays, "sz(3,2)": ("0", "32")}
    [write] = json.loads(dbg.run("memsnap blame --json"))["writes"]
    assert write["changes"][0]["path"] == "sh(1,2)"

    dbg.run("memsnap trace Solver::SMOOTH x --json -o calls.json")
    dbg.run_to("END")
    calls = Diff.parse_lines((dbg.folder / "calls.json").read_text())
    assert [call.arrays["x"]["where"] for call in calls] == ["(1:2,:)", "(1:3,:)"]


@pytest.mark.parametrize("flags", [
    "-O0", "-O2 -fno-inline -fno-ipa-cp -fno-ipa-sra -fno-ipa-modref"])
@pytest.mark.one_version
def test_check_and_nan_stops(driver, tmp_path, flags):
    def run(*words, status):
        return memsnap(words[0], "--debugger", driver.family, "--function", *words[1:], "--",
                       fortran("solver", flags), status=status, cwd=tmp_path,
                       env=launcher_environment(driver, tmp_path)).stdout

    assert "in 2 calls" in run("check", "smooth", "--allow", "x(1:last,:)", status=0)
    assert "function #2" in run("check", "smooth", "--allow", "x(1:2,:)", status=1)
    assert "new NaN, first at (1)" in run("run", "scale", "y(1:n)", "--stop-on", "nan", status=1)


def test_objects_and_continued_argument_lists(dbg):
    dbg.launch(fortran("objects"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    assert dbg.diff("pre")["shapes::page%top%radius"]["new"] == "2"
    for what, paths in {
            "page": ["page%top%radius", "page%rest(2)%tagged%id"], "page%top%id": [],
            "plain(2)%id": ["plain(2)%id"], "plain%id": ["plain(2)%id"],
            "page%rest%id": ["page%rest(2)%id"], "work(n+1:2*n)": ["work(15)"],
            "work(3*(n-5))": ["work(15)"], "work(-(5-n)*2:25/2)": ["work(10)"],
            "/TOTALS/": ["totals_%calls"], "//": ["__BLNK__%spare"]}.items():
        diff = dbg.diff(f"pre -- {what}")
        assert sorted(diff.paths) == sorted(paths) and not diff.warnings, what
    for what, problem in {
            "/nosuch/": "no COMMON block /nosuch/", "work(n/0)": "divides by zero",
            "work(n**2)": "power", "work(0x4000000000000000*4+1)": "does not fit",
            "work((n)": "ends too early", "plain(1)%nosuch": "no member"}.items():
        assert problem in dbg.error(f"memdiff pre -- {what}"), what

    dbg.run("memsnap trace fill field --json -o fill.json")
    dbg.run("memsnap trace shift line plane --json -o shift.json")
    dbg.run_to("RETYPE")
    [fill] = Diff.parse_lines((dbg.folder / "fill.json").read_text())
    assert fill.arrays["field"]["where"] == "(1:4,:)" and fill.arrays["field"]["elements"] == 18
    [shift] = Diff.parse_lines((dbg.folder / "shift.json").read_text())
    assert shift.values() == {"line(-2)": ("0", "1"), "plane(0,-1)": ("1", "9")}

    dbg.save("disc")
    dbg.run_to("ALIASED")
    assert "has no memory" in dbg.error("memsnap save x unused")
    assert "shapes::disc -> shapes::tagged" in dbg.run("memdiff disc")


@pytest.mark.one_debugger
def test_bounds_that_optimised_code_lacks(dbg):
    dbg.launch(fortran("objects", "-O2 -fno-inline -fno-ipa-cp -fno-ipa-sra"), "MAIN__")
    dbg.run("memsnap trace fill field(1:2,0)")
    dbg.run_to("_gfortran_st_write")
    assert "count its elements with @N" in dbg.run("memsnap log 1")


@pytest.mark.one_debugger
def test_flang_keeps_the_spelling_of_c(dbg):
    """Flang 19 leaves out lower bounds, so a subscript in Fortran's style would be false."""
    dbg.launch(build("fortran/bounds.f90", cc="flang-new-19"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    assert dbg.diff("pre").values("global") == {"grid::halo[3][0]": ("0", "1")}


@pytest.mark.one_version
@pytest.mark.parametrize("seed", range(3))
def test_generated_programs(dbg, seed):
    outcome = run_seed(dbg, seed, dbg.folder / "seed")
    assert not outcome.faults and outcome.shares["named"]
    shutil.rmtree(dbg.folder / "seed")
