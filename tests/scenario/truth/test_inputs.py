"""No command destroys a file that it reads, or reads without end."""

import os
import resource
import shutil
import subprocess

import pytest

from harness import build
from harness.paths import ROOT
from harness.standalone import memsnap, trouble
from harness.terminal import Terminal

REFUSAL = "is an input"


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Inputs of each kind, in the current folder. All must be as they were after the test."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests/data/version1.msnap", "kept.msnap")
    shutil.copy(build("truth/accented.c"), "program")
    for name, data in ("old", b"abcd"), ("new", b"abXd"), ("lines", b"2 1 88\n"):
        (tmp_path / name).write_bytes(data)
    os.symlink("kept.msnap", "soft")
    os.link("kept.msnap", "hard")
    memsnap("size", "program", "--previous", "record", status=0)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    yield tmp_path
    assert {file: file.read_bytes() for file in before} == before


def test_output_never_replaces_an_input(files):
    for line in ["diff kept.msnap -o kept.msnap", "diff kept.msnap --json -o soft",
                 "diff soft:pre soft:post -o hard", "diff old new --replay -o ./new",
                 "diff old old --ignore-changed old..new -o new", "apply old lines -o lines",
                 "size program -o program", "size program --previous record -o record",
                 "check -f main -o program -- ./program", "check -f main -o old -- ./program old"]:
        assert REFUSAL in trouble(*line.split()), line
    with open("old") as old:
        assert REFUSAL in trouble("diff", "-", "new", "-o", "old", stdin=old)
    for line in "diff -o hard", "export pre --raw -o kept.msnap", "import old\nexport pre -o old":
        assert REFUSAL in trouble("kept.msnap", input=line), line

    # A file may still be brought up to date.
    shutil.copy("kept.msnap", "copy.msnap")
    shutil.copy("old", "copy")
    memsnap("copy.msnap", input="export --all -o copy.msnap\ndiff", status=0)
    memsnap("copy", input="export copy --raw -o copy", status=0)
    memsnap("apply", "copy", "lines", "-o", "copy", status=0)
    memsnap("size", "program", "--previous", "record", status=0)
    assert (files / "copy").read_bytes() == b"abXd"


@pytest.mark.one_version
def test_nor_what_the_debugger_has_open(files, dbg):
    dbg.load(files / "program")
    assert REFUSAL in dbg.error(f"memsnap trace main -o {files}/program")
    dbg.restart("main")
    dbg.save("now_here")
    dbg.run(f"memsnap import {files}/kept.msnap")
    dbg.run("memsnap blame größe")
    for command in "memdiff now_here", "memsnap blame", "memsnap export now_here":
        assert REFUSAL in dbg.error(f"{command} -o {files}/program")
    assert REFUSAL in dbg.error(f"memsnap trace zähle -o {files}/hard")


def test_devices_and_endless_pipes_are_refused(files):
    for line in ["size /dev/zero", "size /dev/urandom program", "diff /dev/zero old",
                 "size program --previous /dev/zero", "apply old /dev/zero -o out",
                 "diff old new --ignore-changed old../dev/zero"]:
        assert "is a device" in trouble(*line.split()), line
    with open("/dev/zero") as zeros:
        assert "not commands" in trouble(stdin=zeros)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    for line, message in ("size /dev/stdin", "has not ended"), ("diff - old", "is a pipe"):
        with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
            assert message in trouble(*line.split(), stdin=endless.stdout, preexec_fn=limit_files)

    assert memsnap("size", "program", "--previous", "/dev/null", status=0).stdout
    assert memsnap("size", "/dev/stdin", input=(files / "record").read_text(), status=0).stdout
    os.mkfifo("named")
    with subprocess.Popen(["cp", "new", "named"]):
        assert "1 byte changed" in memsnap("diff", "old", "named", status=1).stdout


@pytest.mark.one_version
def test_ctrl_c_ends_the_wait_for_a_pipe(driver, tmp_path):
    os.mkfifo(tmp_path / "silent")
    with Terminal(driver, tmp_path, build("truth/accented.c")) as terminal:
        terminal.child.sendline("memsnap import silent")
        with open(tmp_path / "silent", "w"):  # returns once memsnap has opened it
            terminal.ctrl_c()
            assert "nterrupt" in terminal.run()
