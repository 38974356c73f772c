"""Stepping and blame where LLDB does not wait for the program: at its prompt, and in an editor."""

import subprocess

import pytest
from scenario.debuggers.test_loading import Editor
from scenario.output.test_terminal import Terminal

from harness import PLUGIN, build
from harness.debugger import TIMEOUT

pytestmark = pytest.mark.only("lldb")


def writers_program():
    return build("writers.c", flags="-fno-builtin -pthread")


def test_at_the_prompt(driver, tmp_path):
    program = writers_program()
    terminal = Terminal(driver, tmp_path)
    for command in (f"plugin load {PLUGIN}", f"target create {program}",
                    *("b {}:{}".format(*program.mark(mark)) for mark in ("START", "PLAIN"))):
        terminal.run(command)
    terminal.type("process launch --no-stdio", "stop reason")
    terminal.type("memsnap next", r"(?s)step #1.*0.* -> .*1.*stop reason")
    terminal.type("", r"(?s)step #2.*1.* -> .*2.*stop reason")
    assert "step #" not in terminal.type("next", "stop reason")
    terminal.run("memsnap blame counter")
    if driver.version >= 21:  # its status line shows stops in passing
        terminal.run("settings set show-statusline false")
    assert "atchpoint" not in terminal.type("continue", "stop reason")
    terminal.type("memsnap blame", "11 changes by 2 writers")
    terminal.lldb.close(force=True)


@pytest.mark.min_lldb(16)
def test_in_an_editor(driver, tmp_path):
    program = writers_program()
    tool = driver.tool("lldb-dap" if driver.version >= 18 else "lldb-vscode")
    with subprocess.Popen(["timeout", str(TIMEOUT), tool], cwd=tmp_path, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, env=driver.environment(tmp_path)) as adapter:
        editor = Editor(adapter)

        def await_output(text):
            while text not in editor.receive("event", "output")["output"]:
                pass

        editor.request("initialize", adapterID="lldb", linesStartAt1=True, pathFormat="path")
        editor.send("launch", program=str(program), initCommands=[f"plugin load {PLUGIN}"])
        editor.receive("event", "initialized")
        editor.request("setBreakpoints", source={"path": str(program.sources[0])},
                       breakpoints=[{"line": program.mark("START")[1]}])
        editor.request("configurationDone")
        thread = editor.receive("event", "stopped")["threadId"]
        editor.type("memsnap next")
        editor.receive("event", "stopped")
        await_output("0 -> 1")
        editor.type("memsnap auto on")
        editor.request("next", threadId=thread)
        editor.receive("event", "stopped")
        await_output("1 -> 2")
        editor.request("disconnect", terminateDebuggee=True)
