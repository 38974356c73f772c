"""Stack memory is hidden as dead only on proof."""

import pytest

from harness import build

pytestmark = pytest.mark.one_version


def program(flags=""):
    return build("truth/lent_stacks.c", flags=f"-pthread {flags}")


def assert_target_is_listed(dbg, diff):
    target = dbg.evaluate("target")
    change, = [c for c in diff.of_kind("modified")
               if 0 <= target - int(c["address"], 16) < c["size"]]
    at = 2 * (target - int(change["address"], 16))
    assert (change["old_hex"][at:at + 2], change["new_hex"][at:at + 2]) == ("01", "2a")


def diff_until(dbg, where):
    dbg.save("pre")
    dbg.run_to(where)
    return dbg.diff("pre")


@pytest.mark.parametrize("mode, flags", [
    ("jump", ""), ("call", ""), ("call", "-O2"), ("signal", "-O2"), ("thread call", ""),
    ("heap jump", ""), ("finished mapped", "")])
def test_what_only_looks_dead_is_listed(dbg, mode, flags):
    dbg.launch(program(flags), "before", args=[mode])
    assert_target_is_listed(dbg, diff_until(dbg, "after"))


def test_the_red_zone_and_a_stack_that_glibc_keeps(dbg):
    dbg.launch(program(), "LITERAL_SET", args=["finished"])
    assert_target_is_listed(dbg, diff_until(dbg, "LITERAL_CHANGED"))

    dbg.run_to("before")
    for stop in ("after", "before"):
        diff = diff_until(dbg, stop)
        assert not diff.warnings
        assert all("block" in change for change in diff.of_class("heap"))
        assert diff.hidden["dead-stack"] > 0
