"""Debug info that is not in the program: from the debugger if it has it, and else a note why."""

import re
import shutil
import subprocess

import pytest

from harness import build

NAMED = {"config.load": ("0", "1.5"), "local[2]": ("0", "7")}


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True,
                          **options).stdout


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def ship(folder, name, debug_file=None, link=False, flags=""):
    """A stripped build of its own, and its debug file. `debug_file` may hold {id} or {a}/{b}."""
    whole = build("truth/shipped.c", flags=f"-rdynamic -Wl,--defsym={name}=0 {flags}")
    digits = "" if "none" in flags else build_id(whole)
    debug = folder / (debug_file or f"elsewhere/{name}.dbg").format(
        id=digits, a=digits[:2], b=digits[2:])
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", whole, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, whole, folder / name)
    return folder / name, debug


def changes(dbg, program=None):
    if program:
        dbg.launch(program, "before")
    dbg.save("pre")
    dbg.run_to("after")
    diff = dbg.diff("pre")
    dbg.kill()
    return diff


def named(diff):
    return {path: values for path, values in diff.values().items() if path in NAMED}


def assert_named(diff):
    assert named(diff) == NAMED and not diff.warnings


def test_debug_files_that_only_the_debugger_knows_of(dbg):
    is_gdb = dbg.driver.family == "gdb"
    dbg.run(f"set debug-file-directory {dbg.folder}/store" if is_gdb else
            f"settings set target.debug-file-search-paths {dbg.folder}/store")
    assert_named(changes(dbg, ship(dbg.folder, "searched", "store/.build-id/{a}/{b}.debug")[0]))

    # Given only after memsnap has read the program without it.
    program, debug = ship(dbg.folder, "late", link=True)
    dbg.launch(program, "before")
    dbg.save("blind")
    dbg.run_to("after")
    assert "late.dbg, was not found" in dbg.diff("blind").warnings["note"]
    base = dbg.maps().split("-")[0]
    dbg.run(f"add-symbol-file {debug} -o 0x{base}" if is_gdb else f"target symbols add {debug}")
    diff = dbg.diff("blind")
    assert diff.values()["config.load"] == NAMED["config.load"] and not diff.warnings


@pytest.mark.only("gdb")
def test_other_ways_to_give_gdb_a_debug_file(start_debugger, tmp_path):
    served = tmp_path / "served"
    dbg = start_debugger(env={"DEBUGINFOD_URLS": f"file://{served}",
                              "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")})
    dbg.run("set debuginfod enabled on")
    assert_named(changes(dbg, ship(tmp_path, "fetched", "served/buildid/{id}/debuginfo")[0]))

    for name, flags in ("with_id", ""), ("without_id", "-Wl,--build-id=none"):
        program, debug = ship(dbg.folder, name, flags=f"-no-pie {flags}")
        dbg.launch(program, "before")
        dbg.run(f"symbol-file {debug}")
        assert_named(changes(dbg))

    program, _ = ship(dbg.folder, "mistaken", flags="-no-pie")
    dbg.launch(program, "before")
    dbg.run(f"symbol-file {dbg.folder}/elsewhere/with_id.dbg")
    diff = changes(dbg)
    assert not named(diff) and "with_id.dbg' is the debug file of another" in diff.warnings["note"]


@pytest.mark.one_debugger
def test_debug_info_in_other_forms(dbg):
    run("objcopy", "--compress-debug-sections=zstd", build("truth/shipped.c"), dbg.folder / "zstd")
    assert "ZSTD" in run("readelf", "-t", dbg.folder / "zstd")
    assert_named(changes(dbg, dbg.folder / "zstd"))

    program, debug = ship(dbg.folder, "stale", "stale.dbg", link=True, flags="-Wl,--build-id=none")
    shutil.copy(build("truth/shipped.c", flags="-O1"), debug)
    diff = changes(dbg, program)
    assert not named(diff) and "stale.dbg' is the debug file of another" in diff.warnings["note"]

    source = build("truth/shipped.c").sources[0]
    for name in "lost", "packed":
        run("gcc", "-gdwarf-4", "-gsplit-dwarf", source, "-o", name, cwd=dbg.folder)
    run("dwp", "-e", "packed", cwd=dbg.folder)
    for piece in dbg.folder.glob("*.dwo"):
        piece.unlink()
    assert "shipped.dwo', which is missing" in changes(dbg, dbg.folder / "lost").warnings["note"]
    diff = changes(dbg, dbg.folder / "packed")
    if tuple(map(int, run("pkgconf", "--modversion", "libdw").split("."))) >= (0, 191):
        assert_named(diff)
    else:
        assert "packed.dwp', and libdw reads those only from" in diff.warnings["note"]
