"""Work that a trace of kernels cannot see is named as the program ends."""

import re

import pytest

from harness import build
from scenario.gpu.test_openmp import FLAGS

REGIONS = ["with_teams", "with_threads", "serial"]


def run_to_end(dbg, *args, env=None):
    """What the debugger prints while the traced program runs from main to its end."""
    dbg.restart("main", args, env)
    return finish(dbg)


def finish(dbg):
    result = dbg.attempt("continue")
    return result.output + result.error


def regions_named(text):
    lines = re.findall(r"(\d+) OpenMP target regions? ran on the host(.*)", text)
    names = [name for _, rest in lines for name in REGIONS if name in rest]
    assert sum(int(count) for count, _ in lines) == len(names)
    return names


@pytest.mark.one_version
@pytest.mark.parametrize("debug", ["-g", "-g -O2"])
def test_regions_that_stay_on_the_host(dbg, debug):
    dbg.load(build("unseen/regions.c", cc="clang-19", flags=FLAGS, debug=debug))
    dbg.run("memsnap trace --kernels -q")
    for chosen in [REGIONS, [], ["with_threads"]]:
        assert regions_named(run_to_end(dbg, ",".join(["none", *chosen]))) == chosen
        assert dbg.program_output().split() == chosen


@pytest.mark.one_debugger
def test_only_regions_that_match_from_mid_run(dbg):
    program = build("unseen/regions.c", cc="clang-19", flags=FLAGS)
    dbg.launch(program, "ROUNDS", ["with_teams,serial"])
    dbg.run("memsnap trace --kernels -q --match serial|threads")
    assert regions_named(finish(dbg)) == ["serial"]


@pytest.mark.one_debugger
@pytest.mark.parametrize("flags, offload", [("-fopenmp", "default"), (FLAGS, "disabled")])
def test_no_device_at_all(dbg, flags, offload):
    dbg.load(build("unseen/regions.c", cc="clang-19", flags=flags))
    dbg.run("memsnap trace --kernels -q")
    assert regions_named(run_to_end(dbg, env={"OMP_TARGET_OFFLOAD": offload})) == REGIONS
    assert dbg.program_output().split() == REGIONS


@pytest.mark.one_version
@pytest.mark.parametrize("flag, work", [("-fopenmp", "GCC's libgomp"), ("-fopenacc", "OpenACC")])
def test_gcc_offload_but_not_its_threads(dbg, flag, work):
    dbg.load(build("unseen/directives.c", flags=[flag, "-foffload=disable"]))
    dbg.run("memsnap trace --kernels -q")
    assert work in run_to_end(dbg, "offload")
    assert "does not trace" not in run_to_end(dbg, "threads")
    assert work in run_to_end(dbg, "offload")


@pytest.mark.one_debugger
@pytest.mark.parametrize("library, function, named", [
    ("libamdhip64.so", "hipLaunchKernel", ["HIP"]), ("libamdocl64.so", "start_queue", [])])
def test_a_runtime_underneath_another(dbg, library, function, named):
    shared = ["-shared", "-fPIC", f"-DUPPER={function}"]
    lower = build("unseen/layers.c", flags=[*shared, "-DLOWER"], name="libhsa-runtime64.so")
    upper = build("unseen/layers.c", flags=[*shared, "-DLIBRARY", lower], name=library)
    dbg.load(build("unseen/layers.c", flags=[f"-DUPPER={function}", upper, lower]))
    dbg.run("memsnap trace --kernels -q")
    assert re.findall(r"kernels through (\w+)", run_to_end(dbg)) == named
    assert re.findall(r"kernels through (\w+)", run_to_end(dbg, "lower")) == ["HSA"]
