"""A debugger on a terminal, where it does not wait for the program and Ctrl-C works."""

import contextlib
import fcntl
import itertools
import re
import signal
import sys
import time
from pathlib import Path

import pexpect

from .clock import cpu_seconds
from .debugger import TIMEOUT
from .drivers.gdb import SCRIPT
from .paths import PLUGIN

TIOCSIG = 0x40045436  # signals a terminal's foreground processes


class Terminal:
    """Starts with memsnap and the program loaded. The dialogue is printed."""

    def __init__(self, driver, folder, program, term="xterm", size=(1000, 200)):
        self.is_lldb = driver.family == "lldb"
        self.program = program
        command = [driver.tool(), "-x"] if self.is_lldb else [driver.program, "-nx", "-q"]
        self.child = pexpect.spawn(
            str(command[0]), [*command[1:], str(program)], cwd=folder, timeout=TIMEOUT,
            encoding="utf-8", env=driver.environment(folder, {"TERM": term}),
            dimensions=size)
        self.child.logfile_read = sys.stdout
        self.child.delaybeforesend = None
        self.markers = (f"harness_{number}" for number in itertools.count())
        self.child.expect(r"\((lldb|gdb)\) ")
        self.run(f"plugin load {PLUGIN}" if self.is_lldb else f"source {SCRIPT}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    def expect(self, pattern):
        """What appears up to the end of the pattern."""
        self.child.expect(pattern)
        return self.child.before + self.child.after

    def type(self, command, until):
        """What appears up to a pattern that is not in the command."""
        self.child.sendline(command)
        return self.expect(until)

    def run(self, *commands):
        """What appears until the debugger has finished them, and all that was typed before."""
        # The prompt proves nothing, since LLDB redraws it. The error for an unknown command does.
        # One write, or the terminal might echo that command in the middle of the output.
        marker = next(self.markers)
        return self.type("\n".join([*commands, marker]), f"{marker}['\"]")

    def break_at(self, mark):
        self.run("tbreak {}:{}".format(*self.program.mark(mark)))

    def launch(self, mark, args=""):
        """The program gets no terminal: LLDB would pass it what is typed just after a stop."""
        self.break_at(mark)
        self._await_stop(f"process launch --no-stdio -- {args}" if self.is_lldb else f"run {args}")

    def run_to(self, mark):
        self.break_at(mark)
        self._await_stop("continue")

    def _await_stop(self, command):
        self.type(command, "stop reason" if self.is_lldb else r"breakpoint \d+, ")
        self.run()

    def ctrl_c(self):
        """Returns once the debugger has dealt with it, so that it cannot cancel the next line."""
        # Unlike a typed ^C, this has raised the signal by the time it returns.
        fcntl.ioctl(self.child.child_fd, TIOCSIG, signal.SIGINT)
        self._wait_until(self._is_idle)

    def interrupt(self, command, busy=0.05):
        """Ctrl-C after `busy` CPU seconds of a command, or at its end. Returns all its output."""
        # Reading the line takes CPU time too, and Ctrl-C then would only discard the line.
        echo = self.type(command, re.escape(command[-4:]) + r"\s*\n")
        start = cpu_seconds(self.child.pid)
        self._wait_until(lambda: cpu_seconds(self.child.pid) > start + busy or self._is_idle())
        self.ctrl_c()
        return echo + self.run()

    def _wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, "the debugger hung"
            # Takes in its output, so that it is never blocked on a full terminal.
            self.child.expect(pexpect.TIMEOUT, timeout=0.002)

    def _is_idle(self):
        """Whether there was a moment when all its threads slept, with no signal pending."""
        first, second = self._thread_states(), self._thread_states()
        return first == second and all(
            state["State"].startswith("S") and not int(state["SigPnd"] + state["ShdPnd"], 16)
            for state in first)

    def _thread_states(self):
        states = []
        for thread in sorted(Path(f"/proc/{self.child.pid}/task").iterdir()):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                states.append(dict(re.findall(r"^(State|S..Pnd|\w+_switches):\s*(.*)",
                                              (thread / "status").read_text(), re.M)))
        return states
