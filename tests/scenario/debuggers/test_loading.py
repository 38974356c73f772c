"""One file loads in every LLDB, however LLDB is run."""

import json
import re
import shutil
import subprocess

import pytest

from harness import PLUGIN, Diff, build
from harness.debugger import TIMEOUT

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
import sys, lldb
debugger = lldb.SBDebugger.Create()
debugger.SetAsync(False)
for command in sys.argv[1:]:
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, result)
    assert result.Succeeded(), (command, result.GetError())
lldb.SBDebugger.Destroy(debugger)
"""


def test_import_lldb(driver, tmp_path):
    subprocess.run(["/usr/bin/python3", "-c", SCRIPT, f"plugin load {PLUGIN}", *first_step()],
                   cwd=tmp_path, env=driver.environment(tmp_path), check=True, timeout=TIMEOUT)
    assert_first_step(tmp_path)


class Editor:
    """The editor's side of the Debug Adapter Protocol."""

    def __init__(self, adapter):
        self.adapter, self.received, self.sequence = adapter, [], 0

    def send(self, command, **arguments):
        self.sequence += 1
        body = json.dumps({"seq": self.sequence, "type": "request", "command": command,
                           "arguments": arguments}).encode()
        self.adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.adapter.stdin.flush()

    def receive(self, key, value):
        """The body of the first message, not yet taken, that has this field."""
        while not (found := [m for m in self.received if m.get(key) == value]):
            length = int(self.adapter.stdout.readline().split()[1])
            self.received.append(json.loads(self.adapter.stdout.read(2 + length)))
            print(self.received[-1])
        self.received.remove(found[0])
        return found[0].get("body")

    def request(self, command, **arguments):
        self.send(command, **arguments)
        return self.receive("request_seq", self.sequence)

    def type(self, command):
        return self.request("evaluate", expression=f"`{command}", context="repl")["result"]


def test_an_editor(driver, tmp_path):
    program = build("ticker.c")
    tool = driver.tool("lldb-dap" if driver.version >= 18 else "lldb-vscode")
    with subprocess.Popen(["timeout", str(TIMEOUT), tool], cwd=tmp_path, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, env=driver.environment(tmp_path)) as adapter:
        editor = Editor(adapter)
        editor.request("initialize", adapterID="lldb", linesStartAt1=True, pathFormat="path")
        editor.send("launch", program=str(program), initCommands=[f"plugin load {PLUGIN}"])
        editor.receive("event", "initialized")
        editor.request("setBreakpoints", source={"path": str(program.sources[0])},
                       breakpoints=[{"line": program.mark(m)[1]} for m in ("BEFORE", "AFTER")])
        editor.request("configurationDone")
        thread = editor.receive("event", "stopped")["threadId"]
        editor.type("memsnap save pre total")
        editor.request("continue", threadId=thread)
        editor.receive("event", "stopped")
        answer = editor.type("memdiff pre")
        editor.request("disconnect", terminateDebuggee=True)
    assert answer.count("0 -> 1") == 1 and "\033" not in answer
    assert "0 -> 1" not in str(editor.received), "it was printed twice"
