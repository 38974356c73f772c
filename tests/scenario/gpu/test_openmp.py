"""OpenMP offload on the host plugin, whose device copies are apart from the host's."""

import subprocess

import pytest

from harness import ROOT, build
from harness.browser import ask
from harness.traces import Trace, calls, warned

FLAGS = "-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-19/lib"

LAUNCHES = [
    {"y[4]": ("1", "9"), "x[0]": ("0", "99"), "p[2].id": ("0", "7"), "counter[1]": ("0", "1")},
    {"y[10]": ("1", "2"), "y[11]": ("1", "2")},
    {"v[3]": ("3", "103")},
    {"s.values[2]": ("0", "0.5")},
    {"y[17]": ("1", "5")},
    {"grid[2][5]": ("0", "3"), "s.length": ("8", "9")},
    {"raw[2]": ("0", "6"), "y[20]": ("1", "nan")},
]


def program(debug="-g"):
    return build("offload_regions.c", cc="clang-19", flags=FLAGS, debug=debug)


def test_new_entries_in_the_old_section():
    lister = build("offload_entries.c", ROOT / "plugin/agent/openmp_entries.c",
                   ROOT / "plugin/agent/system.c",
                   flags=f"-D_GNU_SOURCE -I{ROOT} -ffunction-sections -Wl,--gc-sections")
    assert subprocess.check_output([lister], text=True) == "kernel\ncounter 12\n"


def test_every_region(dbg):
    dbg.load(program())
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.restart(None)
    diffs = trace.take()
    assert [diff.values("device") for diff in diffs] == LAUNCHES
    assert {change["space"] for diff in diffs for change in diff.changes} == {"openmp:0"}
    assert calls(diffs)[2] == ("shift:22", 3) and not any(map(warned, diffs))
    assert dbg.evaluate("n") == 64 and dbg.evaluate("counter[1]") == 0
    dbg.resume()
    assert dbg.program_output() == subprocess.check_output([program()], text=True)


@pytest.mark.one_debugger
def test_a_buffer_that_only_a_firstprivate_struct_leads_to(dbg):
    dbg.load(build("truth/offload_view.c", cc="clang-19", flags=FLAGS))
    trace = Trace(dbg, "--kernels -t int")
    dbg.restart(None)
    [diff] = trace.take()
    assert list(diff.values("device").values()) == [("0", "42")]


@pytest.mark.one_version
def test_in_mid_run(dbg):
    dbg.launch(program(), "INSIDE_DATA")
    dbg.save("pre --device y@n --device counter y@n")
    dbg.save("unsized --device y")
    assert "not device memory" in dbg.error("memsnap save no --device grid")
    trace = Trace(dbg, "--kernels --match main --limit 2")
    dbg.run_to("AFTER_LOOP")
    changes = {(c["space"], c["path"]): c["new"] for c in dbg.diff("pre").changes}
    assert changes == {("host", "y[10]"): "-5", ("openmp:0", "y[10]"): "2",
                       ("openmp:0", "y[11]"): "2"}
    unsized = dbg.diff("unsized")
    assert unsized.values() == LAUNCHES[1] and unsized.totals["compared"] == 256

    dbg.run_to("AFTER_DATA")
    loop, member = trace.take()
    assert loop.values() == LAUNCHES[1] and member.totals["changed"] == 2
    gone = dbg.diff("unsized")
    assert gone.totals["unreadable"] == 256 and "no longer exists" in warned(gone)


@pytest.mark.one_debugger
def test_without_debug_info_or_a_device(dbg):
    dbg.load(program(debug="-O2"))
    trace = Trace(dbg, "--kernels -t float")
    dbg.restart(None)
    diffs = trace.take()
    assert list(diffs[1].values().values()) == [("1", "2")] * 2
    assert list(diffs[2].values().values()) == [("3", "103")]
    assert diffs[4].paths[0].startswith("arg")

    dbg.restart(None, env={"OMP_TARGET_OFFLOAD": "disabled"})
    assert all("on the host" in warned(diff) for diff in trace.take())


def reach(debug="-g"):
    return build("offload_reach.cpp", cc="clang++-19", flags=FLAGS, debug=debug)


REACHED = ["view", "view-and-input", "lambda", "mapped-lambda", "device-pointer",
           "pointer-into-a-mapping", "member", "shifted", "one-based", "beyond-the-section",
           "atoms", "complex", "mapper"]  # the runtime never ends its mapping, so that comes last


@pytest.mark.one_debugger
@pytest.mark.parametrize("debug", ["-g", "-g -O1"])
def test_every_way_to_a_buffer_stops_at_its_nan(dbg, debug):
    dbg.load(reach(debug))
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.restart(None, REACHED)
    for case in REACHED:
        [diff] = trace.take()
        [(path, values)] = diff.values().items()
        assert "[50]" in path and values == ("0", "nan") and not warned(diff), case
        dbg.resume()
    assert dbg.program_output() == "".join(f"{case} nan\n" for case in REACHED)


@pytest.mark.one_debugger
def test_pointers_that_only_the_device_holds(dbg):
    dbg.load(reach())
    trace = Trace(dbg, "--kernels -t buffer1=double")
    dbg.restart(None, ["table-of-pointers"])
    [diff] = trace.take()
    assert diff.values() == {"buffer1[50]": ("0", "nan")}


def gap_texts(diff):
    return [w["text"] for w in diff.document["warnings"] if w["code"] == "not-covered"]


@pytest.mark.one_debugger
def test_writes_that_no_buffer_holds_are_not_a_clean_launch(dbg):
    cases = ["last", "overrun", "not-mapped"]
    dbg.load(reach())
    trace = Trace(dbg, "--kernels")
    dbg.restart(None, cases)
    last, overrun, not_mapped = trace.take()
    assert last.values() == {"cells[63]": ("0", "0.1")} and not warned(last)
    assert "past the end of cells" in gap_texts(overrun)[0]
    assert "v leads to memory" in gap_texts(not_mapped)[0]
    assert dbg.program_output() == subprocess.check_output([reach(), *cases], text=True)


@pytest.mark.one_debugger
def test_memory_allocated_before_the_trace_is_not_covered(dbg):
    dbg.launch(reach(), "BEFORE_VIEW", ["view"])
    trace = Trace(dbg, "--kernels")
    dbg.resume()
    [diff] = trace.take()
    assert "v leads to memory" in gap_texts(diff)[0]


@pytest.mark.one_debugger
def test_the_page_counts_launches_that_were_not_covered(dbg):
    dbg.load(reach())
    dbg.run("memsnap trace --kernels --html -o trace.html")
    dbg.restart(None, ["last", "not-mapped", "overrun"])
    seen = ask(dbg.folder / "trace.html",
               'return {warnings: texts(".warning"), calls: rowsOf(all("table")[0])};')
    assert seen["warnings"][0].startswith("Not everything was compared in 2 calls, first in #2")
    assert ["not covered" in row[-1] for row in seen["calls"]] == [False, True, True]
    assert all("offload_reach.cpp:" in " ".join(row) for row in seen["calls"])


def inputs():
    return build("offload_inputs.c", cc="clang-19", flags=FLAGS)


@pytest.mark.one_version
def test_arguments_teams_and_allocations(dbg):
    dbg.load(inputs())
    trace = Trace(dbg, "--kernels")
    dbg.restart(None)
    diffs = trace.take()
    zeros, numbers, view = (diff.document["call"] for diff in diffs[:3])
    assert [{a["name"]: a["value"] for a in call["arguments"]} for call in (zeros, numbers, view)] \
        == [{"value": "0", "scale": "0", "stride": "0"},
            {"value": "1.5", "scale": "0.25", "stride": "-2"},
            {"v": "{cells = (pointer), count = 16}"}]
    assert (numbers["grid"], numbers["block"]) == ([2], [1])
    written = [{c["path"].split("[")[0]: c.get("allocation") for c in diff.changes}
               for diff in diffs]
    assert written == [{}, {"cells": 2}, {"buffer3": 3},
                       {"result": None, "late": 4, "counter": None},
                       {"late": 4, "raw": 3, "empty": 2}, {"sent": None}, {"sent": 5}]
    # The runtime complains if it is asked where an argument of 0 is mapped.
    assert dbg.program_output() == "8 9\n"
