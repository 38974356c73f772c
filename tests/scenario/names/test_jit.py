"""Globals that clang-repl and lli define, read from outside. Expected values are as typed."""

import contextlib
import re
import subprocess
from pathlib import Path

import pexpect
import pytest
from harness import ROOT

pytestmark = pytest.mark.one_version

EXECUTOR = "/usr/lib/llvm-22/bin/llvm-jitlink-executor"
RUNTIME = "/usr/lib/llvm-22/lib/clang/22/lib/linux/liborc_rt-x86_64.a"
PRINTER = "__clang_Interpreter_SetValueNoAlloc"


class Repl:
    def __init__(self, child):
        self.child = child
        self.lines = 0

    def send(self, code):
        """Runs declarations or statements, and then prints a mark from the JIT's process."""
        self.lines += 1
        self.child.sendline(code)
        self.child.sendline(f'auto mark{self.lines} = dprintf(1, "done %d\\n", {self.lines});')

    def wait(self):
        self.child.expect(f"done {self.lines}")

    def run(self, code):
        self.send(code)
        self.wait()


@contextlib.contextmanager
def clang_repl(version, *options):
    child = pexpect.spawn(f"clang-repl-{version}", ["-Xcc=-g", *options], timeout=120, echo=False)
    try:
        repl = Repl(child)
        repl.run('extern "C" int dprintf(int, const char *, ...);')
        yield repl
    finally:
        child.close(force=True)


def executor_of(repl):
    pid = repl.child.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


def test_a_separate_executor(dbg):
    with clang_repl(22, f"--oop-executor={EXECUTOR}", f"--orc-runtime={RUNTIME}") as repl:
        repl.run("struct point { int x, y; } origin = {1, 2}; int counts[4]; int unused = 9;"
                 "int first = origin.x + counts[0] + dprintf(1, \"\");")
        pid = executor_of(repl)
        dbg.attach(EXECUTOR, pid)
        dbg.save("pre")
        dbg.run("detach")
        repl.run("origin.y = 20; counts[2] = 7;")
        repl.run("double later = 2.5 + origin.x;")
        dbg.run(f"attach {pid}")
        diff = dbg.diff("pre")
        assert diff.values()["origin.y"] == ("2", "20")
        assert diff.values()["counts[2]"] == ("0", "7")
        assert (diff["later"]["type"], diff["later"]["new"]) == ("double", "3.5")
        assert "{x = 1, y = 20}" in dbg.run("memsnap where origin")
        assert "only once code that uses it has run" in dbg.error("memsnap save s nothing_yet")
        assert "not defined by any" in dbg.run(f"memsnap where {PRINTER}")


def test_llvm_19_reports_bss_at_address_0(dbg):
    with clang_repl(19) as repl:
        repl.run("int seeded = 5; int zeroed[100];"
                 "int sum = seeded + zeroed[0] + dprintf(1, \"\");")
        dbg.attach("/usr/bin/clang-repl-19", repl.child.pid)
        assert "int = 5" in dbg.run("memsnap where seeded")
        assert "address 0" in dbg.error("memsnap save s zeroed")
        assert "address 0" in dbg.run("memsnap where zeroed")
        printer = dbg.run(f"memsnap where {PRINTER}")
        assert re.search(r"defined by +(clang-repl|libclang-cpp)", printer)
        dbg.kill()  # a traced child cannot be reaped until its debugger lets go


@pytest.mark.parametrize("kind", ["orc", "mcjit"])
def test_lli(dbg, kind):
    modules = []
    for name, flags in ("first", []), ("second", ["-DSECOND"]):
        modules.append(dbg.folder / f"{name}.ll")
        subprocess.run(["clang-19", "-g", "-S", "-emit-llvm", *flags, "-o", modules[-1],
                        ROOT / "tests/programs/jitted.c"], check=True)
    dbg.launch("/usr/bin/lli-22", "getppid",
               [f"--jit-kind={kind}", f"--extra-module={modules[1]}", modules[0]])
    dbg.save("pre")
    tie = dbg.error("memsnap save s calls")
    choices = re.findall(r"jit-\d+::calls", tie)
    assert "ambiguous" in tie and len(choices) == 2
    dbg.run_to("getpgrp")
    values = dbg.diff("pre").values()
    assert values["account.balance"] == ("100", "70")
    assert sorted(values[choice] for choice in choices) == [("1", "2"), ("10", "12")]
