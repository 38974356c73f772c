"""The verbs of a scenario. A driver under drivers/ spells them for one debugger."""

import abc
import json
import os
import select
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .diff import Diff
from .programs import Program
from .resolving import check_paths, resolve_command

TIMEOUT = float(os.environ.get("MEMSNAP_TEST_TIMEOUT", 120))


class CommandFailed(AssertionError):
    pass


@dataclass
class Result:
    ok: bool
    output: str
    error: str


class Driver(abc.ABC):
    """One installed debugger."""

    family = ""  # "lldb" or "gdb"
    version = 0
    name = ""  # as --debuggers spells it

    @abc.abstractmethod
    def start(self, folder, plugin=True, env=None, wrapper=(), echo=True):
        """A Debugger at work in `folder`. `env` adds variables; `wrapper` precedes its argv."""


def clean_environment(home, extra=None):
    """Keeps the user's init files and symbol servers out of a test."""
    inherited = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    return {**inherited, "HOME": str(home), "LC_ALL": "C.UTF-8",
            **{name: str(value) for name, value in (extra or {}).items()}}


class Debugger(abc.ABC):
    """A live debugger behind pipes. Its dialogue is printed, so pytest shows it on a failure."""

    def __init__(self, driver, folder, command, env, echo):
        self.driver = driver
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.program = None
        self.echo = echo
        self.process = subprocess.Popen(
            list(map(str, command)), cwd=self.folder, env=env, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        status = self.close()
        assert kind or status >= 0, f"{self.driver.name} was ended by signal {-status}"

    def close(self):
        """Quits, and returns the debugger's exit status."""
        if self.process.returncode is None:
            try:
                self.process.communicate(self._farewell().encode(), timeout=20)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()
        return self.process.returncode

    # Commands

    def attempt(self, command):
        """Runs one of the debugger's commands, or memsnap's, and returns its Result."""
        if self.echo:
            print(f"({self.driver.name}) {command}")
        result = self._execute(command)
        if self.echo:
            shown = (result.output[:6000] + result.error[:2000]).rstrip("\n")
            print(shown.encode(errors="backslashreplace").decode())
        return result

    def run(self, command):
        """The output of a command that must succeed."""
        result = self.attempt(command)
        if not result.ok:
            raise CommandFailed(f"{command}\n{result.error}")
        return result.output

    def error(self, command):
        """The message of a command that must fail."""
        result = self.attempt(command)
        assert not result.ok, f"{command} succeeded:\n{result.output}"
        return result.error

    def save(self, words):
        return self.run(f"memsnap save {words}")

    def diff(self, words="", resolve=True):
        """`memdiff WORDS` as a Diff, whose paths have been resolved on both sides."""
        file = self.folder / "diff.json"
        file.unlink(missing_ok=True)
        self.run(f"memdiff --json -o {file} {words}")
        diff = Diff.parse(file.read_text())
        old, new = (diff.document[side]["name"] for side in ("old", "new"))
        if resolve:
            check_paths(diff, self.resolve, None if "--update" in words else old,
                        None if new == "now" else new)
        return diff

    def resolve(self, *question):
        """The JSON of `memsnap resolve`, or None. It is left out of the printed dialogue."""
        file = self.folder / "resolved.json"
        file.unlink(missing_ok=True)
        self._execute(resolve_command(file, *question))
        return json.loads(file.read_text()) if file.exists() else None

    # The program. WHERE is a `// MARK` in its sources, or else a function.

    def launch(self, program, where="main", args=(), env=None):
        """Starts a Program, or the file at a path, and runs it to WHERE unless that is None."""
        self.load(program)
        self.restart(where, args, env)

    def restart(self, where="main", args=(), env=None):
        """Runs the loaded program from its start, to WHERE or to any other stop."""
        breakpoint = where and self.break_at(where)
        self._start([str(arg) for arg in args], env or {})
        if breakpoint:
            self._arrive(where, breakpoint)

    def run_to(self, where):
        breakpoint = self.break_at(where)
        self.resume()
        self._arrive(where, breakpoint)

    def _arrive(self, where, breakpoint):
        assert self._hits(breakpoint) > 0, f"the program did not reach {where}"
        self.delete_breakpoint(breakpoint)

    def load(self, program, core=None):
        """Makes it the debugger's program, with a core file if one is given."""
        self.program = program if isinstance(program, Program) else Program(Path(program))
        self._load(core)

    def break_at(self, where, commands=(), keep_going=False):
        """Returns the number of a breakpoint that runs `commands`, then stops or keeps going."""
        return self._break(self.program.mark(where) or where, commands, keep_going)

    def address(self, expression):
        return self.evaluate(f"&({expression})")

    def program_output(self):
        """What the launched program has flushed to its standard output and error."""
        return (self.folder / "program.out").read_text()

    def maps(self):
        return Path(f"/proc/{self.pid()}/maps").read_text()

    def peek(self, address, size):
        """Bytes of the live process, read without the debugger's help."""
        with open(f"/proc/{self.pid()}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    # What a driver provides

    @abc.abstractmethod
    def attach(self, program, pid):
        """Loads the program and attaches to its process."""

    @abc.abstractmethod
    def resume(self):
        """Continues to the next stop or the exit. Returns what was printed meanwhile."""

    @abc.abstractmethod
    def next(self):
        """Steps over one line."""

    @abc.abstractmethod
    def finish(self):
        """Runs until the selected frame returns."""

    @abc.abstractmethod
    def kill(self):
        """Ends the program."""

    @abc.abstractmethod
    def randomize(self):
        """Leaves address randomisation on in the programs that it starts."""

    @abc.abstractmethod
    def select_frame(self, number):
        """Frame 0 is the innermost."""

    @abc.abstractmethod
    def delete_breakpoint(self, number):
        """Takes what break_at returned."""

    @abc.abstractmethod
    def evaluate(self, expression):
        """An integer or a pointer, as an int. LLDB maps a page into the program to do this."""

    @abc.abstractmethod
    def write(self, address, data):
        """Stores bytes in the program's memory."""

    @abc.abstractmethod
    def pid(self):
        """The program's process id."""

    @abc.abstractmethod
    def _execute(self, command):
        """Returns a Result, with the status that the debugger gave the command."""

    @abc.abstractmethod
    def _load(self, core):
        """Opens self.program."""

    @abc.abstractmethod
    def _start(self, args, env):
        """Launches it in self.folder, with its output in program.out, and waits for a stop."""

    @abc.abstractmethod
    def _break(self, place, commands, keep_going):
        """`place` is (file, line) or a function, perhaps of a library that is not yet loaded."""

    @abc.abstractmethod
    def _hits(self, breakpoint):
        """How often it has been hit."""

    @abc.abstractmethod
    def _farewell(self):
        """The input that makes the debugger quit."""

    def _exchange(self, lines, sentinel):
        """Sends input, and returns (stdout, stderr) once stderr ends with the sentinel."""
        self.process.stdin.write(lines.encode(errors="surrogateescape"))
        out, err = self.process.stdout, self.process.stderr
        received = {out: bytearray(), err: bytearray()}
        deadline = time.monotonic() + TIMEOUT
        while True:
            done = sentinel.encode() in received[err]
            wait = 0 if done else max(0, deadline - time.monotonic())
            ready = select.select([out, err], [], [], wait)[0]
            if not ready and done:
                return tuple(received[p].decode(errors="surrogateescape") for p in (out, err))
            chunks = {pipe: os.read(pipe.fileno(), 1 << 16) for pipe in ready}
            for pipe, chunk in chunks.items():
                received[pipe] += chunk
            if not any(chunks.values()):
                self.process.kill()
                last = (received[out][-2000:] + received[err][-6000:]).decode(errors="replace")
                raise AssertionError(f"{self.driver.name} {'died' if ready else 'hung'}:\n{last}")
