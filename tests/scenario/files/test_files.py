"""Snapshot files: a diff of them reads as it did live, with no program and no debugger."""

import os
import random
import resource
import shutil
import struct
from types import SimpleNamespace

import pytest

from harness import BUILD, ROOT, Program, build, remote
from harness.drivers.gdb import MULTIARCH
from harness.standalone import diff_files, memsnap, trouble

KEPT = ROOT / "tests/data/version1.msnap"
VIEWS = ["", "--raw -A", "--json", "--json --show all", "--csv",
         "-- *(Secret*)world.secret per_thread advance::calls opterr"]


@pytest.fixture(scope="module")
def live(module_dbg):
    dbg, built = module_dbg, build("travel.cpp")
    program = Program(shutil.copy(built, dbg.folder / "travel"), built.sources)
    dbg.launch(program, "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.save("post")
    for words in ("pre -o pre.msnap", "post -o post.msnap", "pre post -o both.msnap",
                  "post --raw -o grid.bin -- grid"):
        dbg.run(f"memsnap export {words}")
    views = {}
    for view in VIEWS:
        dbg.run(f"memdiff pre post -o view {view}")
        views[view] = (dbg.folder / "view").read_text()

    assert "--as" in dbg.error("memsnap import pre.msnap")
    dbg.run("memsnap import pre.msnap --as back")
    against_live = dbg.diff("back")
    os.unlink(program)
    return SimpleNamespace(folder=dbg.folder, views=views, against_live=against_live)


def assert_travel_changes(diff):
    assert diff.values().items() >= {
        "own": ("1", "2"), "outer.y": ("0", "3"), "per_thread": ("1", "4"), "opterr": ("1", "5"),
        "advance::calls": ("0", "1"), "world.name": ("old", "new"), "world.level": ("0", "6"),
        "badge.id": ("1", "9"), "world.points[1].x": ("0", "7"),
        "grid[2][15]": ("0", "0.5")}.items()
    assert diff["world.mode"]["new"].endswith("Busy")
    assert [c["new"] for c in diff.changes if (c["path"] or "").endswith("radius")] == ["2.5"]


@pytest.mark.one_version
def test_a_diff_of_files_reads_as_it_did_live(live):
    for view, text in live.views.items():
        for files in ["pre.msnap", "post.msnap"], ["both.msnap"]:
            assert memsnap("diff", *files, *view.split(), cwd=live.folder, status=1).stdout == text
    assert_travel_changes(diff_files("both.msnap:pre", "post.msnap", cwd=live.folder))
    memsnap("diff", "both.msnap:post", "post.msnap", cwd=live.folder, status=0)
    assert "(pre, post)" in trouble("diff", "both.msnap", "post.msnap", cwd=live.folder)
    assert "it has pre, post" in trouble("diff", "both.msnap:x", "post.msnap", cwd=live.folder)
    assert "--dump" in trouble("diff", "grid.bin", "post.msnap", cwd=live.folder)


@pytest.mark.one_version
def test_an_import_compares_with_live_memory(live):
    assert_travel_changes(live.against_live)


@pytest.mark.one_version
def test_files_are_private_and_share_unchanged_pages(live):
    status = {name: os.stat(live.folder / f"{name}.msnap") for name in ("pre", "both")}
    assert status["pre"].st_mode & 0o777 == 0o600
    assert status["both"].st_size < 1.1 * status["pre"].st_size
    cells = struct.unpack("256f", (live.folder / "grid.bin").read_bytes())
    assert cells == (0,) * 32 + (0.5,) * 16 + (0,) * 208


@pytest.mark.one_debugger
def test_device_buffers_travel(dbg):
    dbg.launch(build("opencl_launches.c", flags="-lOpenCL"), "CREATED",
               env={"POCL_CACHE_DIR": BUILD / "pocl-cache"})
    dbg.save("pre --device y -t float")
    dbg.run_to("SECOND_QUEUED")
    dbg.save("post --device y -t float")
    dbg.run("memsnap export --all -o device.msnap")
    diff = diff_files(dbg.folder / "device.msnap")
    assert diff.values() == {"y[17]": ("1", "5")} and diff.document == dbg.diff("pre post").document


def test_a_big_endian_target_is_read_in_its_own_order(tmp_path):
    program = remote.powerpc_program()
    with remote.powerpc(program, tmp_path / "stub") as stub, MULTIARCH.start(tmp_path) as dbg:
        remote.connect(dbg, program, remote.Link(stub))
        for mark in "BEFORE", "AFTER":
            dbg.run_to(mark)
            dbg.save(f"{mark} sensor")
        dbg.run("memsnap export --all -o board.msnap")
    values = diff_files(tmp_path / "board.msnap").values()
    assert values["sensor.count"] == ("1", "2") and values["sensor.fuses.trim"] == ("2", "-3")
    [run] = diff_files(tmp_path / "board.msnap", "--raw", "--", "sensor.count").changes
    assert int(run["address"], 16) == program.symbol("sensor")[0] + 3


def test_version_1_is_still_read():
    diff = diff_files(KEPT)
    assert diff.values().items() >= {"world.name": ("old", "new"), "outer.y": ("0", "3"),
                                     "world.points[1].x": ("0", "7")}.items()
    assert "&spare[3]" in memsnap("diff", KEPT, status=1).stdout


def test_a_file_survives_import_and_export(tmp_path):
    memsnap(KEPT, input="export --all -o again.msnap\n", cwd=tmp_path, status=0)
    again = diff_files(tmp_path / "again.msnap", "--show", "all")
    assert again.document == diff_files(KEPT, "--show", "all").document


def test_truncated_and_newer_files_are_refused(tmp_path):
    whole, file = KEPT.read_bytes(), tmp_path / "unnamed"
    for size in 4, 11, 12, 60, len(whole) // 2, len(whole) - 1:
        file.write_bytes(whole[:size])
        assert "truncated" in trouble("diff", file, file)
    file.write_bytes(whole[:8] + struct.pack("<I", 2) + whole[12:])
    assert "version 2" in trouble("diff", file)
    file.write_bytes(b"x" + whole[1:])
    assert "damaged" in trouble("diff", file, file)


@pytest.fixture
def large(tmp_path):
    """A dump of several chunks that does not compress, and a file made of it."""
    (tmp_path / "dump").write_bytes(random.Random(1).randbytes(5 << 20))
    memsnap("dump", input="export dump -o good.msnap\n", cwd=tmp_path, status=0)
    return tmp_path


def test_a_damaged_chunk_is_refused_when_it_is_read(large):
    contents = bytearray((large / "good.msnap").read_bytes())
    contents[len(contents) // 2] ^= 1
    (large / "bad.msnap").write_bytes(contents)
    memsnap("bad.msnap", input="list\n", cwd=large, status=0)
    message = trouble("diff", "good.msnap", "bad.msnap", cwd=large)
    assert "bad.msnap" in message and "checksum" in message
    assert "checksum" in trouble("bad.msnap", input="export dump -o copy.msnap\n", cwd=large)
    assert not (large / "copy.msnap").exists()


def test_a_failed_export_leaves_the_old_file_whole(large):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    before = (large / "good.msnap").read_bytes()
    script = "export dump -o good.msnap\nexport dump -o /dev/full\n"
    message = trouble("dump", input=script, cwd=large, preexec_fn=limit_files)
    assert message.count("cannot write") == 2
    assert (large / "good.msnap").read_bytes() == before
    assert sorted(os.listdir(large)) == ["dump", "good.msnap"]

    (large / "small").write_bytes(b"tiny")
    memsnap("small", input="export small --raw -o good.msnap\n", cwd=large, status=0)
    assert (large / "good.msnap").read_bytes() == b"tiny"
