"""Debian's stripped jemalloc and mimalloc, and the jemalloc that Redis bundles."""

import json
import re

import pytest

from harness import Diff, build, redis
from harness.standalone import diff_files
from harness.workload import (assert_agrees, assert_blocks_agree, blocks_of, check, record,
                              run_workload, workload)

LIBRARIES = {"jemalloc": "libjemalloc.so.2", "mimalloc": "libmimalloc.so.2"}
ALLOCATORS = [*LIBRARIES, "bundled"]


def bundled_flags():
    return f"{redis.source()}/deps/jemalloc/lib/libjemalloc.a -pthread -lm"


def workload_for(allocator, **options):
    if allocator == "bundled":
        return workload(f"-DPREFIX=je_ {bundled_flags()}", **options)
    # mimalloc aligns a block by returning a pointer into it, which the record would take for one.
    return workload(f"-DALIGNS={int(allocator == 'jemalloc')} -l:{LIBRARIES[allocator]}", **options)


def misuse(allocator):
    return build("allocator_misuse.c",
                 flags=f"-D{allocator.upper()} -fno-builtin -pthread -l:{LIBRARIES[allocator]}")


def variables_of(diff):
    return {re.match(r"\w*", change["path"] or "")[0] for change in diff.of_class("global")}


def damage_of(dbg):
    """{code: block}, from a check that left nothing in doubt."""
    dbg.attempt("memsnap verify --json -o verify.json")
    report = json.loads((dbg.folder / "verify.json").read_text())
    assert not any(part["doubt"] for part in report["not_checked"])
    return {damage["code"]: int(damage["block"]["address"], 16) for damage in report["damage"]}


@pytest.mark.one_version
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_blocks_agree_with_the_programs_record(dbg, allocator):
    run_workload(dbg, workload_for(allocator), seed=len(dbg.driver.family))
    diff = assert_blocks_agree(dbg)
    assert variables_of(diff) <= {"slots", "freed", "seed", "free_count", "is_last_turn", "turns",
                                  "__nptl_nthreads"}
    assert not [c for c in diff.of_class("tls") if "malloc" in c.get("module", "")]
    assert not damage_of(dbg)
    live = record(dbg, "after")
    gone = [address for address, _ in record(dbg, "freed")
            if not any(0 <= address - start < size for start, size in live)]
    assert len(gone) > 10
    for address in gone[:10]:
        assert "in use" not in dbg.run(f"memsnap where {address:#x} --in after")


@pytest.mark.only("gdb")
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_files_cores_and_the_heap_alone(dbg, allocator):
    program = workload_for(allocator)
    dbg.launch(program, "BEFORE", args=[5])
    for name in "before", "after":
        if name == "after":
            dbg.run_to("AFTER")
        dbg.save(name)
        dbg.save(f"heap_{name} --region heap")
        dbg.run(f"gcore {name}.core")
    dbg.run("memsnap export before after -o both.msnap")
    before, after = record(dbg, "before"), record(dbg, "after")
    assert_agrees(diff_files(dbg.folder / "both.msnap", resolve=False), before, after)
    diff = dbg.diff("heap_before heap_after")
    assert blocks_of(diff, "added") == after - before
    assert blocks_of(diff, "removed") == before - after
    # gcore leaves out some mappings, so it cannot be told that one has come or gone.
    cores = [dbg.folder / f"{name}.core" for name in ("before", "after")]
    diff = diff_files(*cores, resolve=False)
    for kind, expected in ("added", after - before), ("removed", before - after):
        assert blocks_of(diff, kind) <= expected
        assert len(blocks_of(diff, kind)) > 0.8 * len(expected)
    assert "no-block-bounds" not in diff.warnings
    for core in cores:
        core.unlink()


@pytest.mark.one_debugger
@pytest.mark.parametrize("allocator, env", [
    ("jemalloc", {"MALLOC_CONF": "tcache:false,retain:false,cache_oblivious:false"}),
    ("jemalloc", {"MALLOC_CONF": "dirty_decay_ms:0,tcache_max:4000000,narenas:1,dss:primary"}),
    ("mimalloc", {"MIMALLOC_DECOMMIT_DELAY": "0", "MIMALLOC_SEGMENT_DECOMMIT_DELAY": "0"}),
    ("bundled", {"LD_PRELOAD": LIBRARIES["jemalloc"]}),
    ("bundled", {"LD_PRELOAD": LIBRARIES["mimalloc"]})],
    ids=["no-caches", "large-caches", "purging", "two-jemallocs", "beside-mimalloc"])
def test_other_settings_and_two_at_once(dbg, allocator, env):
    run_workload(dbg, workload_for(allocator), seed=7, env=env)
    assert "__curbrk" not in variables_of(assert_blocks_agree(dbg))


@pytest.mark.one_debugger
def test_slabs_of_other_sizes_are_not_guessed_at(dbg):
    run_workload(dbg, workload_for("jemalloc"), env={"MALLOC_CONF": "slab_sizes:1-16000:16"})
    diff = dbg.diff("before")
    assert list(diff.warnings) == ["no-block-bounds"]
    assert not any("block" in change for change in diff.changes)


@pytest.mark.one_debugger
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_check_passes_what_only_allocates_and_frees(driver, tmp_path, allocator):
    program = workload_for(allocator)
    assert "nothing in 3 calls" in check(driver, tmp_path, "only_allocates", program, status=0)
    assert "1 block allocated (112 B)" in check(driver, tmp_path, "leaks", program, status=1)
    assert "account->balance" in check(driver, tmp_path, "writes", program, status=1)


@pytest.mark.one_debugger
@pytest.mark.parametrize("allocator", LIBRARIES)
def test_check_judges_freed_blocks(driver, tmp_path, allocator):
    program = misuse(allocator)
    check(driver, tmp_path, "allocates_in_a_thread", program, status=0)
    check(driver, tmp_path, "uses_a_block_again", program, status=0)
    output = check(driver, tmp_path, "frees_and_then_writes", program, status=1,
                   options="--allow *second")
    assert "was freed, and then changed at second->total" in output


@pytest.mark.one_version
@pytest.mark.parametrize("allocator", LIBRARIES)
def test_freed_blocks_and_the_programs_own_caches(dbg, allocator):
    dbg.launch(misuse(allocator), "READY")
    dbg.save("ready")
    dbg.run_to("OWN_CACHE")
    diff = dbg.diff("ready")
    assert not diff.warnings
    (small, small_size), (large, large_size) = sorted(blocks_of(diff, "added"), key=lambda b: b[1])
    assert (small, small_size) == (dbg.evaluate("own_cache_block"), 512)
    assert large <= dbg.evaluate("aligned") <= large + large_size - 5000

    for function in "writes_to_a_block_freed_before", "uses_a_block_again":
        dbg.run(f"memsnap trace {function} --json -o {function}.json")
    dbg.run_to("HEALTHY")
    wrong, = Diff.parse_lines((dbg.folder / "writes_to_a_block_freed_before.json").read_text())
    assert "stale->amount" in wrong.warnings["write-after-free"]
    for right in Diff.parse_lines((dbg.folder / "uses_a_block_again.json").read_text()):
        assert not right.warnings and not right.of_class("heap")

    assert not damage_of(dbg)
    dbg.save("healthy")
    dbg.run_to("LINK")
    diff = dbg.diff("healthy")
    assert "neighbours[1]->id" in diff.warnings["write-after-free"]
    # The blocks behind mimalloc's broken link are still free.
    assert not diff.of_kind("added")
    assert list(damage_of(dbg).values()) == [dbg.evaluate("neighbours[1]")] * (
        allocator == "mimalloc")
    dbg.run_to("TWICE")
    assert damage_of(dbg)["double-free"] == dbg.evaluate("neighbours[4]")


@pytest.mark.only("gdb")
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_thread_inside_the_allocator_is_no_damage(dbg, allocator):
    dbg.launch(workload_for(allocator), "BEFORE")
    inside = 0
    for _ in range(40):
        dbg.save("pre")
        dbg.run("stepi 23")
        assert "warning" not in dbg.run("memdiff pre")
        dbg.attempt("memsnap verify --json -o verify.json")
        report = json.loads((dbg.folder / "verify.json").read_text())
        assert not report["damage"]
        inside += any(part["doubt"] for part in report["not_checked"])
    assert 0 < inside < 40


@pytest.mark.one_debugger
def test_a_bundled_jemalloc_hides_only_its_own_variables(dbg):
    dbg.launch(build("jemalloc_namesakes.c", flags=bundled_flags()), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    changed = [c for c in diff.of_kind("modified") if c["class"] != "local" and c["path"]]
    assert sorted(re.search(r"\w+$", c["path"].removesuffix("[0]"))[0] for c in changed) == [
        "b0", "init_lock", "je_requests", "libcs", "ours", "tsd_calls"]
    assert diff.document["blocks"]["allocated"] == 20 and not diff.warnings


@pytest.mark.one_debugger
def test_redis_counts_the_same_bytes(dbg):
    with redis.Redis(dbg) as server:
        server.ask("SET", "first", 1)
        before = dbg.evaluate("*(long *)&used_memory")
        dbg.save("pre")
        server.ask_each(*[("SET", f"key{i}", "x" * 5 * i) for i in range(60)], ("DEL", "first"),
                        ("SETRANGE", "large", 300000, "x"))
        diff = dbg.diff("pre")
        after = dbg.evaluate("*(long *)&used_memory")
    assert diff.document["blocks"]["net_bytes"] == after - before
    assert not diff.warnings
    assert variables_of(diff) <= {"server", "redisCommandTable", "used_memory"}
    assert not [c for c in diff.changes if re.search(r"je_|\bb0\b|tsd", str(c))]
