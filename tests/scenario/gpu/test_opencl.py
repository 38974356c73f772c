"""OpenCL, on PoCL and on Oclgrind."""

import glob

import pytest

from harness import BUILD, build
from harness.traces import Trace, calls, is_uncompared, warned

POCL = {"POCL_CACHE_DIR": BUILD / "pocl-cache"}
RESULT = "8 9 5 10 11 7\n"


def program():
    return build("opencl_launches.c", flags="-lOpenCL")


def oclgrind():
    return {"LD_PRELOAD": glob.glob("/usr/lib/*/liboclgrind-rt.so")[0]}


def check_launches(dbg, env):
    dbg.load(program())
    trace = Trace(dbg, "--kernels --stop-on nan")
    own = dbg.break_at("clEnqueueNDRangeKernel", keep_going=True)
    dbg.restart(None, env=env)
    diffs = trace.take()
    assert calls(diffs) == [("put", i) for i in range(1, 8)]
    assert [diff.values() for diff in diffs] == [
        {"out[17]": ("1", "5")}, {"out[3]": ("1", "6")}, {"out[2]": ("1", "7")},
        {"out[1]": ("1", "9")}, {}, {}, {"out[32]": ("1", "nan")}]
    assert int(diffs[2]["out[2]"]["address"], 16) - int(diffs[0]["out[17]"]["address"], 16) == 452
    assert is_uncompared(diffs[4], "user event") and is_uncompared(diffs[5], "held up")
    assert dbg._hits(own) == 7 and dbg.evaluate("at") == 32
    dbg.resume()
    assert dbg.program_output() == RESULT


@pytest.mark.one_version
def test_pocl(dbg):
    check_launches(dbg, POCL)


def test_oclgrind(dbg):
    check_launches(dbg, oclgrind())


@pytest.mark.one_version
def test_by_hand_and_in_mid_run(dbg):
    dbg.launch(program(), "CREATED", args=["-DNO_ARGUMENT_INFO"], env=POCL)
    dbg.save("pre --device y --device hidden -t float")
    dbg.save("bytes --device y@128")
    assert "not device memory" in dbg.error("memsnap save no --device queue")
    assert "has only 1 KiB" in dbg.error("memsnap save no --device y@257 -t float")
    dbg.run_to("SECOND_QUEUED")
    assert dbg.diff("pre").values() == {"y[17]": ("1", "5"), "hidden[3]": ("1", "6")}
    assert dbg.diff("pre --device y -t float").values() == {"y[17]": ("1", "5")}
    assert dbg.diff("bytes").paths == ["y+70"]

    trace = Trace(dbg, "--kernels -t float")
    dbg.run_to("GATED")
    diffs = trace.take()
    assert diffs[0].values() == {"arg0[2]": ("1", "7")}
    assert "'arg1' was not seen being set" in diffs[0].warnings["not-covered"]
    assert is_uncompared(dbg.diff("pre"), "held up")

    dbg.run_to("RELEASED")
    diff = dbg.diff("pre")
    assert diff["y[31]"]["new"] == "11" and "hidden no longer exists" in warned(diff)
    dbg.resume()
    assert dbg.program_output() == RESULT


@pytest.mark.one_debugger
def test_a_real_library(dbg):
    fft = build("opencl_fft.c", flags="-lclFFT -lOpenCL")
    dbg.load(fft)
    trace = Trace(dbg, "--kernels")
    dbg.restart(None, env=POCL)
    (diff,) = trace.take()
    assert calls([diff]) == [("fft_fwd", 1)]
    assert diff.values() == {f"gb[{i}][0]": ("0", "2") for i in range(1, 16)}


@pytest.mark.only("lldb")
@pytest.mark.one_version
def test_stepping(dbg):
    dbg.launch(program(), "launch", env=oclgrind())
    trace = Trace(dbg, "--kernels")
    for _ in range(4):
        dbg.next()
    assert [diff.values() for diff in trace.take()] == [{"out[17]": ("1", "5")}]

    # `step` hides the setting of `out`, and its old value must not be taken for the new one.
    dbg.run_to("launch")
    dbg.run("thread step-in")
    assert "unseen" in dbg.run("thread step-over")
    dbg.run_to("LAUNCHED")
    assert "'out' was not seen being set" in warned(trace.take()[0])


@pytest.mark.one_version
def test_launches_from_several_threads(dbg):
    dbg.launch(build("opencl_threads.c", flags="-pthread -lOpenCL"), "READY", env=POCL)
    trace = Trace(dbg, "--kernels")
    dbg.resume()
    diffs = trace.take()
    assert calls(diffs) == [("count", i) for i in range(1, 13)]
    assert sorted(list(diff.values().items()) for diff in diffs) == [
        [(f"n[{slot}]", (str(i), str(i + 1)))] for slot in range(3) for i in range(4)]


@pytest.mark.one_debugger
def test_restore(dbg):
    dbg.launch(program(), "CREATED", env=oclgrind())
    dbg.save("pre --device y --device hidden -t float")
    dbg.run_to("SECOND_QUEUED")
    assert len(dbg.diff("pre").changes) == 2
    dbg.run("memsnap restore pre")
    assert dbg.diff("pre").totals["changed"] == 0
    dbg.resume()
    assert dbg.program_output() == RESULT.replace("5", "1")
