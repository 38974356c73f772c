"""The stand-alone program: its command line, its shell and its launcher."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import time

import pytest

from harness import PLUGIN, ROOT
from harness.debugger import TIMEOUT
from harness.standalone import MEMSNAP, launcher_environment, memsnap, trouble

KEPT = ROOT / "tests/data/version1.msnap"
PROMPT = "(memsnap) "


class Terminal:
    """The program on a pseudo-terminal of its own."""

    def __init__(self, folder, *words, **variables):
        environment = {"HOME": str(folder), "TERM": "xterm", **variables}
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.chdir(folder)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execve(MEMSNAP, [MEMSNAP, *words], environment)
        self.unread = ""

    def expect(self, text):
        """Returns all that was printed up to the end of `text`."""
        deadline = time.monotonic() + TIMEOUT / 4
        while text not in self.unread:
            ready = select.select([self.fd], [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"no {text!r} in {self.unread[-2000:]!r}"
            self.unread += os.read(self.fd, 1 << 16).decode()
        before, _, self.unread = self.unread.partition(text)
        return before + text

    def type(self, keys, until=PROMPT):
        os.write(self.fd, keys.encode())
        return self.expect(until)

    def leave(self):
        os.write(self.fd, b"\4")
        status = os.waitpid(self.pid, 0)[1]
        os.close(self.fd)
        return os.waitstatus_to_exitcode(status)


def test_help_version_and_mistakes():
    listing = memsnap("--help", status=0).stdout
    for command in "diff", "apply", "check", "lldb", "gdb":
        assert f"\n  {command} " in listing
        assert "Examples:" in memsnap("help", command, status=0).stdout
    assert "--exe" in memsnap("diff", "--help", status=0).stdout
    assert re.fullmatch(r"memsnap \d+\.\d+\.\d+\n", memsnap("--version", status=0).stdout)
    assert "neither a command nor a file" in trouble("dfif")
    assert "--bogus" in trouble("--bogus")
    assert "shell" in trouble("list")
    assert not re.search("lldb|gdb|python", subprocess.check_output(["ldd", MEMSNAP], text=True))


def test_commands_from_a_pipe(tmp_path):
    shutil.copy(KEPT, tmp_path / "two words.msnap")
    script = "# a comment\r\n\r\nimport 'two words.msnap'\r\nmemsnap list\ndiff -- world"
    done = memsnap(input=script, cwd=tmp_path, status=0)
    assert PROMPT not in done.stdout and "\033" not in done.stdout
    assert '"old" -> "new"' in done.stdout
    assert "Busy" in memsnap(KEPT, input="diff\nquit\nbogus\n", status=0).stdout
    memsnap(KEPT, input="memdiff pre post --exit-code\nlist\n", status=1)
    done = memsnap(KEPT, input="bogus\nshow 'pre\nsave x\nlist\n", status=2)
    assert len(done.stderr.splitlines()) == 3 and "post" in done.stdout


def test_snapshots_of_one_name_are_all_kept(tmp_path):
    for name in "a.msnap", "b.msnap":
        shutil.copy(KEPT, tmp_path / name)
    memsnap("a.msnap:pre", "b.msnap", input="diff pre b-pre --exit-code\nshow b-post\n",
            cwd=tmp_path, status=0)


@pytest.fixture
def endless(tmp_path):
    """Two dumps whose listing is far longer than any buffer."""
    (tmp_path / "a").write_bytes(b"\0\0" * (8 << 20))
    (tmp_path / "b").write_bytes(b"\0\1" * (8 << 20))
    return tmp_path


@pytest.mark.parametrize("handling, status",
                         [(signal.SIG_DFL, -signal.SIGPIPE), (signal.SIG_IGN, 2)])
def test_a_closed_pipe_ends_it_quietly(endless, handling, status):
    with subprocess.Popen([MEMSNAP, "diff", "a", "b", "--replay"], cwd=endless,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(signal.SIGPIPE, handling)) as process:
        assert process.stdout.readline() == b"1 1 1\n"
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == status


def test_ctrl_c_ends_a_command_or_a_line_but_not_the_shell(endless):
    shell = Terminal(endless, "a", "b")
    shell.expect(PROMPT)
    shell.type("diff a b --replay\n", until="1001 1 1")
    assert "interrupted" in shell.type("\3")
    shell.type("bogus", until="bogus")
    shell.type("\3")
    assert "unknown" not in shell.type("list\n")
    assert shell.leave() == 0


def test_completion_and_history(tmp_path):
    (tmp_path / "some folder").mkdir()
    shutil.copy(KEPT, tmp_path / "some folder/kept.msnap")
    shell = Terminal(tmp_path)
    shell.expect(PROMPT)
    assert "imported pre" in shell.type("imp\tso\tk\t\n")
    colored = shell.type("memd\tpr\tpo\t-- wor\t.lev\t\n")
    assert "\033[3" in colored and ".level" in colored and ".name" not in colored
    assert ",world.level," in shell.type("memdiff pre post --cs\t-- wor\t.lev\t\n")
    assert ",0,7" in shell.type("diff pre post --csv -- 'world.points[1].x\t\n")
    assert ",8" in shell.type("diff --csv -- '*(Secret *)world.sec\t'\n")
    assert "per_thread" in shell.type("memdiff pre post -- per_t\t\n")
    assert "world.points" in shell.type("memdiff -- world.\t\t", until="world.shape")
    shell.type("\3", until="^C")
    shell.expect(PROMPT)
    assert shell.leave() == 0
    assert os.stat(tmp_path / ".memsnap_history").st_mode & 0o777 == 0o600

    shell = Terminal(tmp_path, str(KEPT), NO_COLOR="1")
    shell.expect(PROMPT)
    recalled = shell.type("\033[A\n", until="4\r\n")
    assert "per_thread" in recalled and "\033[3" not in recalled
    shell.expect(PROMPT)
    assert shell.leave() == 0


def test_the_launcher_prefers_lldb_and_then_the_newest(tmp_path):
    for name in "lldb-9", "lldb-21", "lldb-server-30", "lldb-22.bak":
        (tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$0" "$@"\nexit 7\n')
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": str(tmp_path)}
    words = memsnap("lldb", "-h", "--", "a b", env=environment, status=7).stdout.splitlines()
    assert words == [f"{tmp_path}/lldb-21", "-O", f'plugin load "{PLUGIN}"', "-h", "--", "a b"]
    (tmp_path / "lldb-9").rename(tmp_path / "lldb")
    assert memsnap("lldb", env=environment, status=7).stdout.startswith(f"{tmp_path}/lldb\n")
    assert "MEMSNAP_GDB" in trouble("gdb", env=environment)


@pytest.mark.one_version
def test_the_launcher_loads_the_plugin(driver, tmp_path):
    words = {"lldb": ["-b", "-o"], "gdb": ["-batch", "-ex"]}[driver.family]
    done = memsnap(driver.family, *words, "memsnap version", status=0,
                   env=launcher_environment(driver, tmp_path))
    assert memsnap("--version").stdout.strip() in done.stdout
