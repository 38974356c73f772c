"""GDB, through its command line."""

import os
import re
import shlex
import subprocess

from ..debugger import TIMEOUT, Debugger, Driver, Result, clean_environment
from ..paths import BUILD

SCRIPT = BUILD / "memsnap-gdb.py"

# Unknown commands, whose errors mark places in GDB's output.
SUCCEEDED, FINISHED = "harness_succeeded", "harness_finished"
SOURCE_ERROR = r"\S*command\.gdb:\d+: Error in sourced command file:\n"


def complaint_about(command):
    return f'Undefined command: "{command}".  Try "help".\n'


class GdbDriver(Driver):
    family = "gdb"
    version = 13
    name = "gdb"

    def __init__(self, program):
        self.program = program

    def environment(self, home, extra=None):
        return clean_environment(home, {"SHELL": "/bin/sh", **(extra or {})})

    def start(self, folder, plugin=True, env=None, wrapper=(), echo=True):
        debugger = Gdb(self, folder, wrapper, self.environment(folder, env), echo)
        if plugin:
            debugger.run(f"source {SCRIPT}")
        return debugger

    def batch(self, folder, commands, env=None):
        """`gdb -batch` with `folder` as its home. Returns a CompletedProcess with all in stdout."""
        command = [self.program, "-batch", *(word for line in commands for word in ("-ex", line))]
        done = subprocess.run(command, cwd=folder, env=self.environment(folder, env), text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, errors="backslashreplace", timeout=TIMEOUT)
        print(shlex.join(command), done.stdout, sep="\n")
        return done


class Gdb(Debugger):
    def __init__(self, driver, folder, wrapper, env, echo):
        settings = ["prompt", "confirm off", "width 0", "height 0", "breakpoint pending on",
                    "print thread-events off", "print inferior-events off"]
        command = [*wrapper, driver.program, "-nx", "-q",
                   *(word for setting in settings for word in ("-iex", f"set {setting}"))]
        super().__init__(driver, folder, command, env, echo)
        self._execute("")

    def _execute(self, command):
        # A sourced file stops at its first failure, which reveals the command's status.
        script = self.folder / "command.gdb"
        script.write_text(f"{command}\n{SUCCEEDED}\n", errors="surrogateescape")
        end = complaint_about(FINISHED)
        output, error = self._exchange(f"source {script}\n{FINISHED}\n", end)
        ok = complaint_about(SUCCEEDED) in error
        error = re.sub(SOURCE_ERROR, "", error)
        assert "Python Exception" not in error and "Traceback (most" not in error, error
        return Result(ok, output, error.replace(complaint_about(SUCCEEDED), "").replace(end, ""))

    def _farewell(self):
        return "quit\n"

    def _load(self, core):
        # As in LLDB, each program is a target of its own.
        if self._execute("info files").output:
            number = re.search(r"inferior (\d+)", self.run("add-inferior -no-connection"))[1]
            self.run(f"inferior {number}")
        self.run(f"file {shlex.quote(str(self.program))}")
        if core:
            self.run(f"core-file {core}")

    def _start(self, args, env):
        (self.folder / "program.out").write_text("")
        # Through a wrapper, so that they do not reach the shell that GDB starts programs with.
        variables = shlex.join(f"{name}={value}" for name, value in env.items())
        self.run(f"set exec-wrapper env {variables}" if env else "unset exec-wrapper")
        self.run(f"run {shlex.join(args)} </dev/null >>program.out 2>&1")

    def _break(self, place, commands, keep_going):
        where = place if isinstance(place, str) else "{}:{}".format(*place)
        number = int(re.search(r"Breakpoint (\d+)", self.run(f"break {where}"))[1])
        if commands or keep_going:
            lines = [*commands, *(["continue"] if keep_going else [])]
            self.run("\n".join([f"commands {number}", *lines, "end"]))
        return number

    def _hits(self, breakpoint):
        found = re.search(r"already hit (\d+)", self._execute(f"info break {breakpoint}").output)
        return int(found[1]) if found else 0

    def attach(self, program, pid):
        self.load(program)
        self.run(f"attach {pid}")

    def resume(self):
        return self.run("continue")

    def next(self):
        return self.run("next")

    def finish(self):
        return self.run("finish")

    def kill(self):
        self.run("kill")

    def randomize(self):
        self.run("set disable-randomization off")

    def select_frame(self, number):
        self.run(f"frame {number}")

    def delete_breakpoint(self, number):
        self.run(f"delete {number}")

    def evaluate(self, expression):
        return int(self.run(f"output/d (long long)({expression})"))

    def write(self, address, data):
        self.run(f"python gdb.selected_inferior().write_memory({address}, {bytes(data)!r})")

    def pid(self):
        return int(self._execute("python print(gdb.selected_inferior().pid)").output)


# The variable lets the scenarios run on another build, such as cuda-gdb.
DRIVERS = [GdbDriver(os.environ.get("MEMSNAP_TEST_GDB", "gdb"))]
MULTIARCH = GdbDriver("gdb-multiarch")
