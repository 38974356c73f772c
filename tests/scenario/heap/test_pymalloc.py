"""CPython's pools: Debian's interpreter with no symbols, and its debug build with its hooks."""

from pathlib import Path

import pytest

from harness import ROOT, Program, build
from harness.python import stripped_python
from harness.standalone import diff_files
from harness.workload import assert_agrees, check, record

SCRIPT = ROOT / "tests/programs/python_blocks.py"


def library():
    return build("python_blocks.c", flags="-shared -fPIC")


def blocks(dbg, name, has_hooks):
    """The hooks record the size that was asked for."""
    lines = (dbg.folder / name).read_text().splitlines()
    return {(int(a), int(size)) for a, size, _ in map(str.split, lines)} if has_hooks \
        else record(dbg, name)


@pytest.mark.one_version
@pytest.mark.parametrize("has_hooks", [False, True], ids=["stripped", "debug"])
def test_blocks_agree_with_the_program_and_the_interpreter(dbg, has_hooks):
    python = Path("/usr/bin/python3.11-dbg") if has_hooks else stripped_python(dbg.folder)
    dbg.launch(Program(python, library().sources), "START", args=["-S", SCRIPT, library()],
               env={"PYTHONHOME": "/usr"})
    for name, stop in ("start", "BEFORE"), ("before", "AFTER"):
        dbg.save(name)
        dbg.run_to(stop)
    before, after = blocks(dbg, "before", has_hooks), blocks(dbg, "after", has_hooks)
    assert_agrees(dbg.diff("start before"), set(), before)
    dbg.save("after")
    dbg.run("memsnap export before after -o both.msnap")
    diff = diff_files("both.msnap", "-A", cwd=dbg.folder)
    assert_agrees(diff, before, after)
    assert diff.values()["account->balance"] == ("0", "250")

    dbg.run_to("COUNTED")
    for _ in range(2):
        dbg.save("pre")
        dbg.run_to("COUNTED")
        diff = dbg.diff("pre")
        old, new = map(int, diff.values()["interpreters_count"])
        tally = diff.document["blocks"]
        assert abs(new - old) > 5000 and tally["allocated"] - tally["freed"] == new - old
        assert set(diff.warnings) <= {"capture"}, "wherever the other thread has stopped"

    dbg.run_to("SOUND")
    dbg.save("sound")
    dbg.run("memsnap verify")
    dbg.run_to("DAMAGED")
    diff = dbg.diff("sound")
    code = "heap-header-overwritten" if has_hooks else "write-after-free"
    assert hex(dbg.evaluate("name" if has_hooks else "stale")) in diff.warnings[code]
    assert not dbg.attempt("memsnap verify").ok


@pytest.mark.one_debugger
def test_arenas_in_blocks_from_malloc(dbg):
    dbg.launch(Program(stripped_python(dbg.folder), library().sources), "START",
               args=["-S", SCRIPT, library(), "nested"], env={"PYTHONHOME": "/usr"})
    dbg.save("start")
    dbg.run_to("BEFORE")
    assert_agrees(dbg.diff("start"), set(), record(dbg, "before"))
    dbg.run("memsnap verify")


@pytest.mark.one_debugger
def test_check(driver, tmp_path):
    stripped = stripped_python(tmp_path)

    def run(function, status, python=stripped):
        return check(driver, tmp_path, function, "env", "PYTHONHOME=/usr", python, "-S", SCRIPT,
                     library(), status=status)

    run("only_allocates", 0, "/usr/bin/python3.11")
    run("reuses", 0)
    assert "112 B" in run("leaks", 1)
    assert "account->balance" in run("writes", 1)
