"""Launches with nothing to print cost no stop, and the debugger behaves as if they did."""

import os
import re
import subprocess

import pytest

from harness import build
from harness.cuda import standin_driver
from harness.debugger import TIMEOUT
from harness.traces import Trace, calls

from .test_opencl import POCL

LAUNCHES = 400


def program():
    return build("opencl_loop.c", flags="-lOpenCL")


def start(dbg, launches=LAUNCHES):
    """The program sets its arguments anew for each launch, and makes two more to warm up."""
    dbg.launch(program(), "main", [launches, 256, 1, "each"], POCL)


def stops(dbg):
    """By the debugger's own count of the hits of its first breakpoints, memsnap's among them."""
    if dbg.driver.family == "gdb":
        return sum(map(int, re.findall(r"already hit (\d+)", dbg.run("maint info breakpoints"))))
    return sum(map(dbg._hits, range(1, 12)))


@pytest.mark.parametrize("options, traced", [("--stop-on nan", LAUNCHES + 2), ("--skip 1000", 0),
                                             ("--match other", 0)])
def test_no_stop_for_each(dbg, options, traced):
    start(dbg)
    dbg.run(f"memsnap trace --kernels -q {options}")
    dbg.run_to("DONE")
    assert 0 < stops(dbg) < 40
    assert f": {traced} calls" in dbg.run("memsnap trace")
    if traced:
        assert "all 64 changed" in dbg.run("memsnap log 300")


def test_a_breakpoint_that_is_set_later_is_hit(dbg):
    start(dbg, 40)
    trace = Trace(dbg, "--kernels")
    dbg.run_to("HALFWAY")
    assert len(trace.take()) == 22
    own = dbg.break_at("clEnqueueNDRangeKernel", keep_going=True)
    dbg.resume()
    assert dbg._hits(own) == 20
    assert calls(trace.take()) == [("add", i) for i in range(23, 43)]


@pytest.mark.one_version
def test_the_programs_pointers_are_put_back(dbg):
    start(dbg, 40)
    relocations = subprocess.check_output(["objdump", "-R", dbg.program.path], text=True)
    offset = int(re.search(r"(\w+) +\w+ +clEnqueueNDRangeKernel", relocations)[1], 16)
    dbg.run_to("WARM")
    place = int(dbg.maps().split("-")[0], 16) + offset
    original = dbg.peek(place, 8)
    dbg.run("memsnap trace --kernels -q")
    dbg.run_to("HALFWAY")
    assert dbg.peek(place, 8) != original
    dbg.run("memsnap trace --off")
    assert dbg.peek(place, 8) == original


@pytest.mark.one_version
def test_a_second_trace_and_a_second_run(dbg):
    start(dbg, 40)
    dbg.run("memsnap trace --kernels -q")
    dbg.run_to("HALFWAY")
    trace = Trace(dbg, "--kernels --limit 15")
    assert "up to --limit" in dbg.resume()
    assert calls(trace.take()) == [("add", i) for i in range(1, 16)]
    dbg.run("memsnap trace --kernels -q")
    for launches in 30, 50:
        dbg.restart("main", [launches, 256, 1], POCL)
        assert f"Traced {launches + 2} kernel launches." in dbg.resume()


@pytest.mark.one_version
def test_a_forked_child_and_a_detached_program_go_on_untraced(dbg, tmp_path):
    ended = tmp_path / "ended"
    os.mkfifo(ended)
    dbg.launch(build("cuda/forks.c", flags=[standin_driver().path]), "main", [ended])
    dbg.run("memsnap trace --kernels -q")
    dbg.run_to("REAPED")
    assert ": 20 calls" in dbg.run("memsnap trace")
    dbg.run("detach")
    said = subprocess.run(["cat", ended], capture_output=True, text=True, timeout=TIMEOUT).stdout
    assert said == "child 40, parent 40\n"


@pytest.mark.parametrize("before", [5, 0])
def test_another_thread_launches_during_a_read_by_hand(dbg, before):
    """Its launches wait. If it has made none yet, they have no shortcut, and are owned up to."""
    threaded = build("opencl_second_thread.c", flags="-lOpenCL -pthread")
    dbg.launch(threaded, "main", [before, 3], POCL)
    dbg.run("memsnap trace --kernels -q")
    dbg.run_to("WAITING")
    dbg.write(dbg.address("may_go"), b"\1")
    dbg.run("memsnap set device-timeout 1")
    dbg.error("memsnap save meanwhile --device v")  # it waits in vain for the user event
    said = dbg.resume()
    if before:
        assert "Traced 8 kernel launches.\n" in said
    else:
        assert "warning: no kernel launch was seen" in said
        can_count = dbg.driver.family == "gdb" or 16 <= dbg.driver.version <= 19
        assert ("went by unseen before #1" in said) == can_count


@pytest.mark.one_version
def test_a_trace_that_is_replaced_during_a_launch(dbg):
    start(dbg, 40)
    dbg.run("memsnap trace --kernels -q --record good.msnap")
    dbg.run_to("HALFWAY")
    dbg.run_to("clFlush")
    assert "kernel #23 add has begun" in dbg.run("memsnap log -c 1")
    dbg.run("memsnap trace --kernels -q")
    dbg.run_to("DONE")
    assert "numbering starts anew" in dbg.run("memsnap trace --kernels --against good.msnap")
    dbg.restart("HALFWAY", [40, 256, 1, "each"], POCL)
    dbg.run_to("clFlush")
    dbg.run("memsnap trace --kernels -q")
    said = dbg.resume()
    assert "Traced 19 kernel launches; not all was covered" in said and "unseen before #1" in said


def test_next_from_a_breakpoint_on_the_launch_function(dbg):
    start(dbg, 4)
    dbg.run("memsnap trace --kernels -q")
    dbg.run_to("HALFWAY")
    own = dbg.break_at("clEnqueueNDRangeKernel")
    dbg.resume()
    dbg.next()
    dbg.delete_breakpoint(own)
    assert "Traced 6 kernel launches.\n" in dbg.resume()
