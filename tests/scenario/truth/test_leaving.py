"""However the debugger lets go of a program, nothing of memsnap's that is left may kill it."""

import pytest

from harness import build
from harness.drivers.gdb import SCRIPT
from harness.editor import Editor
from harness.paths import PLUGIN
from harness.terminal import Terminal

WARNING = "watchpoints armed"


def answers():
    return build("truth/answers.c")


def assert_alive(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "alive\n", f"it ended with {process.wait()}"


def watch_everything(dbg, process):
    dbg.attach(answers(), process.pid)
    dbg.run_to("COUNT")
    dbg.run("memsnap blame counter")
    dbg.run("memsnap trace count counter")
    dbg.run_to("COUNT")


def test_each_command_that_detaches(dbg, driver):
    with answers().running() as process:
        watch_everything(dbg, process)
        dbg.run("detach")
        assert_alive(process)
        assert "1 change by 1 writer, until" in dbg.run("memsnap blame")
        others = ["target delete", "target delete --all", "process launch --stop-at-entry"]
        for command in others if driver.family == "lldb" else ():
            watch_everything(dbg, process)
            dbg.run(command)
            assert_alive(process)
        watch_everything(dbg, process)
        assert dbg.close() == 0
        assert_alive(process)


def test_the_end_of_a_batch(driver, tmp_path):
    is_lldb = driver.family == "lldb"
    with answers().running() as process:
        output = driver.batch(tmp_path, [f"plugin load {PLUGIN}" if is_lldb else f"source {SCRIPT}",
                                         f"attach {process.pid}", "memsnap blame counter"]).stdout
        assert "Watching counter" in output
        has_no_hook = is_lldb and driver.version < 19
        assert (WARNING in output) == has_no_hook
        if not has_no_hook:
            assert_alive(process)


@pytest.mark.only("lldb")
@pytest.mark.one_version
def test_an_editor_is_warned_only_of_a_program_that_it_attached_to(driver, tmp_path):
    with answers().running() as process, Editor(driver, tmp_path) as editor:
        editor.request("initialize", adapterID="lldb", pathFormat="path")
        editor.send("attach", pid=process.pid, stopOnEntry=True,
                    initCommands=[f"plugin load {PLUGIN}"])
        editor.receive("event", "initialized")
        editor.request("configurationDone")
        editor.receive("event", "stopped")
        assert WARNING in editor.type("memsnap blame counter")
    with Editor(driver, tmp_path) as editor:
        editor.launch(build("truth/accented.c"), "START")
        output = editor.type("memsnap blame größe")
        assert "Watching" in output and WARNING not in output


@pytest.mark.only("lldb")
@pytest.mark.one_version
def test_detaching_while_it_runs(driver, tmp_path):
    with answers().running() as process, Terminal(driver, tmp_path, answers()) as terminal:
        terminal.run(f"attach {process.pid}")
        terminal.run("memsnap blame lines")
        terminal.type("continue", "resuming")
        assert_alive(process)
        terminal.type("detach", "detached")
        assert_alive(process)
