"""Holes, protections, and mappings that come and go, through both readers."""

import pytest

from harness import build
from harness.diff import differing_addresses

PAGE = 4096
READERS = ["auto", "debugger"]
# pointer: (pages saved, pages unreadable, {offset: (old, new)}), as mappings.c arranges them.
SPANS = {
    "holed": (3, 1, {PAGE - 1: (1, 0x11), 2 * PAGE: (1, 0x12)}),
    "past_end": (4, 3, {8: (2, 0x22)}),
    "forbidden": (1, 0, {8: (3, 0x33)}),
    "locked": (1, 0, {8: (4, 0x44)}),
    "untouched_file": (1, 0, {8: (5, 0x55)}),
    "dropped_shared": (1, 0, {8: (6, 0x66)}),
    "dropped_private": (1, 0, {8: (7, 0)}),
    "growing": (1, 0, {8: (8, 0x88)}),
}


def changed_bytes(diff, start, size):
    """{offset: (old, new)} within a range."""
    found = {}
    for change in diff.of_kind("modified"):
        old, new = bytes.fromhex(change["old_hex"]), bytes.fromhex(change["new_hex"])
        for address in differing_addresses(change):
            at = address - int(change["address"], 16)
            if 0 <= address - start < size:
                found[address - start] = old[at], new[at]
    return found


@pytest.fixture(scope="module")
def mapped(module_dbg):
    dbg = module_dbg
    dbg.launch(build("mappings.c"), "BEFORE")
    dbg.at = {name: dbg.evaluate(name) for name in [*SPANS, "vanishing"]}
    for reader in READERS:
        dbg.run(f"memsnap set reader {reader}")
        dbg.save(f"whole-{reader}")
        for name, (pages, _, _) in SPANS.items():
            dbg.save(f"{name}-{reader} {dbg.at[name]:#x}+{pages * PAGE}")
    dbg.save(f"vanishing vanishing@{2 * PAGE}")
    dbg.run_to("AFTER")
    return dbg


@pytest.fixture(params=READERS)
def reader(request, mapped):
    mapped.run(f"memsnap set reader {request.param}")
    return request.param


def test_explicit_ranges(mapped, reader):
    for name, (pages, unreadable, expected) in SPANS.items():
        diff = mapped.diff(f"{name}-{reader}")
        assert changed_bytes(diff, mapped.at[name], pages * PAGE) == expected, name
        assert diff.totals["changed"] == len(expected), name
        assert diff.totals["unreadable"] == unreadable * PAGE, name
        assert diff.totals["compared"] == (pages - unreadable) * PAGE, name
    assert "unreadable" not in mapped.run(f"memdiff holed-{reader}").lower()


def test_the_whole_process(mapped, reader):
    diff = mapped.diff(f"whole-{reader}")
    for name, (pages, _, expected) in SPANS.items():
        expected = {} if name == "forbidden" else expected  # it was not writable
        assert changed_bytes(diff, mapped.at[name], pages * PAGE) == expected, name

    def spans(kind):
        return {(int(change["address"], 16), change["size"]) for change in diff.of_kind(kind)}

    assert spans("removed") == {(mapped.at["vanishing"], 2 * PAGE)}
    assert spans("added") == {(mapped.at["growing"] + PAGE, 3 * PAGE),
                              (mapped.evaluate("appearing"), 5 * PAGE)}


def test_the_readers_agree(mapped):
    diff = mapped.diff("whole-auto whole-debugger")
    assert (diff.changes, diff.totals["changed"]) == ([], 0)
    assert diff.totals["compared"] > 100_000


def test_version_names_the_reader(mapped, driver, reader):
    if driver.family == "lldb":
        assert ("reader: direct" in mapped.run("memsnap version")) == (reader == "auto")


def test_a_range_that_vanished_is_not_unchanged(mapped):
    assert mapped.diff("vanishing").totals["compared"] == 0
    mapped.error("memdiff vanishing --exit-code")


def test_twice_without_resuming(mapped, reader):
    mapped.save("first")
    mapped.save("second")
    assert mapped.diff("first second").totals["changed"] == 0
    mapped.run("memdiff first --exit-code")


def test_the_kernels_own_pages(mapped, reader):
    spans = [line.split()[0] for line in mapped.maps().splitlines() if "[v" in line]
    mapped.save("kernel " + " ".join("0x" + span.replace("-", "..0x") for span in spans))
    totals = mapped.diff("kernel").totals
    assert totals["compared"] > 0 and totals["unreadable"] > 0


def test_breakpoints_are_not_changes(mapped, reader):
    code = mapped.address("map_filled")
    mapped.save(f"code {code:#x}+256")
    mapped.save("text --section .text")
    breakpoint = mapped.break_at("map_filled")
    assert mapped.diff("code").totals["changed"] == 0
    mapped.save(f"trapped {code:#x}+256")
    mapped.delete_breakpoint(breakpoint)
    for name in "code", "trapped", "text":
        assert mapped.diff(name).totals["changed"] == 0


def test_the_debuggers_cache_is_not_stale(mapped, reader):
    start = mapped.at["holed"]
    mapped.save(f"overlap {start:#x}+600 {start + 300:#x}+600")
    mapped.write(start + 400, [0x77])
    diff = mapped.diff("overlap")
    mapped.write(start + 400, [1])
    assert changed_bytes(diff, start, PAGE) == {400: (1, 0x77)}
    assert diff.totals["compared"] == 900


@pytest.mark.one_debugger
def test_never_read(dbg):
    dbg.launch(build("mappings.c"), "BEFORE")
    start = dbg.evaluate("growing")
    dbg.run(f"memsnap set never-read {start + 8:#x}+4")
    dbg.save(f"pre {start:#x}+4K")
    dbg.run_to("AFTER")
    totals = dbg.diff("pre").totals
    assert (totals["changed"], totals["compared"], totals["not_captured"]) == (0, PAGE - 4, 4)
