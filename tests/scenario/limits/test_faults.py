"""Mishaps in the middle of a command, under real debuggers. tests/faults/ injects the others."""

import contextlib
import os
import re
import shutil
import signal
import tempfile
import threading
from pathlib import Path

import pytest

from harness import BUILD, build
from harness.clock import cpu_seconds
from harness.terminal import Terminal

pytestmark = pytest.mark.one_version

LONG = bool(os.environ.get("MEMSNAP_TEST_LONG"))
MIB = 1 << 20
SIZE = 256 if LONG else 64  # MiB, every other byte of which changes
# These list every change, which takes minutes. The others may be over before the mishap.
ENDLESS = ["memdiff pre --raw --json -o /dev/null", "memdiff pre --csv -o earlier",
           "memdiff pre -A -o earlier", "memdiff pre --replay -o earlier -- data@size"]


def gigabyte():
    return build("gigabyte.c", flags="-O2")


@contextlib.contextmanager
def signal_once_busy(debugger, victim, number, busy=0.015):
    """Sends the signal once the debugger has worked for a moment, or else on leaving."""
    assert victim > 1
    start, over = cpu_seconds(debugger), threading.Event()

    def watch():
        while cpu_seconds(debugger) < start + busy and not over.wait(0.001):
            continue
        os.kill(victim, number)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


@pytest.mark.parametrize("reader", ["auto", "debugger"])
def test_the_program_is_killed(dbg, reader):
    commands = ["memsnap save post data@size"]
    if reader == "auto":
        commands += ["memsnap restore pre data@size", *ENDLESS[1:4 if LONG else 2]]
    earlier = dbg.folder / "earlier"
    dbg.load(gigabyte())
    for command in commands:
        earlier.write_text("whole")
        dbg.restart("FILLED", args=[SIZE])
        dbg.run("memsnap set reader auto")
        dbg.save("pre data@size")
        dbg.save("post phase")
        dbg.run_to("ALTERNATED")
        dbg.run(f"memsnap set reader {reader}")
        with signal_once_busy(dbg.process.pid, dbg.pid(), signal.SIGKILL):
            result = dbg.attempt(command)
        if result.ok:
            assert command not in ENDLESS
        else:
            assert re.search("process (ended|has exited)|annot write|annot access", result.error)
        if "save" in command:
            totals = dbg.diff("post post").totals
            assert (totals["compared"], totals["unreadable"]) == (SIZE * MIB if result.ok else 4, 0)
        assert dbg.diff("pre pre").totals["compared"] == SIZE * MIB
        assert earlier.read_text() == "whole"
        assert not list(dbg.folder.glob("earlier.*"))
        dbg.attempt("process kill" if dbg.driver.family == "lldb" else "kill")


def test_ctrl_c(driver, tmp_path):
    with Terminal(driver, tmp_path, gigabyte(), term="dumb") as terminal:
        terminal.launch("FILLED", args=SIZE)
        terminal.run("memsnap save pre data@size phase")
        terminal.run_to("ALTERNATED")
        earlier = tmp_path / "earlier"
        for command in (*ENDLESS, "memsnap save post", "memdiff pre", "memdiff pre --stat",
                        "memdiff pre --html -o earlier", "memsnap export pre -o earlier",
                        "memsnap restore pre data@size"):
            earlier.write_text("whole")
            was_interrupted = re.search("(?i)interrupted", terminal.interrupt(command))
            assert was_interrupted or command not in ENDLESS
            assert not was_interrupted or earlier.read_text() == "whole"
            assert not list(tmp_path.glob("earlier.*"))
            assert re.search(r"phase +0 -> 2", terminal.run("memdiff pre -- phase"))


def test_as_another_user_than_root(driver):
    """With no right to the build folder, a spill folder of its own, and a file it cannot write."""
    # LLDB reopens its input, which has to be a pipe of that user's.
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                 "sh", "-c", 'cat | "$@"', "sh"]
    if driver.family == "lldb" and os.geteuid() == 0 and driver.tool().is_relative_to(Path.home()):
        pytest.skip("this LLDB is unpacked in root's home, which another user cannot read")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copytree(BUILD, folder / "plugin", ignore=lambda at, names: [
            name for name in names if Path(at) == BUILD and "memsnap" not in name])
        built = build("server.c")
        program = type(built)(Path(shutil.copy(built, folder)), built.sources)
        (folder / "program.out").touch()
        (folder / "program.out").chmod(0o666)
        (folder / "closed").mkdir(0o555)
        with driver.start(folder, plugin=False, env={"TMPDIR": folder},
                          wrapper=as_nobody if os.geteuid() == 0 else ()) as dbg:
            dbg.run("plugin load plugin/libmemsnap.so" if driver.family == "lldb"
                    else "source plugin/memsnap-gdb.py")
            dbg.launch(program, "REQUEST")
            assert os.stat(f"/proc/{dbg.pid()}").st_uid != 0
            assert "local and stopped" in dbg.run("memsnap version")
            dbg.run("memsnap set memory-limit 64K")
            dbg.save("pre")
            dbg.next()
            assert dbg.diff("pre").values()["db->pager->version"] == ("3", "4")
            assert "Permission denied" in dbg.error("memsnap export pre -o closed/pre.msnap")
