"""Pools that a description declares, against the program's own record of its slots."""

import pytest

from harness import build
from harness.paths import PROGRAMS
from harness.workload import blocks_of, check, record

RULES = PROGRAMS / "described/pools.memtypes"


def program():
    return build("described/pools.c", flags="-pthread")


@pytest.mark.one_version
@pytest.mark.parametrize("seed", [1, 2])
def test_slots_agree_with_the_programs_record(dbg, seed):
    dbg.launch(program(), "BEFORE", args=[seed])
    dbg.run(f"memsnap describe {RULES}")
    dbg.save("before")
    dbg.run_to("AFTER")
    before, after = record(dbg, "before"), record(dbg, "after")
    diff = dbg.diff("before")
    assert after - before and blocks_of(diff, "added") == after - before
    assert before - after and blocks_of(diff, "removed") == before - after
    assert not diff.warnings
    assert diff.values()["favourite->stock"] == ("0", "250")
    assert not {"spare_items", "arena->returned", "arena->top"} & set(diff.paths)
    assert f"with {len(after) + 2} blocks in use" in dbg.run("memsnap verify")
    for address, _ in sorted(before - after)[::8]:
        assert "free" in dbg.run(f"memsnap where {address:#x}")

    # A free list with a cycle says nothing of the slots that it has lost.
    dbg.save("sound")
    dbg.run_to("CYCLE")
    diff = dbg.diff("sound")
    assert "pools.memtypes:5" in diff.warnings["description"]
    assert not diff.of_kind("added") and not diff.of_kind("removed")
    assert diff.at(dbg.evaluate("arena->returned"))
    assert "cannot tell" in dbg.error("memsnap verify")


@pytest.mark.one_version
def test_check_passes_a_function_that_gives_back_what_it_took(driver, tmp_path):
    described = f"--describe {RULES}"
    assert "check passed" in check(driver, tmp_path, "tidy", program(), status=0, options=described)
    assert "1 block allocated (48 B)" in check(driver, tmp_path, "leaky", program(), status=1,
                                               options=described)
    check(driver, tmp_path, "tidy", program(), status=1)
