"""LLDB 14 to 22, through its command line."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from ..debugger import TIMEOUT, Debugger, Driver, Result, clean_environment
from ..paths import CACHE, PLUGIN

# Unknown commands, whose errors mark places in LLDB's output.
SUCCEEDED, FINISHED = "harness_succeeded", "harness_finished"


def complaint_about(command):
    return f"error: '{command}' is not a valid command.\n"


def quote(word):
    return '"' + re.sub(r'(["\\`])', r"\\\1", str(word)) + '"'


class LldbDriver(Driver):
    family = "lldb"

    def __init__(self, version):
        self.version = version
        self.name = f"lldb-{version}"

    @property
    def prefix(self):
        for root in Path("/"), CACHE / self.name:
            prefix = root / f"usr/lib/llvm-{self.version}"
            if (prefix / "bin/lldb").exists():
                return prefix
        raise AssertionError(f"{self.name} is missing: run scripts/test.sh, or unpack-packages.sh")

    def tool(self, name="lldb"):
        return self.prefix / "bin" / name

    def environment(self, home, extra=None):
        """What this LLDB needs to find its server and its Python module."""
        module = next(self.prefix.glob("lib/python3*/*-packages/lldb/__init__.py")).parents[1]
        return clean_environment(home, {"LLDB_DEBUGSERVER_PATH": self.tool("lldb-server"),
                                        "PYTHONPATH": module, **(extra or {})})

    def start(self, folder, plugin=True, env=None, wrapper=(), echo=True):
        debugger = Lldb(self, folder, wrapper, self.environment(folder, env), echo)
        if plugin:
            debugger.run(f"plugin load {PLUGIN}")
        return debugger

    def batch(self, folder, commands, env=None):
        """`lldb -b`, with `folder` as its home. Returns a CompletedProcess with all in stdout."""
        command = [self.tool(), "-b", *(word for line in commands for word in ("-o", line))]
        done = subprocess.run(command, cwd=folder, env=self.environment(folder, env), text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, errors="backslashreplace", timeout=TIMEOUT)
        print(shlex.join(map(str, command)), done.stdout, sep="\n")
        return done


class OtherLldbDriver(LldbDriver):
    """Any LLDB that works as it is installed."""

    def __init__(self, program):
        self.program = Path(shutil.which(program) or program).resolve()
        text = subprocess.check_output([self.program, "--version"], text=True)
        self.version = int(re.search(r"version (\d+)", text)[1])
        self.name = "lldb"

    def tool(self, name="lldb"):
        return self.program if name == "lldb" else self.program.with_name(name)

    def environment(self, home, extra=None):
        server = self.tool("lldb-server")
        found = {"LLDB_DEBUGSERVER_PATH": server} if server.exists() else {}
        return clean_environment(home, {**found, **(extra or {})})


class Lldb(Debugger):
    def __init__(self, driver, folder, wrapper, env, echo):
        # LLDB waits for the program to stop only in a sourced file, so the pipe is sourced.
        command = [*wrapper, driver.tool(), "--no-lldbinit", "--no-use-colors", "--batch",
                   "-o", "settings set interpreter.echo-commands false",
                   "-o", "command source -e false -c false /dev/stdin"]
        super().__init__(driver, folder, command, env, echo)
        self._execute("settings set auto-confirm true\n"
                      "settings set stop-line-count-before 0\n"
                      "settings set stop-line-count-after 0\n"
                      "settings set stop-disassembly-display never\n"
                      "settings set target.preload-symbols false")

    def _execute(self, command):
        # A file that stops at its first failure reveals the command's true status.
        script = self.folder / "command.lldb"
        script.write_text(f"{command}\n{SUCCEEDED}\n", errors="surrogateescape")
        end = complaint_about(FINISHED)
        output, error = self._exchange(
            f"command source -e true -c false {quote(script)}\n{FINISHED}\n", end)
        output = re.sub(r"Executing commands in '.*command\.lldb'\.\n", "", output)
        ok = complaint_about(SUCCEEDED) in error
        return Result(ok, output, error.replace(complaint_about(SUCCEEDED), "").replace(end, ""))

    def _farewell(self):
        return "quit\n"

    def _load(self, core):
        self.run(f"target create {quote(self.program)}" + (f" -c {quote(core)}" if core else ""))

    def _start(self, args, env):
        (self.folder / "program.out").write_text("")
        variables = "".join(f" --environment {quote(f'{k}={v}')}" for k, v in env.items())
        arguments = " -- " + " ".join(map(quote, args)) if args else ""
        self.run("process launch -i /dev/null -o program.out -e program.out"
                 + variables + arguments)

    def _break(self, place, commands, keep_going):
        words = [f"-n {quote(place)}" if isinstance(place, str) else "-f {} -l {}".format(*place)]
        words += [f"-C {quote(command)}" for command in commands]
        words += ["-G true"] if keep_going else []
        output = self.run("breakpoint set " + " ".join(words))
        return int(re.search(r"Breakpoint (\d+):", output)[1])

    def _hits(self, breakpoint):
        found = re.search(r"hit count = (\d+)", self._execute(f"br list -b {breakpoint}").output)
        return int(found[1]) if found else 0

    def attach(self, program, pid):
        self.load(program)
        self.run(f"process attach -p {pid}")

    def resume(self):
        return self.run("process continue")

    def next(self):
        return self.run("thread step-over")

    def finish(self):
        return self.run("thread step-out")

    def kill(self):
        self.run("process kill")

    def randomize(self):
        self.run("settings set target.disable-aslr false")

    def select_frame(self, number):
        self.run(f"frame select {number}")

    def delete_breakpoint(self, number):
        self.run(f"breakpoint delete {number}")

    def evaluate(self, expression):
        output = self.run(f"expression -f d -- (long long)({expression})")
        return int(re.search(r"= (-?\d+)$", output, re.M)[1])

    def write(self, address, data):
        self.run(f"memory write -s 1 {address:#x} {bytes(data).hex(' ')}")

    def pid(self):
        return int(re.search(r"Process (\d+)", self._execute("process status").output)[1])


DRIVERS = [LldbDriver(version) for version in (14, 16, 19, 22)]
if os.environ.get("MEMSNAP_TEST_LLDB"):
    DRIVERS.append(OtherLldbDriver(os.environ["MEMSNAP_TEST_LLDB"]))
