"""LLDB on a terminal: colour, progress, Ctrl-C, and a process that is running."""

import os
import re
import signal

import pytest

from harness import build
from harness.terminal import Terminal

pytestmark = pytest.mark.only("lldb")

COLOUR = re.compile(r"\033\[[0-9;]*m")


@pytest.fixture(scope="module")
def terminal(driver, tmp_path_factory):
    program = build("gigabyte.c", flags="-O2")
    with Terminal(driver, tmp_path_factory.mktemp("terminal"), program) as terminal:
        terminal.launch("FILLED", args="256")
        terminal.run("memsnap save pre phase")
        terminal.run_to("SCATTERED")
        yield terminal
        terminal.run("process kill")


def line_of_change(terminal):
    """The line that shows `phase` going from 0 to 1, with any escapes."""
    lines = terminal.run("memdiff pre").splitlines()
    [line] = [line for line in lines if "0 -> 1" in COLOUR.sub("", line)]
    return line


def test_colour_follows_the_setting(terminal):
    assert COLOUR.search(line_of_change(terminal))
    terminal.run("settings set use-color false")
    assert not COLOUR.search(line_of_change(terminal))


def test_long_work_shows_progress_and_ends_on_ctrl_c(terminal):
    terminal.run("memsnap set reader debugger")
    terminal.type("memsnap save pre data@size", r"\d+%")
    terminal.ctrl_c()
    terminal.expect("(?i)interrupted")
    assert line_of_change(terminal), "the earlier snapshot was lost"


def test_a_running_process_is_refused(terminal):
    pid = int(re.search(r"Process (\d+) resuming", terminal.run("continue"))[1])
    for command in "memsnap save pre", "memdiff pre":
        assert re.search("error: .*running", COLOUR.sub("", terminal.run(command)))
    # `process interrupt` fails until LLDB's event thread has seen the process resume.
    os.kill(pid, signal.SIGSTOP)
    terminal.expect("stop reason")
    assert "0 -> " in COLOUR.sub("", terminal.run("memdiff pre"))
