"""What was asked for and not compared is said, and is never taken for "no change"."""

import ctypes
import shutil
import struct
import subprocess

import pytest

from harness import Program, build, remote
from harness.standalone import diff_files, launcher_environment, memsnap

PAGE = 4096


def causes(diff):
    return {gap["cause"] for gap in diff.document["gaps"]}


def headline(text):
    return text.splitlines()[0].split(": ", 1)[1]


@pytest.fixture
def check(driver, tmp_path):
    def run(options, program, status, *arguments, **more):
        return memsnap("check", "--debugger", driver.family, *options.split(), "--", program,
                       *arguments, status=status, cwd=tmp_path, **more,
                       env=launcher_environment(driver, tmp_path)
                       | {"ASAN_OPTIONS": "detect_leaks=0"})
    return run


@pytest.mark.one_version
def test_sealed_data_and_pointers_that_are_not_followed(dbg):
    dbg.launch(build("truth/left_out.c"), "BEFORE")
    dbg.save("pre")
    dbg.save("globals --region globals")
    dbg.save("numbers w.numbers")
    dbg.save(f"holed guarded@{3 * PAGE}")
    assert headline(dbg.run("memdiff pre --exit-code")).startswith("no change in the")
    for narrowed in "pre --module left_out", "pre --region tls", "holed", "pre -- idle":
        assert not dbg.diff(f"--exit-code {narrowed}").warnings
    dbg.run_to("AFTER")

    sealed = {"policy.admin": ("0", "1"), "hidden_policy.tries": ("3", "2")}
    assert dbg.diff("globals").values("global").items() >= sealed.items()
    diff = dbg.diff("pre")
    assert diff.values().items() >= sealed.items() and "not-covered" not in diff.warnings
    secret = dbg.evaluate("secret")
    assert diff.at(secret)[0]["new_hex"].startswith("06")

    for narrowed in "pre -- w.numbers", "numbers":
        text = dbg.run(f"memdiff {narrowed}")
        assert headline(text) == "no change in w.numbers itself; 1 pointer in it was not followed"
        assert "w.numbers.items@N" in text
        assert set(dbg.diff(f"--exit-code {narrowed}").warnings) == {"not-followed"}
    assert dbg.diff("pre -- w.numbers w.numbers.items@4").values() == {
        "w.numbers.items[1]": ("0", "1")}
    assert not dbg.diff("pre -- w.numbers w.numbers.items@4").warnings
    assert set(dbg.diff("pre -- w.numbers.items").warnings) == {"not-followed"}
    assert dbg.diff("pre -- w").document["gaps"] == [
        {"cause": "not-followed", "what": "w", "pointers": 2}]

    for narrowed in "numbers -- w.numbers.length untouched", "numbers --region heap -- w.numbers":
        assert "not-covered" in dbg.diff(narrowed).warnings
        assert "not covered" in headline(dbg.run(f"memdiff {narrowed}"))
        assert "cannot tell" in dbg.error(f"memdiff --exit-code {narrowed}")


@pytest.mark.one_version
def test_a_gap_reaches_traces_logs_and_files(dbg):
    program = build("truth/left_out.c")
    dbg.launch(program, "BEFORE")
    secret = dbg.evaluate("secret")
    dbg.run(f"memsnap set never-read {secret:#x}+{PAGE}")
    assert "never-read" in dbg.save("a")
    dbg.save("b")
    dbg.run("memsnap export a b -o both.msnap")
    both = dbg.folder / "both.msnap"
    diff = diff_files(both, status=2)
    assert diff.document["gaps"] == [
        {"cause": "never-read", "space": "host", "address": f"{secret:#x}", "bytes": PAGE}]
    assert "never-read" in diff.warnings["not-covered"]
    memsnap("diff", both, "--region", "globals", status=0)
    memsnap("diff", both, "--ignore", f"{secret:#x}+{PAGE}", status=0)
    memsnap("diff", both, "--html", "-o", dbg.folder / "page.html", status=2)
    assert "not covered" in (dbg.folder / "page.html").read_text()

    dbg.run("memsnap trace nothing -o calls.txt")
    dbg.resume()
    assert "not covered: 4 KiB" in headline((dbg.folder / "calls.txt").read_text())
    assert "no change" not in (log := dbg.run("memsnap log")) and "never-read" in log
    assert "1 not compared" in dbg.run("memsnap trace")


@pytest.mark.one_version
def test_check_sees_a_sealed_global(check):
    assert ".admin  0 -> 1" in check("--function reseal", build("truth/left_out.c"), 1).stdout


def give_up_tracing_others():
    """Even root then has to leave an undumpable process's map alone. Other users lack it anyway."""
    pr_capbset_drop, cap_sys_ptrace = 24, 19
    ctypes.CDLL(None).prctl(pr_capbset_drop, cap_sys_ptrace, 0, 0, 0)


@pytest.mark.only("gdb")
def test_check_never_passes_a_process_that_hides_its_map(check):
    """LLDB cannot leave a breakpoint in such a process."""
    done = check("--function bump", build("truth/left_out.c"), None, "undumpable",
                 preexec_fn=give_up_tracing_others)
    assert done.returncode == 2 or (done.returncode == 1 and "0 -> 1" in done.stdout)


@pytest.mark.one_version
def test_a_container_whose_elements_moved(dbg):
    dbg.launch(build("truth/moving_elements.cpp"), "BEFORE")
    dbg.save("a numbers")
    dbg.run_to("CHANGED")
    dbg.save("b numbers")
    assert dbg.diff("a b -- numbers").values() == {"numbers[1]": ("2", "20")}
    dbg.run_to("MOVED")
    dbg.run("memdiff b --update")
    dbg.run_to("AFTER")
    moved = dbg.diff("b")
    assert moved.values() == {"numbers[2]": ("3", "30")} and moved.warnings == {}


@pytest.mark.one_version
def test_locals_in_a_fake_stack(check, dbg):
    program = build("truth/fake_stack.c", cc="clang-19",
                    flags="-fsanitize=address -fsanitize-address-use-after-return=always")
    assert ".id  1 -> 7" in check("--function fill --region stack", program, 1).stdout
    check("--function pure", program, 0)
    assert ".id  1 -> 7" in check("--function fill", program, 1).stdout
    dbg.launch(program, "BEFORE")
    dbg.save("pre --region stack")
    dbg.run_to("INSIDE")
    diff = dbg.diff("pre")
    assert diff.values()["request.id"] == ("1", "7") and not diff.warnings
    assert diff["table"]["kind"] == "added"


@pytest.mark.only("gdb")
def test_with_no_memory_map_the_heap_is_not_covered(targets, tmp_path):
    program = build("truth/two_cores.c", flags="-static")
    path = tmp_path / "stub"
    # Newer versions of QEMU would send the map.
    dbg, _ = targets.attach(remote.stub("qemu-x86_64", "-g", path, program, path=path), program,
                            answers={b"vFile:open": b"F-1,2"})
    dbg.run_to("READY")
    assert "no memory map" in dbg.save("pre")
    dbg.save("named *account")
    dbg.save("globals --region globals")
    assert causes(dbg.diff("pre")) == {"no-memory-map"}
    assert headline(dbg.run("memdiff pre")).endswith("not covered: the heap")
    assert "no memory map" in dbg.error("memdiff pre --exit-code")
    for narrowed in "named", "globals", "pre --region globals", "pre -- steps":
        assert not dbg.diff(f"--exit-code {narrowed}").warnings


@pytest.mark.only("gdb")
def test_with_no_memory_map_unlisted_libraries_are_not_covered(targets, tmp_path):
    """The program is stopped before its loader has run, and the loader's file is not found."""
    program = build("truth/two_cores.c", flags="-no-pie")
    path = tmp_path / "stub"
    dbg, _ = targets.attach(remote.stub("qemu-x86_64", "-g", path, program, path=path), program,
                            answers={b"vFile:open": b"F-1,2"})
    dbg.run("set sysroot /nonexistent")
    dbg.save("pre --region globals")
    assert causes(dbg.diff("pre")) == {"no-module-file"}
    assert not dbg.diff("pre --exit-code --module two_cores").warnings


def put_notes_first(core):
    """Moves gcore's notes before its memory, where the kernel has them. Returns its offsets."""
    old = core.read_bytes()
    (table,), (count,) = struct.unpack_from("<Q", old, 32), struct.unpack_from("<H", old, 56)
    new = bytearray(old[:table + 56 * count])
    struct.pack_into("<Q", new, 40, 0)
    struct.pack_into("<3H", new, 58, 0, 0, 0)
    offsets = {}
    for at in range(table, table + 56 * count, 56):
        kind, flags, offset, address, _, size, span, _ = struct.unpack_from("<2I6Q", old, at)
        new += bytes(-len(new) % PAGE)
        struct.pack_into("<2I6Q", new, at, kind, flags, len(new), address, 0, size, span, 1)
        offsets[address] = len(new)
        new += old[offset:offset + size]
    core.write_bytes(new)
    return offsets


def test_cores_without_their_program_and_cut_short(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = Program(shutil.copy(build("truth/two_cores.c"), tmp_path / "program"))
    for name, arguments in ("first", ()), ("second", ("changed",)):
        with program.running(*arguments) as process:
            subprocess.run(["gdb", "-nx", "-batch", "-readnever", "-p", str(process.pid), "-ex",
                            f"gcore {name}"], check=True, capture_output=True)
            with open(f"/proc/{process.pid}/maps") as maps:
                [heap] = [int(line.split("-")[0], 16) for line in maps if "[heap]" in line]
    offsets = put_notes_first(tmp_path / "second")
    (tmp_path / "cut").write_bytes((tmp_path / "second").read_bytes()[:offsets[heap]])

    assert diff_files("first", "second").values()["account->balance"] == ("50", "45")
    for pair in ("first", "cut"), ("cut", "first"):
        diff = diff_files(*pair)
        assert set(diff.values()["steps"]) == {"1", "2"} and "core-truncated" in causes(diff)
        assert not diff.of_kind("added") and not diff.of_kind("removed")
        assert "not-covered" in diff_files(*pair, "--region", "heap", status=2).warnings
    assert "nothing could be compared" in memsnap("diff", "first", "cut", "--", "*account",
                                                  status=2).stdout

    (tmp_path / "program").unlink()
    diff = diff_files("first", "second", "--region", "globals")
    changes = {(change.get("old_hex"), change.get("new_hex")) for change in diff.changes}
    assert changes >= {("01", "02"), ("11", "5a")} and "steps" not in diff
    assert "no-module-file" in causes(
        diff_files("first", "first", "--section", ".data", status=2))
    memsnap("diff", "first", "first", status=0)
