"""Locals are placed by their own frame's CFI, and a frame that cannot be trusted names none."""

import resource
import subprocess

import pytest

from harness import build
from harness.standalone import diff_files

NOTE = "no locals are named from frame"


def changed_locals(diff):
    """By the last part of their paths. Return addresses and the like have none."""
    return {change["path"].split("::")[-1]: (change["old"], change["new"])
            for change in diff.changes if change.get("path")}


def next_pair_of_pauses(dbg):
    dbg.resume()
    dbg.save("pre")
    dbg.resume()
    return changed_locals(dbg.diff("pre --region stack")), dbg.run("memdiff pre --region stack")


@pytest.mark.parametrize("cc, level", [("g++", "-O2"), ("clang++-19", "-O0")])
def test_hard_frames(dbg, driver, cc, level):
    dbg.launch(build("truth/unwinding.cpp", cc=cc, flags=level))
    dbg.break_at("pause_here")
    if driver.family == "lldb":
        dbg.run("process handle SIGURG -s false -p true")

    changed, _ = next_pair_of_pauses(dbg)
    assert changed == {"steady.words[3]": ("1", "7")}

    for local in "aligned", "below_sp":
        changed, text = next_pair_of_pauses(dbg)
        assert changed == {local: ("1", "7")} and NOTE not in text

    changed, text = next_pair_of_pauses(dbg)
    assert not changed and "01 -> 07" in text and text.count(NOTE) == 1


def test_arm64_frames_behind_code_with_no_cfi(tmp_path):
    """These cores do not say which libraries were loaded, so frame pointers are all there is."""
    program = build("truth/aborts.c", cc="clang-19", flags="--target=aarch64-linux-gnu -no-pie "
                                                           "-fuse-ld=lld")

    def limit_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (8 << 20, 8 << 20))

    for value in "17":
        subprocess.run(["qemu-aarch64", "-s", "256k", "-L", "/usr/aarch64-linux-gnu", program,
                        value], cwd=tmp_path, preexec_fn=limit_cores, capture_output=True)
        next(tmp_path.glob("qemu_*.core")).rename(tmp_path / value)
        for own_core in tmp_path.glob("core*"):
            own_core.unlink()
    diff = diff_files("1", "7", "--exe", program, "--region", "stack", cwd=tmp_path)
    named = changed_locals(diff)
    assert named == {"local": ("1", "7")} or (not named and NOTE in str(diff.document))
