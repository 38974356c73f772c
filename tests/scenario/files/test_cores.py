"""`memsnap diff` on cores, which it reads without a debugger."""

import os
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from harness import Program, build
from harness.standalone import diff_files, memsnap, trouble

VAULT_SIZE = 16 * 4096
ONE_STEP = {"steps": ("0", "1"), "served": ("100", "101"), "per_thread": ("1", "2"),
            "account->balance": ("50", "45")}


def tell(process, line):
    process.stdin.write(line + "\n")
    process.stdin.flush()
    assert process.stdout.readline() == "ready\n"


def gcore(process, path):
    subprocess.run(["gdb", "-nx", "-batch", "-readnever", "-p", str(process.pid), "-ex",
                    f"gcore {path}"], check=True, capture_output=True)


def as_the_kernel_lays_it_out(core, path):
    """Notes first, segments on page boundaries, and no section table."""
    old = core.read_bytes()
    (table,), (count,) = struct.unpack_from("<Q", old, 32), struct.unpack_from("<H", old, 56)
    new = bytearray(old[:table + 56 * count])
    struct.pack_into("<Q", new, 40, 0)
    struct.pack_into("<3H", new, 58, 0, 0, 0)
    for at in range(table, table + 56 * count, 56):
        kind, flags, offset, address, _, size, span, _ = struct.unpack_from("<2I6Q", old, at)
        alignment = 4096 if kind == 1 else 4
        new += bytes(-len(new) % alignment)
        struct.pack_into("<2I6Q", new, at, kind, flags, len(new), address, 0, size, span, alignment)
        new += old[offset:offset + size]
    path.write_bytes(new)


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    """first, then after a step `stepped`, then `hidden` without the vault, and last `crashed`."""
    folder = tmp_path_factory.mktemp("cores")
    program = Program(shutil.copy(build("crasher.c", flags="-pthread"), folder / "crasher"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with program.running() as process:
            gcore(process, "first")
            tell(process, "step")
            gcore(process, "stepped")
            tell(process, "hide")
            gcore(process, "hidden")
            _, most = resource.getrlimit(resource.RLIMIT_CORE)
            resource.prlimit(process.pid, resource.RLIMIT_CORE, (most, most))
            process.stdin.close()
            process.wait()
    # Where the machine sends its cores is not ours to change.
    for written in folder.glob("core*"):
        written.rename(folder / "crashed")
    if not (folder / "crashed").exists():
        as_the_kernel_lays_it_out(folder / "hidden", folder / "crashed")
    return folder


@pytest.fixture(autouse=True)
def beside_them(cores, monkeypatch):
    monkeypatch.chdir(cores)


def test_cores_name_globals_locals_thread_locals_and_the_heap():
    diff = diff_files("first", "stepped")
    assert diff.values().items() >= ONE_STEP.items()
    assert diff["served"]["class"] == "local" and diff.totals["not_captured"] == 0
    assert not diff.of_kind("added") and not diff.of_kind("removed")
    memsnap("diff", "first", "first", status=0)


def test_a_core_from_the_kernel_pairs_with_one_from_gcore():
    assert diff_files("first", "crashed").values().items() >= ONE_STEP.items()


def test_pages_left_out_are_not_captured():
    for other in "hidden", "crashed":
        for pair in ("stepped", other), (other, "stepped"):
            diff = diff_files(*pair, "--", "steps", f"vault@{VAULT_SIZE}", status=2)
            assert not diff.changes and diff.totals["not_captured"] == VAULT_SIZE
    diff = diff_files("stepped", "hidden")
    assert diff.totals["not_captured"] == VAULT_SIZE and not diff.of_kind("removed")


@pytest.mark.parametrize("whole", ["stepped", "crashed"])
def test_a_truncated_core_is_never_called_the_same(whole, tmp_path):
    contents, cut = Path(whole).read_bytes(), tmp_path / "cut"
    cut.write_bytes(contents[:len(contents) // 2 + 5])
    for pair in (whole, cut), (cut, whole):
        diff = diff_files(*pair, status=2)
        assert not diff.changes and diff.totals["changed"] == 0
        assert diff.totals["compared"] > 0 and diff.totals["not_captured"] > len(contents) // 4
    assert "truncated" in memsnap("diff", whole, cut, status=2).stdout
    # With its notes gone, the cut core has no names of its own.
    assert diff_files("first", cut, resolve=False).values()["steps"] == ("0", "1")
    for size in 20, 64, 200:
        cut.write_bytes(contents[:size])
        assert "truncated" in trouble("diff", whole, cut)


def test_only_the_very_build_gives_names(tmp_path):
    other = build("crasher.c", flags="-pthread -O1")
    assert "build id" in trouble("diff", "first", "stepped", "--exe", other)
    moved = shutil.move("crasher", tmp_path / "moved")
    try:
        shutil.copy(other, "crasher")
        assert "steps" not in diff_files("first", "stepped")
        assert "--exe" in memsnap("diff", "first", "stepped", status=1).stdout
        assert diff_files("first", "stepped", "--exe", moved).values().items() >= ONE_STEP.items()
    finally:
        os.replace(moved, "crasher")


def test_cores_become_a_snapshot_file(tmp_path):
    memsnap("first", "stepped", input=f"export --all -o {tmp_path}/both.msnap\n", status=0)
    assert diff_files(tmp_path / "both.msnap").document == diff_files("first", "stepped").document


@pytest.mark.min_lldb(19)
def test_a_debugger_is_not_asked_for_what_its_core_lacks(dbg, cores):
    contents, cut = Path("crashed").read_bytes(), dbg.folder / "cut"
    cut.write_bytes(contents[:len(contents) // 2])
    dbg.load(cores / "crasher", core=cut)
    dbg.save("seen")
    dbg.run("memsnap export seen --raw -o seen.bin")
    memsnap(cut, input=f"export cut --raw -o {dbg.folder}/held.bin\n", status=0)
    assert (dbg.folder / "seen.bin").read_bytes() == (dbg.folder / "held.bin").read_bytes()


def test_a_stack_that_gcore_left_blank(tmp_path):
    with build("crasher.c", flags="-pthread").running() as process:
        gcore(process, tmp_path / "whole")
        other, = (task for task in Path(f"/proc/{process.pid}/task").iterdir()
                  if int(task.name) != process.pid)
        sp = int((other / "syscall").read_text().split()[-2], 16)
    core = bytearray((tmp_path / "whole").read_bytes())
    table, count = struct.unpack_from("<32xQ16xH", core)
    for offset, start, size in struct.iter_unpack("<8xQQ8xQ16x", core[table:table + 56 * count]):
        if start <= sp < start + size:
            core[offset:offset + size] = bytes(size)
    (tmp_path / "blank").write_bytes(core)
    assert not diff_files(tmp_path / "whole", tmp_path / "whole", status=0).warnings
    assert "zeros for the stack" in str(diff_files(tmp_path / "whole", tmp_path / "blank").warnings)
