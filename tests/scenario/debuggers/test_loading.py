"""One file loads in every LLDB, however LLDB is run."""

import re
import shutil
import subprocess

import pytest

from harness import PLUGIN, Diff, build
from harness.debugger import TIMEOUT
from harness.editor import Editor

pytestmark = pytest.mark.only("lldb")


def first_step(*between):
    """Commands that write the diff of ticker.c's first step to diff.json."""
    program = build("ticker.c")
    return [f"target create {program}", "b {}:{}".format(*program.mark("BEFORE")),
            "b {}:{}".format(*program.mark("AFTER")), "run", "memsnap save pre total", *between,
            "continue", "memdiff pre --json -o diff.json"]


def assert_first_step(folder):
    assert Diff.parse((folder / "diff.json").read_text()).values() == {"total": ("0", "1")}


def test_the_file_exports_only_its_entry_point_and_needs_no_lldb():
    exported = subprocess.check_output(["nm", "-DC", "--defined-only", "-j", PLUGIN], text=True)
    assert exported.splitlines() == ["lldb::PluginInitialize(lldb::SBDebugger)"]
    needed = subprocess.check_output(["ldd", PLUGIN], text=True)
    assert not re.search("lldb|LLVM|python|readline", needed)
    # Binding is lazy, so any other unresolved symbol would end the debugger when first called.
    report = subprocess.check_output(["ldd", "-r", PLUGIN], text=True)
    assert not re.findall(r"undefined symbol: (?!_ZNK?4lldb)\w+", report)


def test_stripped_from_lldbinit_twice_and_without_python(driver, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "libmemsnap.so", PLUGIN], check=True)
    (tmp_path / ".lldbinit").write_text("plugin load ~/libmemsnap.so\n")
    (tmp_path / "lldb.py").write_text("raise ImportError('Python is broken')\n")
    commands = first_step("plugin load ~/libmemsnap.so", "mem read -fd -c1 &total",
                          "me read -fd -c1 &total")
    commands += ["memdiff pre --exit-code", "memsnap save after_failure"]
    done = driver.batch(tmp_path, commands, env={"PYTHONPATH": tmp_path})
    assert_first_step(tmp_path)
    assert len(re.findall(r"^0x[0-9a-f]+: 0$", done.stdout, re.M)) == 2
    assert done.returncode == 1 and "after_failure" not in done.stdout


@pytest.mark.one_debugger
def test_a_second_copy_does_not_lose_snapshots(dbg, tmp_path):
    dbg.launch(build("ticker.c"), "BEFORE")
    dbg.save("pre total")
    dbg.attempt(f"plugin load {shutil.copy(PLUGIN, tmp_path)}")
    dbg.run_to("AFTER")
    assert dbg.diff("pre").values() == {"total": ("0", "1")}


def test_help_has_examples_for_every_command(dbg, driver):
    assert str(driver.version) in dbg.run("memsnap version")
    commands = re.findall(r"^ +([a-z-]+) +-- ", dbg.run("help memsnap"), re.M)
    assert {"save", "list", "show", "delete", "set", "version"} <= set(commands)
    for command in ["memdiff", *(f"memsnap {name}" for name in commands)]:
        assert command in dbg.run(f"help {command}").partition("Examples:")[2], command
    manual = dbg.run("help memdiff")
    for option in "--raw --json --csv -o -c -A --show --ignore --update --exit-code".split():
        assert option in manual


SCRIPT = """
import os, sys, lldb
debugger = lldb.SBDebugger.Create()
debugger.SetAsync(False)

def attempt(command):
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, result)
    return result

for command in sys.argv[1:]:
    result = attempt(command)
    assert result.Succeeded(), (command, result.GetError())
{}
lldb.SBDebugger.Destroy(debugger)
"""


def run_script(driver, folder, commands, then=""):
    script = SCRIPT.format(then)
    return subprocess.check_output(
        ["/usr/bin/python3", "-c", script, f"plugin load {PLUGIN}", *commands], cwd=folder,
        env=driver.environment(folder), text=True, timeout=TIMEOUT)


def test_import_lldb(driver, tmp_path):
    run_script(driver, tmp_path, first_step())
    assert_first_step(tmp_path)


def test_a_resumed_process_that_lldb_still_calls_stopped(driver, tmp_path):
    """LLDB changes the state when it takes the event from its queue, which a script never does."""
    program = build("gigabyte.c", flags="-O2")
    commands = [f"target create {program}", "b {}:{}".format(*program.mark("FILLED")), "run 1"]
    output = run_script(driver, tmp_path, commands, then="""
debugger.SetAsync(True)
assert attempt("continue").Succeeded()
print(attempt("memsnap save pre").GetError(), flush=True)
os.kill(debugger.GetSelectedTarget().GetProcess().GetProcessID(), 9)
os._exit(0)  # LLDB 16 would wait 20 s for those events to be taken
""")
    assert "the process is running" in output


def test_an_editor(driver, tmp_path):
    with Editor(driver, tmp_path) as editor:
        thread = editor.launch(build("ticker.c"), "BEFORE", "AFTER")
        editor.type("memsnap save pre total")
        editor.request("continue", threadId=thread)
        editor.receive("event", "stopped")
        answer = editor.type("memdiff pre")
    assert answer.count("0 -> 1") == 1 and "\033" not in answer
    assert "0 -> 1" not in str(editor.received), "it was printed twice"
