"""Summaries of changed arrays, tolerance, and replay lines."""

import array
import math
import re

import pytest

from harness import build

N = 1024


def summary_of(text):
    """The one summary in a text diff, however it was wrapped."""
    found = re.findall(r"(?:all [\d,]+|[\d,]+ of [\d,]+) changed.*(?:(?<=;)\n.*)*", text)
    assert len(found) == 1, text
    return " ".join(found[0].split())


def floats(dbg, address):
    return array.array("f", dbg.peek(address, N * N * 4))


def largest_change(old, new):
    return max(gap for a, b in zip(old, new) if math.isfinite(gap := abs(b - a)))


@pytest.mark.one_version
def test_five_things_done_to_a_million_floats(dbg):
    dbg.launch(build("matrix.c"), "FILLED")
    grid, field = dbg.address("grid"), dbg.evaluate("field")

    def step(mark, what):
        dbg.save(f"pre {what}")
        dbg.run_to(mark)
        text = dbg.run("memdiff pre")
        assert len(text.splitlines()) < 20
        return summary_of(text)

    before = floats(dbg, grid)
    dense = step("RELAXED", "grid")
    largest = largest_change(before, floats(dbg, grid))
    assert dense.startswith(f"all 1,048,576 changed; max abs {largest:g} at [")
    assert dense.endswith("; no new NaN or Inf")
    assert float(dbg.diff("pre -c 1").arrays["grid"]["max_abs"]) == pytest.approx(largest)

    assert step("TILE", "grid").startswith(
        "4,096 of 1,048,576 changed: [256..319][512..575]; max abs 1 at [")
    assert step("COLUMN", "grid").startswith("1,024 of 1,048,576 changed: [*][7];")

    before = array.array("I", dbg.peek(field, N * N * 4))
    noisy = step("RESCALED", f"field@{N * N}")
    after = array.array("I", dbg.peek(field, N * N * 4))
    ulps = [abs(b - a) for a, b in zip(before, after) if a != b]
    assert ulps.count(1) == len(ulps) - 3 > 10000
    faults = "max abs 0.5 at [900000]; 1 new NaN at [70000]; 1 new Inf at [70001]"
    assert noisy.startswith(f"{len(ulps):,} of 1,048,576 changed: scattered")
    assert noisy.endswith(f"; {ulps.count(1):,} by only 1 ULP (--ulp 1); {faults}")
    assert summary_of(dbg.run("memdiff pre --ulp 1")).endswith(
        f"{ulps.count(1):,} within 1 ULP, 3 beyond: [70000..70001] and [900000]; {faults}")
    beyond = dbg.diff("pre --ulp 1")
    assert beyond.paths == ["field[70000]", "field[70001]", "field[900000]"]
    assert beyond.hidden["tolerance"] >= ulps.count(1)
    (totals,) = beyond.arrays.values()
    assert (totals["elements"], totals["new_nan"], totals["new_inf"]) == (N * N, 1, 1)

    assert step("ADDED", "grid").startswith(
        "1,046,529 of 1,048,576 changed: all except [*][1023] and [1023][*];")

    assert "changed: [262656..327231, 64 of every 1024];" in step("DONE", f"field@{N * N}")
    assert "changed: [256..319][512..575];" in dbg.run("memdiff pre --shape 1024x1024")


@pytest.fixture(scope="module")
def changed(module_dbg):
    """Stopped after numbers.c has changed its arrays, with snapshots from before."""
    dbg = module_dbg
    dbg.launch(build("numbers.c"), "BEFORE")
    dbg.save("pre --region globals")
    dbg.save("one bytes")
    dbg.save("two bytes more_bytes")
    dbg.save("hole more_bytes 0x1000+4K")
    for name, element in ("halves", "f16"), ("brains", "bf16"):
        dbg.save(f"{name} {dbg.address(name):#x}+512 -t {element}")
    dbg.run_to("AFTER")
    return dbg


def test_each_kind_of_number(changed):
    def summary(arguments):
        return summary_of(changed.run(f"memdiff {arguments}"))

    every_fourth = "64 of 256 changed: [0..252 step 4]; max abs 1.5 at [0]; "
    assert summary("halves") == every_fourth + "1 new NaN at [8]"
    assert summary("brains") == every_fourth + "1 new Inf at [8]"
    assert summary("pre -- wide") == \
        "20 of 40 changed: [10..29]; max abs 7.25 at [29]; no new NaN or Inf"
    assert summary("pre -- counts") == \
        "12 of 300 changed: [*][3] and [*][40]; max abs 6,000 at [5][3]"
    assert summary("pre -- packed") == "all 3,000 changed; max abs 0.1 at [0]; no new NaN or Inf"
    assert summary("pre -- doubles[50]@50").startswith("all 50 changed; max abs 1.54688 at [99]")

    arrays = changed.diff("pre").arrays
    assert {path: (a["changed"], a["max_abs"]) for path, a in arrays.items()
            if path in ("counts", "doubles", "packed.values")} == {
        "counts": (12, "6000"), "doubles": (99, "1.546875"), "packed.values": (3000, "0.1")}


def test_tolerance_hides_small_changes_and_counts_them(changed):
    def listed(options):
        return changed.diff(f"pre {options} -- doubles").paths

    def beyond(bound):
        return [f"doubles[{i}]" for i in range(100) if i / 64 > bound]

    assert listed("") == beyond(0)
    assert listed("--atol 0.5") == beyond(0.5)
    assert listed("--rtol 1e-3") == beyond(1)
    assert listed("--atol 0.25 --rtol 1e-3") == beyond(1.25)
    assert listed(f"--ulp {round(0.75 / math.ulp(1000))}") == beyond(0.75)
    assert listed("--atol 2 --show tolerance") == beyond(0)
    assert "32 within atol 0.5, 67 beyond: [33..99];" in summary_of(
        changed.run("memdiff pre --atol 0.5 -- doubles"))

    changed.run("memdiff pre --atol 2 --exit-code -- doubles")
    changed.error("memdiff pre --atol 1 --exit-code -- doubles")
    # Neither an integer nor a new NaN is ever close enough.
    assert len(changed.diff("pre --atol 1e9 -- counts").paths) == 12
    assert [change["new"] for change in changed.diff("halves --atol 1e9").changes] == ["nan"]
    for bad in "--atol -1", "--rtol nan", "--ulp 0.5", "--shape 3x", "--shape 0x4":
        assert bad.split()[0] in changed.error(f"memdiff pre {bad}")


def test_replay_lines_rebuild_the_buffer(changed):
    def replay(arguments):
        changed.run(f"memdiff -o lines.txt --replay {arguments}")
        return (changed.folder / "lines.txt").read_text().splitlines()

    lines, rebuilt, end = replay("one"), bytearray(600), -1
    for line in lines:
        offset, length, *values = map(int, line.split(" "))
        assert offset > end and length == len(values) and all(values)
        end = offset + length
        rebuilt[offset:end] = values
    assert rebuilt == changed.peek(changed.address("bytes"), 600)

    assert replay("two") == ["# bytes", *lines, "# more_bytes", "2 2 10 255"]
    assert replay("pre -- more_bytes") == ["2 2 10 255"]
    assert replay("pre --ignore more_bytes[2] -- more_bytes") == ["3 1 255"]
    assert "exact bytes" in changed.error("memdiff pre --replay --atol 2")
    assert replay("one -c 2") == [*lines[:2], "# incomplete: cut short after 2 runs"]
    (across_pages,) = replay("pre -- packed")
    assert across_pages == "1 12000" + " 205 204 204 61" * 3000
    assert re.fullmatch(r"# 0x[0-9a-f]+\.\.0x[0-9a-f]+", replay("pre")[0])
    assert replay("hole") == ["# more_bytes", "2 2 10 255", "# 0x1000..0x2000",
                              "# incomplete: 4096 bytes could not be compared"]
