"""Names and typed values, with every compiler and kind of debug information."""

import math
import shutil
import struct
import subprocess

import pytest

from harness import Program, build

# What values.c assigns.
GLOBALS = {
    "config.name": ("al", "alexandr"),
    "config.state": ("IDLE", "RUNNING"),
    "config.last_state": ("IDLE", "FAILED"),
    "config.admin": ("false", "true"),
    "config.slots[1].weights[1][2]": ("0", "-2"),
    "config.slots[2].id": ("0", "4"),
    "config.y": ("0", "9"),
    "config.middle": ("1", "17"),
    "config.sign": ("0", "-3"),
    "config.level": ("LOW", "HIGH"),
    "packed.straddler": ("1", "-33"),
    "packed_tail.last": (str(0x1234567), str(0x1edcba98)),
    "smallest": ("0", str(-2**63)),
    "largest": ("0", str(2**64 - 1)),
    "bytes[1]": ("0", "200"),
    "cube[1][2][3]": ("0", "123"),
    **{f"ramp[{i}]": ("0", str(i)) for i in range(10, 20)},
    "spanning[0]": ("0", "1"),
    f"spanning[{2**18 - 1}]": ("0", "2"),
    "file_static": ("1", "2"),
    "count_call::calls": ("10", "11"),
    "count_call::nested": ("0", "7"),
}
FLOATS = {"tenth", "infinite", "third", "not_a_number", "minus_zero"}
OTHERS = {"config.next", "config.handler", "config.value"}
LOCALS = {"own": ("1", "2"), "outer.weights[0][1]": ("0", "6")}


def run_values(dbg, program):
    dbg.launch(program, "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    return dbg.diff("pre")


def check_names(diff):
    found = diff.values("global")
    assert {path: found.get(path) for path in GLOBALS} == GLOBALS
    unexpected = set(found) - set(GLOBALS) - FLOATS - OTHERS
    assert not {path for path in unexpected if not path.startswith("padded")}
    assert FLOATS | OTHERS <= set(found)
    assert diff.values("local") == LOCALS


@pytest.fixture(scope="module")
def diff(module_dbg):
    return run_values(module_dbg, build("values.c"))


def test_every_change_is_named_and_nothing_else(diff):
    check_names(diff)
    assert diff["config.slots[2].id"]["type"] == "int"
    assert (diff["own"]["frame"], diff["outer.weights[0][1]"]["frame"]) == (0, 1)


def test_floats_read_back_exactly(diff):
    new = {path: diff[path]["new"] for path in FLOATS}
    assert struct.pack("f", float(new["tenth"])) == struct.pack("f", 0.1)
    assert float(new["third"]) == 1 / 3
    assert (new["infinite"], new["not_a_number"]) == ("-inf", "nan")
    assert math.copysign(1, float(new["minus_zero"])) == -1


def test_bitfields_give_their_place(diff):
    start = int(diff["packed.straddler"]["address"], 16)
    assert diff["packed.straddler"]["bit_size"] == 7
    assert diff["packed.straddler"]["bit_offset"] == 3
    assert start % 4096 == build("values.c").symbol("packed")[0] % 4096


def test_a_union_shows_every_member(diff):
    members = {m["path"]: (m["type"], m["old"], m["new"]) for m in diff["config.value"]["members"]}
    assert members["config.value.i"] == ("int", "1", str(0x3fc00000))
    assert members["config.value.f"][::2] == ("float", "1.5")


def test_pointers_and_padding(module_dbg, diff):
    assert int(diff["config.next"]["old"], 16) == 0
    assert int(diff["config.next"]["new"], 16) == module_dbg.address("pool[3]")
    [padding] = diff.at(module_dbg.address("padded") + 2)
    assert padding["type"] is None and "55" in padding["new_hex"]
    assert padding["path"] not in ("padded.tag", "padded.count")


def test_arrays_are_summed_up(diff):
    assert (diff.arrays["ramp"]["elements"], diff.arrays["ramp"]["changed"]) == (64, 10)
    assert (diff.arrays["cube"]["elements"], diff.arrays["cube"]["changed"]) == (24, 1)


def test_text(module_dbg, diff):
    text = module_dbg.run("memdiff pre -A")
    for expected in ('"al" -> "alexandr"', "IDLE -> RUNNING", "NULL -> &pool[3]", "on_event",
                     "false -> true", "1.5", str(0x3fc00000), "padding", "values.c:"):
        assert expected in text
    assert text.index("own") < text.index("outer") < text.index("config"), "locals come first"
    assert "[10..19]" in module_dbg.run("memdiff pre -- ramp")
    assert "written" not in text and "\033" not in text


def test_each_path_is_a_what(module_dbg, diff):
    for path in [*GLOBALS, *FLOATS, *OTHERS, "own"]:
        assert module_dbg.diff(f"pre -- {path}").paths == [path]


@pytest.mark.one_debugger
@pytest.mark.parametrize("cc, debug", [
    ("gcc", "-gdwarf-4"),
    ("gcc", "-g -O2"),
    ("gcc", "-g -gsplit-dwarf"),
    ("gcc", "-g -gz -no-pie"),
    ("clang-19", "-gdwarf-4 -O2"),
    ("clang-19", "-g -gsplit-dwarf"),
])
def test_other_builds(dbg, cc, debug):
    check_names(run_values(dbg, build("values.c", cc=cc, debug=debug)))


@pytest.mark.one_debugger
def test_paths_evaluate_to_their_addresses(dbg):
    # LLDB misreads some of gcc's layouts, so it is a witness only for clang's.
    diff = run_values(dbg, build("values.c", cc="clang-19"))
    check_names(diff)
    for change in diff.of_class("global"):
        if change["type"] and "bit_size" not in change and "::" not in change["path"]:
            assert dbg.address(change["path"]) == int(change["address"], 16), change


@pytest.mark.one_debugger
def test_a_separate_debug_file(dbg, tmp_path):
    built = build("values.c")
    shutil.copy(built, tmp_path / "values")
    for words in ("--only-keep-debug values values.debug",
                  "--strip-all --add-gnu-debuglink=values.debug values"):
        subprocess.run(["objcopy", *words.split()], cwd=tmp_path, check=True)
    check_names(run_values(dbg, Program(tmp_path / "values", built.sources)))


@pytest.mark.one_debugger
def test_symbols_alone(dbg):
    dbg.launch(build("values.c", debug=""), "change_globals")
    dbg.save("pre")
    dbg.finish()
    changes = {c["path"]: c for c in dbg.diff("pre").of_class("global")}
    assert {change["type"] for change in changes.values()} == {None}
    cube = [c for path, c in changes.items() if path and path.startswith("cube")]
    assert [(c["path"], c["new_hex"][:2]) for c in cube] == [("cube+92", "7b")]
    assert dbg.diff("pre -- cube").paths == ["cube+92"]


@pytest.mark.one_version
@pytest.mark.parametrize("cc", ["g++", "clang++-19"])
def test_cxx(dbg, cc):
    diff = run_values(dbg, build("classes.cpp", cc=cc))
    found = diff.values("global")
    assert found.pop("game::phase")[1].endswith("Playing")
    assert found == {
        "game::player.id": ("1", "2"),
        "game::player.health": ("100", "90"),
        "game::player.score": ("0", "5"),
        "game::Player::population": ("0", "1"),
        "game::diamond.id": ("1", "3"),
        "game::diamond.right": ("0", "4"),
        "game::moves.items[2]": ("0", "8"),
        "game::stats::counter": ("0", "7"),
        "game::tick::ticks": ("0", "1"),
    }
    for path in found:
        assert dbg.diff(f"pre -- {path}").paths == [path]
