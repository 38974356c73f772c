"""glibc's heap in all its ordinary states, and warnings that healthy programs cannot cause."""

import pytest

from harness import Diff, build
from harness.standalone import launcher_environment, memsnap


def tunables(**values):
    return {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{k}={v}" for k, v in values.items())}


DEBUG_MALLOC = {"LD_PRELOAD": "libc_malloc_debug.so.0"}
HUGE_PAGES = tunables(hugetlb=2)

STATES = {
    "plain": ("", "guard trim", {}),
    "sbrk": ("", "sbrk", tunables(hugetlb=1, tcache_count=1000, mxfast=160)),
    "blocked": ("", "sbrk blocked", tunables(perturb=165, tcache_max=64)),
    "huge-pages": ("", "", HUGE_PAGES),
    "no-mmap": ("", "trim", tunables(mmap_max=0, arena_max=1, tcache_count=0, mxfast=0)),
    "thresholds": ("", "", tunables(top_pad=0, trim_threshold=0, mmap_threshold=8192)),
    "checked": ("", "", {**DEBUG_MALLOC, "MALLOC_CHECK_": "3"}),
    "unchecked": ("", "", {**DEBUG_MALLOC, **tunables(top_pad=1 << 24)}),
    "static": ("-static", "blocked", {}),
    "32-bit": ("-m32", "sbrk blocked guard", {}),
    "32-bit-huge-pages": ("-m32", "trim", HUGE_PAGES),
}


def ledger(dbg, name):
    lines = (dbg.folder / name).read_text().splitlines()
    return {(int(address, 16), int(size)) for address, size in map(str.split, lines)}


def blocks(diff, kind):
    return {(int(c["address"], 16), c["size"]) for c in diff.of_kind(kind) if "block" in c}


def until(dbg, mark):
    dbg.save("pre")
    dbg.run_to(mark)
    return dbg.diff("pre")


@pytest.mark.one_debugger
@pytest.mark.parametrize("state", STATES)
def test_blocks_agree_with_the_ledger(dbg, state):
    flags, argument, env = STATES[state]
    program = build("truth/malloc_states.c", flags=f"-pthread {flags}")
    dbg.launch(program, "BEFORE", args=[argument], env=env)
    diff = until(dbg, "AFTER")
    before, after = ledger(dbg, "before"), ledger(dbg, "after")
    assert not diff.warnings
    assert len(after - before) > 200
    if "MALLOC_CHECK_" in env:
        # Its ledger has no sizes, so a block that was resized in place is not in it.
        added, removed = ({(a, 0) for a, _ in blocks(diff, kind)} for kind in ("added", "removed"))
        assert (added - removed, removed - added) == (after - before, before - after)
    else:
        assert blocks(diff, "added") == after - before
        assert blocks(diff, "removed") == before - after
    assert all("block" in c for c in diff.of_class("heap") if c["kind"] == "modified")


@pytest.mark.one_version
@pytest.mark.parametrize("state, env", [("sbrk", {}), ("blocked", {}), ("huge", HUGE_PAGES)])
def test_an_overflow_in_a_broken_up_arena(dbg, state, env):
    dbg.launch(build("truth/malloc_faults.c"), "HEALTHY", args=[state], env=env)
    diff = until(dbg, "OVERFLOWED")
    assert list(diff.warnings) == ["heap-header-overwritten"]
    assert "ends 12 bytes past its 24-byte block" in diff.warnings["heap-header-overwritten"]
    assert blocks(diff, "added") == {(dbg.evaluate("added"), 200)}
    assert not blocks(diff, "removed")
    assert diff["text@24"]["new"] == "A" * 24

    # The header of a block with a mapping of its own, and a heap that was damaged before.
    dbg.run_to("UNDERFLOWED")
    diff = dbg.diff("pre")
    assert f"header of {dbg.evaluate('large'):#x} overwritten" in dbg.run("memdiff pre")
    assert not blocks(diff, "removed")


@pytest.mark.one_version
def test_look_alikes(dbg):
    dbg.launch(build("truth/malloc_faults.c"), "ONE_ROUND", args=["look-alikes"])
    # The second stop is further on in the same frame, but a whole round of the loop lies between.
    assert not until(dbg, "NEXT_ROUND").warnings

    pooled = until(dbg, "POOLED")
    assert list(pooled.warnings) == ["no-block-bounds"]
    assert "1000 B changed outside malloc's heap" in pooled.warnings["no-block-bounds"]

    # Functions were called, but malloc has never handed out that part of the heap.
    strayed = until(dbg, "STRAYED")
    stray = dbg.evaluate("last") + 20000
    assert f"changed at {stray:#x}" in strayed.warnings["write-after-free"]
    assert [int(c["address"], 16) for c in strayed.changes if c.get("free")] == [stray]

    fresh = until(dbg, "TERMINATED").warnings["heap-header-overwritten"]
    assert "already" not in fresh and "reaches the end of its 24-byte block" in fresh
    assert "already in the old" in until(dbg, "LATER").warnings["heap-header-overwritten"]


@pytest.mark.one_version
@pytest.mark.parametrize("function, options, offences", [
    ("after_free", [], 3),
    ("after_free_in_libc", ["--region", "heap"], 1),
    ("into_top", [], 1),
    ("borrow", [], 0),
    ("borrow_by_realloc", [], 0)])
def test_check_tells_a_write_to_free_memory_from_reuse(driver, tmp_path, function, options,
                                                       offences):
    memsnap("check", "--debugger", driver.family, "-f", function, *options, "--json", "-o", "found",
            "--", build("truth/malloc_faults.c"), status=1 if offences else 0, cwd=tmp_path,
            env=launcher_environment(driver, tmp_path))
    diffs = Diff.parse_lines((tmp_path / "found").read_text())
    assert [list(diff.warnings) for diff in diffs] == [["write-after-free"]] * offences
    if function == "after_free":
        assert [diff["stale->balance"]["new"] for diff in diffs] == ["0", "-1", "-2"]


@pytest.mark.one_version
def test_a_debugger_that_inherits_the_tunables(start_debugger):
    """There malloc leaves ENOMEM behind whenever it grows, although it succeeds."""
    dbg = start_debugger(env=HUGE_PAGES)
    dbg.launch(build("truth/malloc_faults.c"), "HEALTHY", args=["huge"])
    assert list(until(dbg, "OVERFLOWED").warnings) == ["heap-header-overwritten"]
