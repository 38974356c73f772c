"""A module whose file is missing is allowed for wherever modules are searched."""

import shutil
import subprocess

import pytest

from harness import Program, build
from harness.standalone import diff_files, memsnap, trouble

pytestmark = pytest.mark.one_version


def install(folder):
    """The program and its library, which may be moved."""
    built = build("truth/namesake_library.c", name="libwork.so",
                  flags="-shared -fPIC -Wl,-soname,libwork.so,-z,relro")
    program = build("truth/namesake_host.c",
                    flags=f"-Wl,--no-as-needed,-rpath,$ORIGIN {built}")
    shutil.copy(built, folder / "libwork.so")
    shutil.copy(program, folder / "host")
    return Program(folder / "host", program.sources)


@pytest.mark.only("gdb")
def test_cores_whose_files_have_moved(dbg):
    program = install(dbg.folder)
    cores = dbg.folder / "before", dbg.folder / "after"
    dbg.launch(program, "BEFORE")
    dbg.run(f"gcore {cores[0]}")
    dbg.run_to("AFTER")
    dbg.run(f"gcore {cores[1]}")
    dbg.kill()

    moved = program.path.rename(dbg.folder / "moved")
    assert "no file for host" in trouble("diff", *cores, "--region", "tls")
    assert "not covered" in memsnap("diff", *cores, "--region", "tls", status=2).stdout
    for words in ["--", "shifts"], ["--", "::shifts"], ["--ignore", "shifts"]:
        refusal = trouble("diff", *cores, *words)
        assert "no file for host" in refusal and "--exe" in refusal
    assert "libwork.so::jobs" in trouble("diff", *cores, "--", "jobs")
    for words in ["--", "depth"], ["--module", "host"], ["--section", ".own"], ["-t", "own_type"]:
        assert "no file for host: give --exe" in trouble("diff", *cores, *words)
    memsnap("diff", *cores, "--", "libwork.so::shifts", status=0)
    assert diff_files(*cores).values("global") == {"libwork.so::jobs": ("0", "7")}
    assert diff_files(*cores, "--exe", moved, "--region", "tls").values() == {"depth": ("0", "1")}

    moved.rename(program.path)
    (dbg.folder / "libwork.so").unlink()
    assert "no file for libwork.so" in trouble("diff", *cores, "--", "jobs")
    assert diff_files(*cores, "--", "shifts").values() == {"shifts": ("0", "1")}
    assert "is taken from the library libc.so.6" in memsnap(
        "diff", *cores, "--", "_IO_2_1_stdin_", status=0).stdout


def test_a_private_variable_of_a_library_in_place_of_a_stripped_program_s(dbg):
    program = install(dbg.folder)
    subprocess.run(["strip", program.path], check=True)
    dbg.launch(program, "exit")
    note = "'shifts' is taken from the library libwork.so"
    assert note in dbg.save("pre shifts")
    assert note in dbg.run("memdiff pre -- shifts")
    assert note in dbg.run("memsnap resolve shifts")
    assert "taken from" not in dbg.save("named jobs libwork.so::shifts")


def test_relocated_constants_are_not_listed_as_missed(dbg):
    dbg.launch(install(dbg.folder), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.save("post")
    for words in "", "--stat":
        shown = dbg.run(f"memdiff pre post --module libwork.so {words}")
        assert "1 byte changed" in shown and "not compared" not in shown
