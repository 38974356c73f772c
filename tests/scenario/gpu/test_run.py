"""`memsnap run`: a whole traced run from a shell, which passes only on evidence."""

import fcntl
import os
import subprocess

import numpy as np
import pytest

from harness import Diff, build
from harness.cuda import standin_driver
from harness.standalone import launcher_environment, memsnap, trouble
from harness.traces import calls

from .test_opencl import POCL, oclgrind


def program():
    return build("relax_steps.c", flags="-lOpenCL")


@pytest.fixture
def environment(driver, tmp_path):
    return {**launcher_environment(driver, tmp_path), **{k: str(v) for k, v in POCL.items()}}


@pytest.fixture
def run(driver, tmp_path, environment):
    def run(options, *command, status, env=None, **more):
        return memsnap("run", "--debugger", driver.family, *options.split(), "--", *command,
                       status=status, cwd=tmp_path, env={**environment, **(env or {})}, **more)
    return run


@pytest.mark.one_version
def test_a_clean_run_reports_each_launch(run):
    done = run("--kernels --stop-on nan", program(), status=0)
    assert done.stdout.count("kernel #") == 5 and "5 kernel launches" in done.stdout
    assert done.stdout.index("kernel #5") < done.stdout.index("rank 0 ends with 5")
    assert not done.stderr


@pytest.mark.one_version
def test_a_stop_says_where_keeps_the_inputs_and_ends_the_program(run, tmp_path):
    done = run("--kernels -q --stop-on nan --save-prev in.npz", program(), "nan", status=1,
               env=oclgrind())
    assert "kernel #3" in done.stderr and "NaN" in done.stderr and "ends with" not in done.stdout
    assert "step (%s:%d)" % program().mark("LAUNCH") in done.stdout
    assert "from main (%s:%d)" % program().mark("STEP") in done.stdout
    inputs = np.load(tmp_path / "in.npz")["u"]
    assert inputs.dtype == "f4" and list(inputs) == [2] * 64


@pytest.mark.one_debugger
def test_reports_are_kept_apart_from_messages(run, tmp_path):
    done = run("--kernels --stop-on nan --json --save-prev in.msnap", program(), "nan", status=1)
    diffs = Diff.parse_lines(done.stdout)
    assert calls(diffs) == [("relax", i) for i in (1, 2, 3)] and "Stopped after" in done.stderr
    assert diffs[2].values()["u[7]"] == ("2", "nan")
    assert "_prev" in memsnap(tmp_path / "in.msnap", status=0).stdout

    run("--kernels --skip 1 --limit 2 --json -o %r.jsonl", program(), status=0,
        env={"PMI_RANK": "6"})
    diffs = Diff.parse_lines((tmp_path / "6.jsonl").read_text())
    assert calls(diffs) == [("relax", 2), ("relax", 3)]


@pytest.mark.one_version
def test_a_function_with_a_what_and_the_programs_own_surroundings(run, tmp_path):
    words = ["a b", "$HOME", "`1+1`", "", "--help"]
    done = run("--function scale values@n", build("checked.c"), "ok", *words, status=0, input="x")
    assert "".join(f"<{word}>\n" for word in words) in done.stdout and "3 calls" in done.stdout
    assert "function #1 scale" in run("--function scale --stop-on change", build("checked.c"),
                                      status=1).stderr


@pytest.mark.one_version
def test_descriptors_and_environment_are_untouched(run, tmp_path, environment):
    script = "env | cksum; ls /proc/self/fd; exec grep ^Sig[BI] /proc/self/status"
    with open(tmp_path / "held", "w") as held:
        command, keep = ["sh", "-c", script], {"pass_fds": [held.fileno()]}
        alone = subprocess.check_output(command, env=environment, cwd=tmp_path, text=True, **keep)
        done = run("--kernels -o reports", *command, status=2, **keep)
    assert done.stdout == alone and "no kernel launch was seen" in done.stderr


@pytest.mark.one_debugger
@pytest.mark.parametrize("options, fault, reason", [
    ("--kernels -q", "crash", "signal 11"),
    ("--kernels -q", "fail", "failed with status 3"),
    ("--kernels --match nosuch", "", "no kernel launch was seen"),
    ("--function nosuch", "", "no call of nosuch"),
    ("--kernels --stop-on never", "", "never"),
    ("--kernels -q --device nosuch", "", "not compared"),
])
def test_trouble_is_status_2(run, options, fault, reason):
    assert reason in run(options, program(), fault, status=2).stderr


@pytest.mark.one_debugger
def test_an_untyped_buffer_is_no_proof_against_nan(run):
    untyped = build("cuda/stale.c", flags=[standin_driver()])
    assert "type" in run("--kernels -q --stop-on nan", untyped, status=2).stderr
    run("--kernels -q --stop-on nan -t float", untyped, status=0)


def test_a_file_that_another_run_writes_is_left_alone(tmp_path):
    with open(tmp_path / "reports", "w") as taken:
        print("its own", file=taken, flush=True)
        fcntl.flock(taken, fcntl.LOCK_EX)
        assert "%r" in trouble("run", "--kernels", "-o", taken.name, "--", program())
    assert (tmp_path / "reports").read_text() == "its own\n"


def test_usage(tmp_path):
    for words, reason in (([], "either --kernels"), (["--kernels", "-f", "f"], "either --kernels"),
                          (["--kernels", "--off"], "--off"),
                          (["--kernels", "-o", program()], os.path.basename(program())),
                          (["--kernels", "--save-prev", tmp_path / "no" / "x"], "no/x"),
                          (["--kernels", "--save-prev", "/dev/stdout"], "needs a file"),
                          (["--kernels", "-o", tmp_path / "%r"], "needs an MPI rank")):
        assert reason in trouble("run", *words, "--", program())
    assert "after --" in trouble("run", "--kernels", program())
