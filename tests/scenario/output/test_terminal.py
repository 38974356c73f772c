"""LLDB on a terminal: colour, progress, Ctrl-C, and a process that is running."""

import re
import sys

import pexpect
import pytest

from harness import PLUGIN, build
from harness.debugger import TIMEOUT

pytestmark = pytest.mark.only("lldb")

COLOUR = re.compile(r"\033\[[0-9;]*m")


class Terminal:
    def __init__(self, driver, folder):
        self.lldb = pexpect.spawn(
            str(driver.tool()), ["--no-lldbinit"], cwd=folder, timeout=TIMEOUT, encoding="utf-8",
            env=driver.environment(folder, {"TERM": "xterm"}), dimensions=(50, 200))
        self.lldb.logfile_read = sys.stdout
        self.lldb.delaybeforesend = None
        self.lldb.expect_exact("(lldb) ")

    def type(self, command, until):
        """What appears between the command and a pattern that is not in the command."""
        self.lldb.sendline(command)
        self.lldb.expect(until)
        return self.lldb.before + self.lldb.after

    def run(self, command):
        self.lldb.sendline(command)
        return self.type("no_such_command", "is not a valid command")


@pytest.fixture(scope="module")
def terminal(driver, tmp_path_factory):
    terminal = Terminal(driver, tmp_path_factory.mktemp("terminal"))
    program = build("gigabyte.c", flags="-O2")
    for command in (f"plugin load {PLUGIN}", f"target create {program}",
                    "b {}:{}".format(*program.mark("FILLED")),
                    "b {}:{}".format(*program.mark("SCATTERED"))):
        terminal.run(command)
    terminal.type("process launch --no-stdio -- 256", "stop reason")
    terminal.run("memsnap save pre phase")
    terminal.type("continue", "stop reason")
    yield terminal
    terminal.run("process kill")
    terminal.lldb.close(force=True)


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
    terminal.lldb.sendintr()
    terminal.lldb.expect("(?i)interrupted")
    assert line_of_change(terminal), "the earlier snapshot was lost"


def test_a_running_process_is_refused(terminal):
    terminal.type("continue", "resuming")
    for command in "memsnap save pre", "memdiff pre":
        assert re.search("error: .*running", COLOUR.sub("", terminal.run(command)))
    terminal.type("process interrupt", "stop reason")
    assert "0 -> " in COLOUR.sub("", terminal.run("memdiff pre"))
