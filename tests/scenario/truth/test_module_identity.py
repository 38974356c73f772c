"""Names come from the file that the process has loaded, whatever its path leads to now."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import Program, build, remote
from harness.standalone import diff_files, launcher_environment, memsnap

pytestmark = pytest.mark.one_version

NO_ID = "-Wl,--build-id=none"
# What lets root open /proc/PID/map_files.
AS_A_USER = (["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]
             if os.geteuid() == 0 else [])
ONE_CALL = {"rounds": ("1", "2"), "served": ("1", "2")}


def library(flags="", name="plug.so"):
    return build("truth/counting_library.c", flags=f"-shared -fPIC {flags}", name=name)


def host(flags=""):
    return build("truth/library_host.c", flags=flags)


def install(program, path):
    """As a package manager does: the old file is unlinked, and lives on where it is mapped."""
    path.unlink(missing_ok=True)
    shutil.copy(program, path)
    return Program(path, program.sources)


@contextlib.contextmanager
def waiting(*command):
    with Program(command[0]).running(*command[1:]) as process:
        assert process.first_line == "ready\n"
        yield process


def one_call(dbg, program, process):
    """Attaches, and gives the globals' diff. The debugger may have the wrong lines, so it is not
    asked to stop at one: the program waits in getchar, and ends in exit."""
    dbg.attach(program, process.pid)
    try:
        dbg.save("pre")
        process.stdin.close()
        dbg.run_to("exit")
        return dbg.diff("pre --region globals")
    finally:
        dbg.kill()  # or the program could never be waited for


def counters(diff):
    return {path: values for path, values in diff.values("global").items()
            if path in ("rounds", "laps", "served", "failures")}


def notes(diff):
    return [warning["text"] for warning in diff.document["warnings"]
            if warning["text"].startswith("no names")]


def may_open_mapped_files(pid):
    return os.access(next(Path(f"/proc/{pid}/map_files").iterdir()), os.R_OK)


def assert_unnamed(diff, why):
    assert counters(diff) == {"rounds": ("1", "2")}
    assert len(notes(diff)) == 1 and "no names for plug.so" in notes(diff)[0]
    assert why in notes(diff)[0]


@pytest.mark.parametrize("wrapper", [[], AS_A_USER], ids=["as it is", "as a user"])
def test_files_that_were_replaced_or_deleted_before_the_attach(start_debugger, wrapper):
    dbg = start_debugger(wrapper=wrapper)
    for number, (flags, is_replaced) in enumerate([("", True), (NO_ID, True), ("", False)]):
        folder = dbg.folder / str(number)
        folder.mkdir()
        # Each round has builds of its own, or the one before would have left them open.
        flags += f" -DUNIQUE={number} -Wl,--defsym=round_{number}=0"
        program = install(host(flags), folder / "host")
        plug = install(library(flags), folder / "plug.so")
        with waiting(*wrapper, program, "plain", plug) as process:
            install(host(f"{flags} -DROUNDS=laps"), program.path)
            install(library(f"{flags} -DCOUNTER=failures"), plug.path)
            if not is_replaced:
                plug.path.unlink()
            is_in_reach = not wrapper and may_open_mapped_files(process.pid)
            diff = one_call(dbg, program, process)
        if is_in_reach:
            assert counters(diff) == ONE_CALL and not notes(diff)
        else:
            assert_unnamed(diff, "rebuilt or replaced" if is_replaced else "is gone")


def gcore(process, path):
    subprocess.run(["gdb", "-nx", "-batch", "-readnever", "-p", str(process.pid), "-ex",
                    f"gcore {path}"], check=True, capture_output=True)


@pytest.mark.parametrize("flags", ["", NO_ID])
def test_a_rebuild_whose_data_is_whole_pages_away(start_debugger, flags):
    """GDB takes such a file for prelinked, and places it where the process has no first page."""
    dbg = start_debugger(wrapper=AS_A_USER)
    plug = install(library(f"{flags} -DPAGES=3"), dbg.folder / "plug.so")
    for pages in 1, 5:
        install(library(f"{flags} -DPAGES=3"), plug.path)
        with waiting(*AS_A_USER, host(), "crowded", plug) as process:
            gcore(process, dbg.folder / f"core{pages}")
            install(library(f"{flags} -DPAGES={pages} -DCOUNTER=failures"), plug.path)
            assert_unnamed(one_call(dbg, host(), process), "rebuilt or replaced")
    for pages in 1, 5:
        install(library(f"{flags} -DPAGES={pages} -DCOUNTER=failures"), plug.path)
        dbg.load(host(), core=dbg.folder / f"core{pages}")
        assert "no file for plug.so" in dbg.error("memsnap save false failures")
        dbg.save("own rounds")
        dbg.save("globals --region globals")
        assert "not covered" in dbg.run("memdiff globals --section .data")


def test_libraries_that_the_debugger_may_not_list(start_debugger):
    dbg = start_debugger(wrapper=AS_A_USER)
    for how in "memfd", "mapped":
        with waiting(*AS_A_USER, host(), how, library()) as process:
            diff = one_call(dbg, host(), process)
        assert counters(diff) == ONE_CALL and not notes(diff)


def test_two_copies_of_a_library_and_of_libc(dbg):
    # lld begins every segment of a small library in the file's first page.
    arguments = ["twice", library("-fuse-ld=lld -Wl,--no-as-needed -lc")]
    dbg.launch(host(), "BEFORE", args=arguments)
    assert dbg.maps().count("libc.so.6") >= 8
    dbg.save("pre")
    dbg.save("second plug.so#2::served")
    dbg.run_to("AFTER")
    dbg.save("post")
    called = {"plug.so#2::served": ("1", "2")}
    assert dbg.diff("pre").values("global") == {"rounds": ("1", "2"), **called}
    assert dbg.diff("second").values() == called
    assert "plug.so#1::served" in dbg.error("memsnap save which served")
    assert "block" in dbg.run(f"memsnap where {dbg.evaluate('library'):#x}")

    dbg.kill()
    dbg.restart("AFTER", args=arguments)
    assert not dbg.diff("post --module plug.so").changes


@pytest.mark.only("gdb")  # LLDB takes the stripped one on attaching
def test_a_copy_with_debug_info_stands_for_a_stripped_program_without_a_build_id(dbg):
    stripped = dbg.folder / "stripped"
    subprocess.run(["strip", host(NO_ID), "-o", stripped], check=True)
    with waiting(stripped, "plain", library()) as process:
        diff = one_call(dbg, host(NO_ID), process)
    assert counters(diff) == ONE_CALL


@pytest.mark.parametrize("how, flags", [("rename", ""), ("overwrite", ""), ("overwrite", NO_ID)])
def test_another_build_at_the_same_address(dbg, how, flags):
    plug = install(library(flags), dbg.folder / "plug.so")
    other = install(library(f"{flags} -DCOUNTER=failures"), dbg.folder / "other.so")
    dbg.launch(host(), "BEFORE", args=[how, plug, other])
    dbg.save("pre")
    dbg.save("one served")
    address = dbg.address("served")
    dbg.run_to("AFTER")
    dbg.save("post")
    assert dbg.peek(address, 4) == (2).to_bytes(4, "little")

    dbg.run("memsnap export pre post -o both.msnap")
    for diff in dbg.diff("pre"), dbg.diff("one"), diff_files(dbg.folder / "both.msnap"):
        there = [change["kind"] for change in diff.changes
                 if 0 <= address - int(change["address"], 16) < change["size"]]
        assert sorted(there) == ["added", "removed"]
        assert "plug.so was unloaded" in diff.warnings["different-builds"]
    for words in "one", "one --force", "pre --force":
        assert "plug.so that was there has been unloaded" in dbg.error(f"memsnap restore {words}")
    assert dbg.peek(address, 4) == (2).to_bytes(4, "little")
    dbg.run("memsnap restore pre rounds")
    assert dbg.evaluate("rounds") == 1


def test_anonymous_memory_where_a_library_had_its_bss(dbg):
    plug = install(library(), dbg.folder / "plug.so")
    dbg.launch(host(), "BEFORE", args=["unload", plug])
    dbg.save("last tallies[4095]")
    dbg.save("counter served")
    dbg.run_to("SERVED")

    plug.path.rename(dbg.folder / "moved.so")
    assert dbg.diff("counter").values() == {"served": ("1", "2")}
    dbg.run("memsnap restore counter")
    assert not dbg.diff("counter").changes

    dbg.run_to("AFTER")
    assert sorted(change["kind"] for change in dbg.diff("last").changes) == ["added", "removed"]
    assert "has been unloaded" in dbg.error("memsnap restore last")


def test_a_core_whose_files_were_rebuilt(dbg):
    for flags in "", NO_ID:
        folder = dbg.folder / f"built{len(flags)}"
        folder.mkdir()
        program = install(host(flags), folder / "host")
        plug = install(library(flags), folder / "plug.so")
        with waiting(program, "plain", plug) as process:
            gcore(process, folder / "core")
        install(library(f"{flags} -DCOUNTER=failures"), plug.path)
        assert "no names for" in memsnap(input=f"import {folder}/core\n", status=0).stdout
        dbg.load(program, core=folder / "core")
        assert "no names for plug.so" in dbg.save("all") + dbg.run("memsnap show all")
        dbg.save("own rounds")


@pytest.mark.only("gdb")
def test_a_line_from_another_build_is_not_given_as_the_place(dbg):
    program = install(host("-no-pie"), dbg.folder / "host")
    with waiting(program, "plain", library()) as process:
        install(host("-no-pie -DROUNDS=laps"), program.path)
        copy = install(program, dbg.folder / "copy")
        dbg.attach(copy, process.pid)
        try:
            dbg.run(f"symbol-file {copy}")
            dbg.select_frame(int(re.search(r"#(\d+) .* main \(", dbg.run("backtrace"))[1]))
            assert "library_host.c:" in dbg.run("frame")
            assert "Saved pre (main)" in dbg.save("pre rounds")
        finally:
            dbg.kill()


def test_a_stub_whose_program_is_another_build(targets, tmp_path):
    placed = "-Wl,--section-start=.note.gnu.build-id=0x100000"
    running, rebuilt = (remote.cortex_m_firmware(f"{placed},--build-id=0x{digit * 40}")
                        for digit in "12")
    for firmware, is_refused in (running, False), (rebuilt, True):
        board = remote.cortex_m(running, tmp_path / f"stub{is_refused}")
        dbg, _ = targets.attach(board, firmware)
        saved = dbg.save("ram 0x20000000+64")
        assert ("no names for sensor.elf" in saved) == is_refused


@pytest.mark.one_debugger
def test_the_loader_and_libc_are_not_known_by_their_file_names(dbg, driver):
    loader = shutil.copy("/lib64/ld-linux-x86-64.so.2", dbg.folder / "interpreter")
    program = host(f"-Wl,--dynamic-linker={loader}")
    for name in "ld-plugin.so", "libc.so.mine":
        dbg.launch(program, "BEFORE", args=["rename", install(library(), dbg.folder / name),
                                            install(library("-O1"), dbg.folder / "other.so")])
        dbg.save("pre")
        dbg.run_to("SERVED")
        assert counters(dbg.diff("pre")) == ONE_CALL
        assert "block" in dbg.run(f"memsnap where {dbg.evaluate('library'):#x}")
        dbg.run_to("AFTER")
        shown = dbg.diff("pre --show loader --module interpreter")
        assert shown.changes and shown.changes == shown.of_class("loader")
        dbg.kill()

    checked = memsnap("check", "-f", "serve", "--", host(), "plain", library(name="ld-plugin.so"),
                      env=launcher_environment(driver, dbg.folder), status=1)
    assert "served" in checked.stdout
