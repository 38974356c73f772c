"""What must not depend on the program's language, its paths, the locale or how it ends."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import build
from harness.diff import Diff
from harness.paths import PROGRAMS, ROOT
from harness.programs import Program
from harness.standalone import diff_files, launcher_environment, memsnap

pytestmark = pytest.mark.one_version


def blame_record(dbg):
    dbg.run("memsnap blame --json -o blame.json")
    return json.loads((dbg.folder / "blame.json").read_text())


def traced_calls(dbg):
    return Diff.parse_lines((dbg.folder / "calls.json").read_text())


def test_the_program_exits_with_threads_alive(dbg, driver):
    program = build("truth/exits_with_threads.c", flags="-pthread -Wl,-z,now")
    done = memsnap("check", "--debugger", driver.family, "-f", "bump", "--allow", "*count",
                   "--region", "globals", "--", program, status=0,
                   env=launcher_environment(driver, dbg.folder))
    assert "in 1 call" in done.stdout

    dbg.launch(program)
    dbg.run("memsnap trace bump calls --json -o calls.json")
    assert "exited" in dbg.resume()
    assert [call.values() for call in traced_calls(dbg)] == [{"calls": ("0", "1")}]
    dbg.restart("LAST")
    assert "exited" in dbg.resume()


@pytest.mark.parametrize("source, cc", [("two_writers.rs", "/usr/bin/rustc"),
                                        ("two_writers.f90", "gfortran")])
def test_blame_and_trace_in_another_language(dbg, source, cc):
    program = build(f"truth/{source}", cc=cc)
    dbg.launch(program, "START")
    dbg.run("memsnap blame TOTAL")
    dbg.run("memsnap trace second TOTAL --json -o calls.json")
    dbg.run_to("BETWEEN")
    dbg.run_to("END")
    writes = [(write["function"].split("::")[-1], write["line"], write["changes"][0]["new"])
              for write in blame_record(dbg)["writes"]]
    assert writes == [("first", program.mark("FIRST")[1], "1"),
                      ("second", program.mark("SECOND")[1], "2")]
    assert [list(call.values().values()) for call in traced_calls(dbg)] == [[("1", "2")]]


@pytest.mark.only("gdb")
def test_gdb_may_be_set_to_any_language(dbg):
    program = build("truth/two_writers.f90", cc="gfortran")
    dbg.launch(program, "START")
    between, end = dbg.break_at("BETWEEN"), dbg.break_at("END")
    dbg.run("set language modula-2")  # which has no 0x
    dbg.run("memsnap blame TOTAL")
    dbg.run("memsnap trace second TOTAL --json -o calls.json")
    assert f"Breakpoint {between}" in dbg.resume()
    dbg.run("set language ada")
    assert f"Breakpoint {end}" in dbg.resume()
    assert [write["line"] for write in blame_record(dbg)["writes"]] == [
        program.mark("FIRST")[1], program.mark("SECOND")[1]]
    assert len(traced_calls(dbg)) == 1
    assert '"ada"' in dbg.run("show language")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_paths_and_names_in_any_encoding(start_debugger, driver, tmp_path, locale):
    folder = tmp_path / "josé" / os.fsdecode("josé".encode("latin-1"))
    folder.mkdir(parents=True)
    source = shutil.copy(PROGRAMS / "truth/accented.c", folder)
    subprocess.run(["gcc", "-g", source, "-o", folder / "accented"], check=True)
    program = Program(folder / "accented", (folder / "accented.c",))

    dbg = start_debugger(env={"LC_ALL": locale})
    dbg.launch(program, "START")
    dbg.save("pre")
    dbg.run("memsnap blame größe")
    dbg.run("memsnap trace zähle größe --json -o calls.json")
    dbg.run_to("END")
    assert dbg.diff("pre --region globals").values() == {"größe": ("0", "2")}
    assert "größe" in dbg.run("memdiff pre")
    assert "nö" in dbg.error("memdiff nö")
    assert len(traced_calls(dbg)) == 2
    assert [(write["function"], write["line"]) for write in blame_record(dbg)["writes"]] == [
        ("zähle", program.mark("COUNT")[1])] * 2
    dbg.save("post")
    dbg.run("memsnap export pre post -o ça.msnap")
    assert "größe" in diff_files(dbg.folder / "ça.msnap")

    env = {**launcher_environment(driver, tmp_path), "LC_ALL": locale}
    assert "größe" in memsnap("check", "--debugger", driver.family, "-f", "zähle", "--", program,
                              status=1, env=env).stdout


def test_only_one_module_reads_text_from_gdb():
    """Anywhere else, a byte that is not UTF-8 would raise an exception."""
    for module in (ROOT / "plugin/gdb/memsnap_gdb").glob("*.py"):
        for line in module.read_text().splitlines() if module.name != "strings.py" else ():
            if re.search(r"to_string=|\.((file|user|full|print_|solib_)name)\b", line):
                assert "strings.from_" in line, f"{module.name}: {line}"
