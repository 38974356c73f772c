"""A diff's warnings of corruption, and the commands that they print."""

import pytest

from harness import build
from harness.damage import line_of, verify, warning, writes
from harness.diff import CORRUPTION

INNOCENT = ["both-filled", "both-texts", "chunks", "blanks", "field", "link", "sentinel", "numbers",
            "leftovers", "renewed"]
GUILTY = {"text-into-struct": "COPY", "short-text-into-struct": "COPY", "text-into-text": "COPY",
          "fill-into-text": "FILL", "text-into-opaque": "COPY", "numbers-into-pointer": "COUNT_UP"}


def until(dbg, mark):
    dbg.save("pre")
    dbg.run_to(mark)
    return dbg.diff("pre")


@pytest.mark.one_debugger
@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libmimalloc.so.2"])
def test_a_write_across_blocks_that_touch(dbg, library):
    program, env = build("damage/neighbours.c"), {"LD_PRELOAD": library}
    dbg.launch(program, "main", env=env)
    for case in [*INNOCENT, *GUILTY]:
        dbg.run_to("ready")
        diff = until(dbg, "done")
        name, second = dbg.program_output().split()[-2:]
        assert name == case
        assert CORRUPTION & set(diff.warnings) == ({"block-overflow"} if case in GUILTY else set())
        if case in GUILTY:
            found = warning(diff, "block-overflow")
            assert f"32-byte block {int(second, 16) - 32:#x} (" in found["text"]
            assert f"into the block {second} (" in found["text"]
            assert found["next"][0]["command"].startswith(f"memsnap blame {second}+")
            assert int(diff.changes[0]["block"], 16) in (int(second, 16), int(second, 16) - 32)


@pytest.mark.one_version
def test_each_warning_leads_to_its_line(dbg):
    program = build("heap_bugs.c")
    cases = [("FIELD_OVERFLOW", "PADDING", "field-overflow"),
             ("PADDING", "AFTER_FREE", "padding-changed"),
             ("AFTER_FREE", "REUSE", "write-after-free"),
             ("BLOCK_OVERFLOW", "END", "heap-header-overwritten")]
    dbg.load(program)
    for guilty, after, code in cases:
        dbg.restart(guilty)
        advice = warning(until(dbg, after), code)["next"][0]
        assert advice["rerun_to"] == "{}:{}".format(*program.mark(guilty))
        assert f"rerun to {advice['rerun_to']}: {advice['command']}\n" in dbg.run("memdiff pre")
        dbg.restart(guilty)
        dbg.run(advice["command"])
        dbg.run_to("END")
        assert program.mark(guilty) in map(line_of, writes(dbg)[0]["backtrace"]), code
        dbg.run("memsnap blame --off")


@pytest.mark.one_debugger
def test_a_victim_that_is_too_large_to_watch(dbg):
    dbg.launch(build("damage/faults.c"), "store", args=["large-link"])
    victim = dbg.evaluate("victim")
    assert dbg.error("memsnap blame victim@64").rstrip().endswith(f"blame {victim:#x}+8")
    dbg.save("pre")
    dbg.run_to("END")
    for what in "victim@64", f"{victim:#x}+64":
        assert f"\n  memsnap blame {victim + 16:#x}+8" in dbg.error(f"memsnap blame {what}")


@pytest.mark.one_debugger
def test_a_double_free(dbg):
    dbg.launch(build("damage/faults.c"), "store", args=["cache-twice"])
    diff = until(dbg, "END")
    assert CORRUPTION & set(diff.warnings) == {"double-free"}
    assert f"block {dbg.program_output().split()[-1]} (victim)" in diff.warnings["double-free"]
    assert "victim" in dbg.run(warning(diff, "double-free")["next"][1]["command"])


@pytest.mark.one_debugger
def test_the_second_word_in_a_fastbin_is_not_mallocs(dbg):
    dbg.launch(build("damage/faults.c"), "COUNT", args=["fastbin-count"])
    until(dbg, "END")
    assert "victim points into a free block that changed" in dbg.run("memdiff pre")


@pytest.mark.one_debugger
def test_a_size_of_zero_is_a_number(dbg):
    dbg.launch(build("damage/faults.c"), "store", args=["zero"])
    until(dbg, "END")
    assert dbg.run("memdiff pre").count("0x31 -> 0x0") == 2


def misuse(allocator):
    return build("allocator_misuse.c",
                 flags=f"-D{allocator.upper()} -fno-builtin -pthread -l:lib{allocator}.so.2")


@pytest.mark.one_debugger
def test_jemalloc_leads_to_both_frees(dbg):
    program = misuse("jemalloc")
    dbg.launch(program, "TWICE")
    again, first, _ = verify(dbg)["damage"][0]["next"]
    for advice, mark in (again, "SECOND_FREE"), (first, "FIRST_FREE"):
        dbg.restart("HEALTHY")
        dbg.run(advice["command"])
        dbg.run_to("TWICE")
        assert line_of(writes(dbg)[-1]) == program.mark(mark)
        dbg.run("memsnap blame --off")


@pytest.mark.one_debugger
def test_mimalloc_has_random_addresses_of_its_own(dbg):
    dbg.launch(misuse("mimalloc"), "LINK")
    advice = verify(dbg)["damage"][0]["next"][0]
    assert advice["random_address"] and advice["fixed_by"] in dbg.attempt("memsnap verify").output
    found = []
    for _ in range(2):
        dbg.restart("LINK", env=dict([advice["fixed_by"].split("=")]))
        found.append(verify(dbg)["damage"][0]["next"][0])
    assert found[0] == found[1] and "random_address" not in found[0]


@pytest.mark.one_debugger
def test_objects_that_overlap_in_a_pool(dbg):
    program = build("damage/pool_server.c")
    dbg.launch(program, "START")
    for mark in "FIRST_REQUEST", "SECOND_USER", "SERVE", "RESET", "END":
        assert not until(dbg, mark).warnings

    dbg.restart("FIRST_REQUEST", args=["short"])
    built_over = warning(until(dbg, "SECOND_USER"), "objects-overlap")
    assert "24 of its 32 bytes, and none for sessions->last_seen" in built_over["text"]
    dbg.run_to("SERVE")
    assert "*pending[1]" in until(dbg, "RESET").warnings["objects-overlap"]

    dbg.restart("main", args=["short"])
    for advice in built_over["next"]:
        dbg.run(advice["command"])
    dbg.run_to("RESET")
    lines = {line_of(write) for write in writes(dbg)}
    assert lines == {program.mark(mark) for mark in ("SET_UP", "OWNER", "TOUCH", "LINK")}
