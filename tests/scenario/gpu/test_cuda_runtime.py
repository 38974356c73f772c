"""Programs that nvcc built, over the stand-ins for cudart and the driver. No GPU is involved."""

import pytest

from harness.cuda import build_on_standin, needs_nvcc
from harness.traces import Trace, calls

pytestmark = [needs_nvcc, pytest.mark.one_version]


def test_through_cudart(dbg):
    dbg.load(build_on_standin("cuda/kernels.cu"))
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.restart(None)
    saxpy, graph, divide = diffs = trace.take()
    assert calls(diffs) == [("saxpy", 1), ("graph", 2), ("divide", 3)]
    assert saxpy.values() == {"arg4[17]": ("1", "3"), "arg4[18]": ("1", "3"), "hits[1]": ("0", "1")}
    assert sorted(graph.values().values()) == [("1", "2"), ("1", "5")]
    assert "nan" in divide.values()["arg0[100]"][1]
