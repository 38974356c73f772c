"""A buffer is its allocation, not the parameter that it was last passed as."""

import pytest

from harness import build
from harness.browser import ask
from harness.traces import warned
from scenario.gpu.test_opencl import POCL

pytestmark = pytest.mark.one_debugger


def load(dbg, options="-q"):
    dbg.load(build("opencl_roles.c", flags="-lOpenCL"))
    dbg.run(f"memsnap trace --kernels {options}")


def run(dbg, steps, **saves):
    """Runs the program to its end, saves each WHAT by its name, and returns a[0] and b[0]."""
    dbg.restart("DONE", [steps], POCL)
    for name, what in saves.items():
        dbg.save(f"{name} {what}")
    return dbg.program_output().split()


def first_elements(diff):
    """(old, new) of each buffer's element 0 that differs, in the order of allocation."""
    firsts = [change for change in diff.changes if (change.get("path") or "").endswith("[0]")]
    return [(c["old"], c["new"]) for c in sorted(firsts, key=lambda c: int(c["address"], 16))]


def test_swapped_arguments_differ_in_both_buffers(dbg):
    load(dbg)
    by_hand = "--device a --device b -t float"
    right = run(dbg, "ca", right="--region device", right_named=by_hand)
    swapped = run(dbg, "cb", swapped="--region device", swapped_named=by_hand)
    for names in ["right", "right_named",
                  "right swapped", "right_named swapped_named", "right_named swapped"]:
        diff = dbg.diff(names, resolve=False)
        assert first_elements(diff) == list(zip(right, swapped)) == [("2", "1"), ("1", "2")]
        assert not diff.of_kind("added") and not diff.of_kind("removed")
        assert "differently" not in warned(diff)
    text = dbg.run("memdiff right swapped")
    assert "paired by allocation, not by name" in text
    headings = {line.split("@")[0]: line.split()[-1] for line in text.splitlines() if "@" in line}
    assert headings == {"in": "(buffer1)", "out": "(buffer2)"}


def test_runs_that_allocated_differently(dbg):
    load(dbg)
    both = "--region device --device a --device b -t float"
    plain = run(dbg, "cab", plain="--region device", plain_named=both)

    # Only the numbers have moved.
    other = run(dbg, "tcba", freed="--region device")
    diff = dbg.diff("plain freed", resolve=False)
    assert first_elements(diff) == list(zip(plain, other)) and "differently" in warned(diff)

    # The third buffer comes last in one run, and first in the other.
    other = run(dbg, "cbak", later="--region device")
    diff = dbg.diff("plain later", resolve=False)
    assert first_elements(diff) == list(zip(plain, other)) and len(diff.of_kind("added")) == 1
    assert run(dbg, "kcab", earlier="--region device", earlier_named=both) == plain
    diff = dbg.diff("plain earlier", resolve=False)
    assert diff.totals["changed"] == 0 and len(diff.of_kind("added")) == 1
    assert "paired by name" in warned(diff)

    # The user's own words need no guess.
    diff = dbg.diff("plain_named earlier_named", resolve=False)
    assert diff.totals["changed"] == 0 and len(diff.of_kind("added")) == 1
    assert "differently" not in warned(diff)


def test_a_lane_for_each_buffer_written_in_turn(dbg):
    load(dbg, "--html -o trace.html")
    run(dbg, "cababab")
    seen = ask(dbg.folder / "trace.html", """
        const chart = all(".launches canvas")[0];
        const tips = [1, 2].map((lane) => [0, 1, 2, 3, 4, 5].map(
          (call) => hover(chart, (call + 0.5) / 6, (lane + 0.5) / 3).split("\\n")[1]));
        return {lanes: texts(".lane"), tips, facts: texts(".facts")};
    """)
    assert seen["lanes"] == ["call", "out@256, in@256: buffer1 (opencl:0)",
                             "in@256, out@256: buffer2 (opencl:0)"]
    written = [["unchanged" not in tip for tip in lane] for lane in seen["tips"]]
    assert written == [[True, False] * 3, [False, True] * 3]
    assert "grid 256, block 64; plus = 1" in seen["facts"][0]
