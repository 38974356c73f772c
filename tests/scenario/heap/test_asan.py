"""AddressSanitizer's malloc: GCC's shared runtime, and those that Clang links into a program."""

import re

import pytest

from harness import build
from harness.odd_blocks import assert_odd_blocks_agree
from harness.standalone import diff_files
from harness.workload import (assert_agrees, assert_blocks_agree, check, record, run_workload,
                              workload)

FLAGS = "-fsanitize=address -DHUGE_SIZE=4000000"


def options(more=""):
    return {"ASAN_OPTIONS": f"detect_leaks=0:{more}"}


@pytest.mark.one_debugger
@pytest.mark.parametrize("cc, seed, more", [
    ("gcc", 1, "detect_stack_use_after_return=1"),
    ("clang-14", 2, "quarantine_size_mb=1:redzone=64"),
    ("clang-19", 3, "quarantine_size_mb=4")])
def test_blocks_agree_with_the_programs_record(dbg, cc, seed, more):
    run_workload(dbg, workload(FLAGS, cc=cc), seed, options(more))
    assert_blocks_agree(dbg)
    dbg.run("memsnap verify")
    if cc == "gcc":  # nothing has left its quarantine
        for address, size in record(dbg, "freed"):
            said = dbg.run(f"memsnap where {address + size - 1:#x}")
            assert re.search(rf"block +{address:#x}\+.* free \(in quarantine\)", said)


@pytest.mark.only("gdb")
def test_a_file_of_the_heap_alone(dbg):
    dbg.launch(workload(FLAGS, cc="clang-19"), "START", args=[4], env=options())
    dbg.save("old --region heap")
    dbg.run_to("BEFORE")
    dbg.save("new --region heap")
    dbg.run("memsnap export old new -o heap.msnap")
    diff = diff_files("heap.msnap", "-A", cwd=dbg.folder)
    assert_agrees(diff, set(), record(dbg, "before"))


@pytest.mark.one_version
def test_odd_blocks_and_an_overwritten_header(dbg):
    assert_odd_blocks_agree(dbg, build("odd_blocks.c", flags=FLAGS), options())
    dbg.run_to("OVERRUN")
    dbg.save("overrun")
    dbg.run_to("UNDERRUN")
    diff = dbg.diff("overrun")
    assert hex(dbg.evaluate("title")) in diff.warnings["heap-header-overwritten"]
    assert not diff.of_kind("removed"), "the shadow still shows the block"


@pytest.mark.one_debugger
def test_check(driver, tmp_path):
    def run(function, program, status):
        return check(driver, tmp_path, function, program, status=status)

    for cc in "gcc", "clang-19":
        run("only_allocates", workload(FLAGS, cc=cc), 0)
    assert "100 B" in run("leaks", workload(FLAGS, cc="clang-19"), 1)
    assert "account->balance" in run("writes", workload(FLAGS, cc="gcc"), 1)
    assert "write after free" in run("uses_after_free", build("odd_blocks.c", flags=FLAGS), 1)
    run("reuses", build("deleted.cpp", flags=FLAGS), 0)
