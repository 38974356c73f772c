"""--record and --against on CLBlast and PyOpenCL, with planted errors. NumPy has the values."""

import numpy as np
import pytest

from harness import PROGRAMS, build
from harness.traces import Trace

from .test_opencl import POCL

pytestmark = pytest.mark.one_debugger


def record_then_compare(dbg, program, args, faults):
    """What a good run says against the recording, and the first report of each faulty one."""
    good, env = dbg.folder / "good.msnap", {**POCL, "XDG_CACHE_HOME": dbg.folder}
    dbg.load(program)
    dbg.run(f"memsnap trace --kernels -q --record {good}")
    dbg.restart(None, args, env)
    reports = []
    for i, fault in enumerate([[], *faults]):
        trace = Trace(dbg, f"--kernels --against {good}", f"{i}.jsonl")
        dbg.restart(None, [*args, *fault], env)
        reports.append(trace.take()[0])
    clean, *faulty = reports
    assert clean.document["divergence"] is None and clean.totals["compared"] and not clean.warnings
    return faulty


def origins(diff):
    return {(each["name"], each["origin"]) for each in diff.document["divergence"]["inputs"]}


def test_clblast(dbg):
    program = build("opencl_power.c", flags="-lclblast -lOpenCL")
    entry, factor = record_then_compare(dbg, program, [], [["entry", 3], ["factor", 4]])
    matrix = (np.arange(64 * 64) % 7).reshape(64, 64)
    after = [np.linalg.matrix_power(matrix / 128, steps) @ np.ones(64) for steps in range(5)]

    assert entry.document["divergence"]["index"] == 5 and origins(entry) == {("agm", "copy")}
    (row,) = (change for change in entry.changes if change["path"].startswith("ygm"))
    expected = (matrix @ after[2])[9]
    assert row["path"] == "ygm[9]" and float(row["old"]) == pytest.approx(expected, rel=1e-5)
    assert float(row["new"]) == pytest.approx(expected + (100 - matrix[9, 40]) * after[2][40],
                                              rel=1e-5)

    assert factor.document["divergence"]["index"] == 8
    assert origins(factor) == {("arg_alpha", "caller")}
    assert factor.document["call"]["site"] == f"opencl_power.c:{program.mark('SCALE')[1]}"
    assert [float(change["new"]) for change in factor.changes] == pytest.approx(2 * after[4],
                                                                                rel=1e-5)


def test_pyopencl(dbg):
    (diff,) = record_then_compare(dbg, "/usr/bin/python3",
                                  ["-Wignore", PROGRAMS / "opencl_logistic.py"], [[4, 33]])
    values = [np.linspace(0.1, 0.9, 100)[33]]
    for _ in range(4):
        values.append(3.5 * values[-1] * (1 - values[-1]))
    assert diff.document["divergence"]["name"] == "advance" and not origins(diff)
    assert {"name": "n_step", "value": "4"} in diff.document["call"]["arguments"]
    (cell,) = diff.changes
    assert cell["path"] == "x__base[33]"
    assert [float(cell["old"]), float(cell["new"])] == pytest.approx([values[4], values[3]])
