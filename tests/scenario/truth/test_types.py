"""Names and values that depend on reading a type rightly. Expected values are the sources'."""

import shutil
import subprocess
from fractions import Fraction

import pytest

from harness import Diff, build
from harness.paths import BUILD

pytestmark = pytest.mark.one_version


def run_between_marks(dbg, program):
    dbg.launch(program, "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    return dbg.diff("pre")


def assert_named(dbg, diff, expected):
    """Each path has its values, and as a WHAT selects just that change."""
    values = diff.values()
    assert {path: values.get(path) for path in expected} == expected, diff
    for path in expected:
        selected = dbg.diff(f"pre -- '{path}'").changes
        assert [change["address"] for change in selected] == [diff[path]["address"]], path


def diff_of_files(dbg):
    """The same diff from snapshot files, which must hold all that the debug info said."""
    dbg.save("post")
    for name in ("pre", "post"):
        dbg.run(f"memsnap export {name} -o {name}.msnap")
    done = subprocess.run([BUILD / "memsnap", "diff", "pre.msnap", "post.msnap", "--json"],
                          cwd=dbg.folder, capture_output=True, text=True)
    return Diff.parse(done.stdout)


def opaque_library(cc="gcc", debug="-g", flags=""):
    return build("truth/opaque_library.c", cc=cc, debug=debug, name="libopaque.so",
                 flags=f"-shared -fPIC {flags}")


def opaque_user(cc, *flags):
    return build("truth/opaque_user.c", "truth/opaque_namesake.c", cc=cc,
                 flags=["-fno-pie", "-no-pie", *flags])


@pytest.mark.parametrize("cc, library_debug, flags, named", [
    ("clang-19", "-g", [], {"handle->bias": ("0", "0.5"), "settings.hits[2]": ("0", "7")}),
    ("clang-19", "-g0", [], {}),
    # Both units could have made the pointer. Without -O, Clang does not say what a unit calls.
    ("clang-19", "-g0", ["-DPASSES_POINTERS", "-O2"], {}),
    ("clang-19", "-g", ["-DPASSES_POINTERS"], {"settings.hits[2]": ("0", "7")}),
    ("gcc", "-g", ["-DPASSES_POINTERS"],
     {"handle->bias": ("0", "0.5"), "settings.hits[2]": ("0", "7")}),
])
def test_an_opaque_struct_is_not_its_namesake(dbg, cc, library_debug, flags, named):
    diff = run_between_marks(dbg, opaque_user(cc, opaque_library(cc, library_debug), *flags))
    expected = {"counter->uses": ("0", "1"), **named}
    assert_named(dbg, diff, expected)
    for each in (diff, diff_of_files(dbg)):
        assert {path: values for path, values in each.values("heap", "global").items()
                if "->" in path or "hits" in path} == expected


def test_a_library_that_is_rebuilt_between_runs_gives_its_new_layout(dbg):
    library = dbg.folder / "libopaque.so"
    first = opaque_library(flags="-Wl,-soname,libopaque.so")
    shutil.copy(first, library)
    program = opaque_user("gcc", first)
    env = {"LD_LIBRARY_PATH": str(dbg.folder)}
    dbg.launch(program, "BEFORE", env=env)
    for member in ("bias", "offset"):
        dbg.save("pre")
        dbg.run_to("AFTER")
        assert dbg.diff("pre").values("heap")[f"handle->{member}"] == ("0", "0.5")
        if member == "bias":
            dbg.kill()
            library.unlink()
            shutil.copy(opaque_library(flags="-Wl,-soname,libopaque.so -Dbias=offset"), library)
            dbg.restart("BEFORE", env=env)


ENGINE = {"car.engine.rpm": ("0", "1"), "car.gauges[1].high": ("0", "2"),
          "car.name": ("old", "Old"), "car.spare->heat": ("0", "1.5"), "turbo.rpm": ("0", "3"),
          "turbo.boost": ("0", "4"), "gauge.low": ("0", "5"), "local.rpm": ("0", "6"),
          'scores["key"]': ("1", "2")}


@pytest.mark.parametrize("cc, flags", [("clang++-19", []),
                                       ("g++", ["-flto"]),
                                       ("g++", ["-fdebug-types-section", "-gdwarf-4"])])
def test_classes_that_only_a_library_describes(dbg, cc, flags):
    library = build("truth/engine_library.cpp", cc=cc, flags=["-shared", "-fPIC", *flags],
                    name="libengine.so")
    diff = run_between_marks(dbg, build("truth/engine_user.cpp", cc=cc, flags=[library, *flags]))
    assert_named(dbg, diff, ENGINE)
    story = "a string that is too long to fit inside"
    assert dbg.diff("pre -- story").values() == {"story": (story, story.capitalize())}
    assert ENGINE.items() <= diff_of_files(dbg).values().items()


def test_a_string_that_clang_only_declares(dbg):
    main = build("truth/declared_string_main.cpp", debug="-g0", flags="-c", name="main.o")
    diff = run_between_marks(dbg, build("truth/declared_string.cpp", cc="clang++-19", flags=[main]))
    assert sorted(diff.values("heap").values()) == [("body", "Body"), ("title", "Title")]


ODD = {"colours[2].g": ("0", "7"), "gradient.stops[2].g": ("0", "8"), "extended": ("1", "1000"),
       "bits.narrow": ("0", "9"), "bits.small": ("0", "-3"), "levels[6]": ("7", "8")}
HEADER = {"header.version": ("0", "4"), "header.length": ("0", "20"),
          "header.kind": ("PLAIN", "SIGNED"), "header.ports[1]": ("0", "443")}


def test_odd_types_from_gcc(dbg):
    diff = run_between_marks(dbg, build("truth/odd_types.c", flags="-latomic"))
    assert_named(dbg, diff, {**ODD, **HEADER, "wave[1]": ("0", "4"), "rows[3][2]": ("0", "7.5")})
    assert abs(Fraction(diff["quad"]["new"]) - 1 - Fraction(1, 2**100)) < Fraction(1, 2**113)
    assert diff.values()["bits.wide+2"] == ("00", "01")
    # The byte that `fragment` shares with `flags` goes by neither name.
    assert {path for path in diff.values() if path.startswith("header")} == {*HEADER, "header+12"}
    assert HEADER.items() <= diff_of_files(dbg).values().items()


@pytest.mark.parametrize("cc, seven", [("clang-19", ("0", "-1")), ("clang-14", ("00", "7f"))])
def test_odd_types_from_clang(dbg, cc, seven):
    diff = run_between_marks(dbg, build("truth/odd_types.c", cc=cc, flags="-O3"))
    assert_named(dbg, diff, {**ODD, "seven": seven})
    # Clang says neither what a complex number is made of, nor how long a row is.
    assert diff.values()["wave+30"] == ("0000", "0140")
    assert not [path for path in diff.values() if path.startswith("rows")]


def test_fortrans_wide_reals(dbg):
    diff = run_between_marks(dbg, build("truth/wide_reals.f90", cc="gfortran"))
    expected = {"reals::quad": ("1", "1000"), "reals::extended": ("1", "1000"),
                "reals::wave%re": ("1", "3"), "reals::wave%im": ("2", "4")}
    assert_named(dbg, diff, expected)
    assert dbg.diff("pre -- reals::wave[0]").values() == {"reals::wave[0]": ("1", "3")}
    assert float(diff.arrays["reals::quads"]["max_abs"]) == 999999
    assert expected.items() <= dbg.diff("pre --atol 1e-9").values().items()
    beyond = set(dbg.diff("pre --atol 10").paths) & set(expected)
    assert beyond == {"reals::quad", "reals::extended"}


def test_neighbouring_enums_keep_their_own_names(dbg):
    diff = run_between_marks(dbg, build("truth/neighbouring_enums.rs", cc="/usr/bin/rustc"))
    paths = [path.partition("LIMITS")[2] for path in diff.values() if "LIMITS" in path]
    assert paths == [".low", ".high"]


@pytest.mark.parametrize("cc", ["g++", "clang++-19"])
def test_paths_past_bases(dbg, cc):
    diff = run_between_marks(dbg, build("truth/derived_paths.cpp", cc=cc, flags="-std=c++20"))
    assert_named(dbg, diff, {
        "with_base.target->x": ("0", "1"), "with_member.target->y": ("0", "2"),
        "all.stack[1]": ("0", "3"), "all.index[7]": ("0", "4"), "all.owner->y": ("0", "5"),
        "all.maybe.value()->x": ("0", "6"),
        "all.columns.std::vector<int, std::allocator<int> >[2]": ("0", "7")})
    assert diff["padded+7"]["padding"] and "padded.value()" not in diff
    assert diff["late"]["new"] == "{Base::id = 1, id = 2}"
    assert [(e["path"], e["old"], e["new"]) for e in diff["flags"]["elements"]] == \
        [("flags[0].last", "0", "1")]
    text = dbg.run("memdiff pre -A")
    assert "still nullopt; only its storage changed" in text and "nullopt -> nullopt" not in text
    assert "[0] {whole = 0, real = 0} -> {whole = 9, real = " in text


@pytest.mark.parametrize("cc", ["g++", "clang++-19"])
def test_different_things_of_one_name(dbg, cc):
    diff = run_between_marks(dbg, build("truth/namesakes.cpp", "truth/namesakes_other.cpp", cc=cc))
    new = {"mine.head->high": "1", "nodes[1].high": "2", "theirs.head->y": "1.5",
           "points[1].y": "2.5", "twice.Left::id": "3", "twice.Right::id": "4", "diamond->id": "5",
           "limit<long>": "6", "limit<short>": "7", "lanes[3]": "8", "tick::calls": "1",
           "tick::calls#2": "2"}
    expected = {path: ("0", value) for path, value in new.items()}
    assert_named(dbg, diff, expected)
    assert expected.items() <= diff_of_files(dbg).values().items()
