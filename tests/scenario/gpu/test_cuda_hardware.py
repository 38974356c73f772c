"""Real kernels on a real GPU. scripts/test-gpu.sh runs this file."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, build
from harness.traces import Trace, calls, is_uncompared


def has_gpu():
    return shutil.which("nvidia-smi") and b"GPU" in subprocess.run(
        ["nvidia-smi", "-L"], capture_output=True).stdout


pytestmark = [pytest.mark.one_version,
              pytest.mark.skipif(not has_gpu(), reason="there is no NVIDIA GPU")]


def kernels(flags=""):
    return build("cuda/kernels.cu", cc="nvcc", flags=f"-arch=native {flags}")


def test_declarations():
    include = Path(shutil.which("nvcc")).resolve().parents[1] / "include"
    for source in ("declarations.c", "standin.c"):
        build(f"cuda/{source}", flags=f"-fsyntax-only -DUSE_TOOLKIT -I{include} -I{ROOT}")


@pytest.mark.parametrize("flags", ["", "--default-stream per-thread"])
def test_trace(dbg, flags):
    dbg.load(kernels(flags))
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.restart(None)
    saxpy, graph, divide = diffs = trace.take()
    assert calls(diffs) == [("saxpy", 1), ("graph", 2), ("divide", 3)]
    assert saxpy.values() == {"arg4[17]": ("1", "3"), "arg4[18]": ("1", "3"), "hits[1]": ("0", "1")}
    assert sorted(graph.values().values()) == [("1", "2"), ("1", "5")]
    assert divide.values() == {"arg0[100]": ("1", "nan")}
    assert "faulted" in dbg.resume()
    assert is_uncompared(trace.take()[0], "CUDA_ERROR_")
    dbg.resume()
    assert dbg.program_output() == "3 5 cudaSuccess\n"


def test_by_hand(dbg):
    dbg.launch(kernels(), "FILLED")
    dbg.save("pre --device d_y@1024")
    dbg.run_to("QUEUED")
    assert dbg.diff("pre").values() == {"d_y[17]": ("1", "3"), "d_y[18]": ("1", "3")}
