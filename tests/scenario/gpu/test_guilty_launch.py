"""What a stop says of the launch that caused it, and what it keeps."""

import numpy as np
import pytest

from harness import build
from harness.cuda import build_on_standin, needs_nvcc
from harness.traces import Trace

from .test_opencl import POCL
from .test_openmp import FLAGS


def start(dbg, options, way):
    dbg.launch(build("opencl_nans.c", flags="-lOpenCL"), "main", [way], POCL)
    dbg.run(f"memsnap trace --kernels -q {options}")
    return dbg.resume()


def site(dbg, mark):
    return "{}:{}".format(*dbg.program.mark(mark))


def inputs(dbg):
    dbg.run(f"memsnap export _prev --npz -o {dbg.folder / 'prev.npz'}")
    return np.load(dbg.folder / "prev.npz")


@pytest.mark.one_version
def test_the_inf_before_the_nan(dbg):
    said = start(dbg, "--stop-on nan --stop-on inf", "divide")
    assert "Stopped after kernel #2 divide: it made a new Inf\n  v[3]  2 -> inf\n" in said
    assert f"Called at {site(dbg, 'LAUNCH')} with x = 0; grid 1\n" in said
    assert np.array_equal(inputs(dbg)["v"], np.full(256, 2, np.float32))
    assert dbg.diff("_prev", resolve=False).values() == {"v[3]": ("2", "inf")}
    assert "kernel #3 cancel: it made a new NaN\n  v[3]  inf -> " in dbg.resume()
    assert np.isinf(inputs(dbg)["v"][3])
    assert "first event was at kernel #2 divide" in dbg.resume()


@pytest.mark.one_version
def test_a_nan_that_is_copied_in_between_launches(dbg):
    said = start(dbg, "--stop-on nan", "upload")
    assert "Stopped after kernel #2 divide: a new NaN came by a copy" in said
    assert "v[20] was NaN before it began, but not after kernel #1: it came by a copy" in said
    assert "Stopped" not in dbg.resume()


@pytest.mark.one_debugger
@pytest.mark.parametrize("way, is_told", [("given", True), ("poison", False)])
def test_a_nan_from_the_start_is_told_only_if_it_stays(dbg, way, is_told):
    said = start(dbg, "--stop-on nan", way)
    assert "Stopped" not in said and "Traced 3 kernel launches" in said
    assert said.count("v[9] was NaN before it began: it came by a copy") == is_told
    assert ("NaNs that no traced launch made" in said) == is_told


@pytest.mark.one_debugger
def test_a_launch_that_was_left_out_may_have_made_it(dbg):
    said = start(dbg, "--stop-on nan --skip 1", "upload")
    assert "v[20] was NaN" in said and "or from a launch that was not traced" in said


@pytest.mark.one_version
def test_the_nan_is_named_among_many_changes(dbg):
    dbg.launch(build("offload_atoms.c", cc="clang-19", flags=f"{FLAGS} -lm"))
    dbg.run("memsnap trace --kernels --stop-on nan")
    said = dbg.resume()
    assert "it made a new NaN\n  a[50].y  7 -> " in said
    assert f"Called at {site(dbg, 'REGION')} with" in said
    assert inputs(dbg)["a"]["y"].nonzero()[0].tolist() == [50]


@needs_nvcc
@pytest.mark.parametrize("flags", ["", "-O2"])
def test_the_users_frame_is_selected_above_cudart(dbg, flags):
    dbg.launch(build_on_standin("cuda/kernels.cu", flags=flags))
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.resume()
    call = trace.take()[-1].document["call"]
    assert (call["name"], call["site"]) == ("divide", site(dbg, "DIVIDE"))
    assert [argument["value"] for argument in call["arguments"]] == ["100", "0"]
    assert call["grid"] == call["block"] == [1]
    # LLDB 19's own backtrace ends at an optimised stub, which gcc splits into hot and cold parts.
    if not flags or "main" in dbg.run("bt"):
        assert site(dbg, "DIVIDE") in dbg.run("frame info" if dbg.driver.family == "lldb"
                                              else "frame")


@pytest.mark.one_version
def test_a_run_with_no_launch_is_not_clean(dbg):
    dbg.launch(build("recorded_calls.c"))
    dbg.run("memsnap trace --kernels --stop-on nan")
    said = dbg.resume()
    assert "warning: no kernel launch was seen" in said and "no new NaN" not in said
