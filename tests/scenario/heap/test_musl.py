"""musl's malloc, linked statically and dynamically. Debian's shared library is stripped."""

import shutil
import subprocess

import pytest

from harness import build
from harness.odd_blocks import assert_odd_blocks_agree
from harness.standalone import diff_files
from harness.workload import (assert_agrees, assert_blocks_agree, blocks_of, check, record,
                              run_workload, workload)


def odd_blocks(flags=""):
    return build("odd_blocks.c", cc="musl-gcc", flags=flags)


@pytest.mark.one_version
@pytest.mark.parametrize("flags, seed", [("", 1), ("-static", 2)], ids=["dynamic", "static"])
def test_blocks_agree_with_the_programs_record(dbg, flags, seed):
    run_workload(dbg, workload(flags, cc="musl-gcc"), seed)
    assert_blocks_agree(dbg)
    dbg.run("memsnap verify")
    live = record(dbg, "after")
    for address, _ in record(dbg, "freed"):
        is_reused = any(0 <= address - start < size for start, size in live)
        assert ("in use" in dbg.attempt(f"memsnap where {address:#x}").output) == is_reused


@pytest.mark.only("gdb")
def test_cores_and_files_of_a_stripped_static_program(dbg):
    program = workload("-static -DHUGE_SIZE=400000", cc="musl-gcc")
    dbg.launch(program, "START", args=[3])
    dbg.save("start --region heap")
    dbg.run_to("BEFORE")
    dbg.save("before --region heap")
    dbg.run("memsnap export start before -o heap.msnap")
    before = record(dbg, "before")
    assert_agrees(diff_files("heap.msnap", "-A", cwd=dbg.folder), set(), before)

    dbg.run("gcore old.core")
    old_maps = dbg.maps()
    dbg.run_to("AFTER")
    dbg.run("gcore new.core")
    after = record(dbg, "after")
    stripped = shutil.copy(program, dbg.folder / "stripped")
    subprocess.run(["strip", stripped], check=True)
    diff = diff_files("old.core", "new.core", "--exe", stripped, "-A", cwd=dbg.folder, status=None)
    # gcore does not say that a mapping was absent, so only blocks in those of both are listed.
    for kind, blocks, maps in (("added", after - before, old_maps),
                               ("removed", before - after, dbg.maps())):
        ranges = [range(*(int(end, 16) for end in line.split()[0].split("-")))
                  for line in maps.splitlines() if " rw" in line]
        in_both = {block for block in blocks if any(block[0] in mapped for mapped in ranges)}
        assert len(in_both) > 100 and in_both <= blocks_of(diff, kind) <= blocks


@pytest.mark.one_version
def test_odd_blocks_and_damage(dbg):
    assert_odd_blocks_agree(dbg, odd_blocks())
    name, title = dbg.evaluate("name"), dbg.evaluate("title")
    dbg.run_to("OVERRUN")
    assert hex(name) in dbg.diff("sound").warnings["heap-header-overwritten"]
    dbg.save("overrun")
    dbg.run_to("UNDERRUN")
    assert f"malloc header of {title:#x} overwritten" in dbg.run("memdiff overrun")
    assert not dbg.diff("overrun").of_kind("removed"), "its size is known from before"
    assert hex(name) in dbg.attempt("memsnap verify").output


@pytest.mark.only("gdb")
def test_no_instruction_of_malloc_or_free_looks_like_damage(dbg):
    dbg.launch(odd_blocks(), "uses_after_free")
    verdicts = set()
    while dbg.run("frame").find(" main ") < 0:
        dbg.run("stepi")
        verdicts.add(dbg.attempt("memsnap verify").output.splitlines()[0].partition("): ")[2])
    assert verdicts == {"no damage found", "the heap could not be checked in full"}


@pytest.mark.one_debugger
def test_check(driver, tmp_path):
    program = workload("-DHUGE_SIZE=400000", cc="musl-gcc")
    check(driver, tmp_path, "only_allocates", program, status=0)
    assert "100 B" in check(driver, tmp_path, "leaks", program, status=1)
    assert "account->balance" in check(driver, tmp_path, "writes", program, status=1)
    # By then another thread makes the calls, whose dead stack must be hidden too.
    check(driver, tmp_path, "random_size", workload("-static", cc="musl-gcc"), status=0,
          options="--allow seed --skip 1000 --limit 1")
    assert "write after free" in check(driver, tmp_path, "uses_after_free", odd_blocks("-static"),
                                       status=1)
