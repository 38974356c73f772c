"""`memsnap check` tells what malloc does to the heap from what the function does."""

import pytest

from harness import Diff, build
from harness.standalone import launcher_environment, memsnap

pytestmark = pytest.mark.one_version

CAVEAT = "a write after free is not ruled out"


@pytest.fixture
def check(driver, tmp_path):
    def run(deed, *options, status, env=None):
        program = build("truth/checked_heap.c", flags="-pthread -w")
        done = memsnap("check", "--debugger", driver.family, "-f", "subject", *options, "--json",
                       "-o", "found", "--", program, deed, status=status, cwd=tmp_path,
                       env={**launcher_environment(driver, tmp_path), **(env or {})})
        return Diff.parse_lines((tmp_path / "found").read_text())[0] if status else done.stdout
    return run


@pytest.mark.parametrize("deed", ["first", "grow", "shrink", "thread"])
def test_memory_that_only_malloc_holds_is_no_offence(check, deed):
    assert "changed nothing in 1 call" in check(deed, status=0)


def test_an_allowed_block_may_take_its_mapping_with_it(check):
    assert "only what is allowed" in check("release", "--allow", "*given", status=0)


@pytest.mark.parametrize("deed, detail, size", [
    ("leak", "allocated", 7 * 100000), ("mmap", "mapped", 1 << 20), ("sbrk", "grew", 1 << 20)])
def test_memory_that_the_program_holds_is_one(check, deed, detail, size):
    added = check(deed, status=1).of_kind("added")
    assert sum(change["size"] for change in added if change["detail"] == detail) >= size


@pytest.mark.parametrize("deed", ["write-after", "write-after-own"])
def test_a_write_after_a_free_of_the_same_call(check, deed):
    warning = check(deed, "--allow", "*given", status=1).warnings["write-after-free"]
    assert "was freed, and then changed" in warning


@pytest.mark.parametrize("deed", ["write-before", "reuse"])
def test_a_write_before_the_last_free_is_cleared(check, deed):
    assert CAVEAT not in check(deed, "--allow", "*given", status=0)


def test_what_malloc_writes_into_a_free_block_is_no_offence(check):
    assert "passed" in check("bins", status=0, env={"MALLOC_PERTURB_": "165"})


def test_a_pass_says_what_it_could_not_judge(check):
    verdict = check("write-after-many", "--allow", "*given", status=0)
    assert f"{CAVEAT} for 1 changed byte in" in verdict and "trace subject --show freed" in verdict
