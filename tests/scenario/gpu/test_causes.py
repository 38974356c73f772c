"""The cause that a report gives, for the ways in which ports really differ."""

import pytest

from harness import build
from harness.standalone import diff_files, launcher_environment, memsnap, trouble

from .test_opencl import POCL

pytestmark = pytest.mark.one_debugger


@pytest.fixture(scope="module")
def run(driver, tmp_path_factory):
    folder = tmp_path_factory.mktemp("causes")
    env = {**launcher_environment(driver, folder), **{k: str(v) for k, v in POCL.items()}}

    def traced(options, way, status):
        done = memsnap("run", "--debugger", driver.family, "--kernels", "-q",
                       *options.format(folder).split(), "--", program(), way, status=status,
                       env=env)
        return done.stdout + done.stderr

    traced("--record {}/good", "good", 0)
    traced.folder = folder
    return traced


def program():
    return build("opencl_port.c", flags="-lOpenCL")


def test_buffers_that_are_made_in_another_order(run):
    run("--against {}/good", "reorder-inputs", 0)
    # Nothing tells two empty buffers in another order from two that are swapped.
    assert "add --by-name" in run("--against {}/good", "reorder-outputs", 1)
    run("--against {0}/good --by-name --record {0}/other", "reorder-outputs", 0)
    diff_files(run.folder / "good", run.folder / "other", "--by-name", status=0, resolve=False)
    assert "two recordings" in trouble("diff", program(), program(), "--dump", "--by-name")


@pytest.mark.parametrize("way, start, end", [
    ("unfilled", "weights[0]  3 -> ", "before its first use"),
    ("stale", "in[0]  2 -> 1", "after kernel #1")])
def test_a_missing_copy(run, way, start, end):
    said = run(f"--against {{0}}/good --record {{0}}/{way}", way, 1)
    (line,) = (line for line in said.splitlines() if "a copy" in line)
    assert line.startswith(f"  {start}") and "a copy is missing" in line and line.endswith(end)
    reverse = memsnap("diff", run.folder / way, run.folder / "good", status=1).stdout
    assert f"a copy did it: only {run.folder / 'good'} changed it" in reverse


def test_the_member_of_an_argument_that_differs(run):
    assert "p  {..., by = 2} -> {..., by = 4}" in run("--against {}/good", "plan", 1)


def test_a_nan_over_one_that_was_never_initialised(run):
    said = run("--stop-on nan", "garbage", 1)
    assert "Stopped after kernel #1 gather: it made a new NaN" in said and "out[0] is NaN" in said


def test_a_stop_names_the_buffers_that_were_never_filled(run):
    assert "if it read them: spare\n" in run("--stop-on nan --stop-on inf", "zero", 1)


def test_the_launch_that_crashed(run, dbg):
    assert "kernel #2 gather had begun" in run("--against {}/good", "crash", 2)
    dbg.launch(program(), "main", ["crash"], POCL)
    dbg.run("memsnap trace --kernels -q")
    assert "SIGSEGV" in dbg.resume()
    assert dbg.run("memsnap log").endswith("kernel #2 gather has begun, and not finished.\n")
