"""`memsnap run` on each of four MPI ranks, which wait for one another after every launch."""

import subprocess

import numpy as np
import pytest

from harness import build
from harness.debugger import TIMEOUT
from harness.standalone import MEMSNAP, diff_files, launcher_environment, memsnap

from .test_opencl import POCL

pytestmark = pytest.mark.one_version


@pytest.fixture
def mpiexec(driver, tmp_path):
    program = build("relax_steps.c", cc="mpicc.mpich", flags="-DWITH_MPI -lOpenCL")
    env = {**launcher_environment(driver, tmp_path), **{k: str(v) for k, v in POCL.items()}}

    def run(options, *arguments):
        """Returns only when nothing that the job started holds its output any more."""
        done = subprocess.run(
            ["mpiexec.mpich", "-n", "4", MEMSNAP, "run", "--debugger", driver.family, "--kernels",
             "-q", *options.split(), "--", program, *arguments], cwd=tmp_path, env=env, text=True,
            stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT)
        print(done.stdout, done.stderr)
        return done
    return run


def test_one_rank_that_stops_ends_the_job(mpiexec, tmp_path):
    done = mpiexec("--stop-on nan --save-prev in.%r.npz", "nan", "2")
    assert done.returncode and "ends with" not in done.stdout
    assert "memsnap: rank 2: kernel #3 relax" in done.stderr
    assert [file.name for file in tmp_path.glob("in.*")] == ["in.2.npz"]
    assert np.load(tmp_path / "in.2.npz")["u"][9] == 3


def test_each_rank_against_its_own_recording(mpiexec, tmp_path):
    done = mpiexec("--record good.%r.msnap")
    assert done.returncode == 0 and done.stdout.count("ends with 5") == 4
    assert mpiexec("--against good.%r.msnap").returncode == 0

    done = mpiexec("--against good.%r.msnap --record bad.%r.msnap", "drift", "1")
    assert done.returncode and "ends with" not in done.stdout
    assert done.stderr.count("memsnap:") == done.stderr.count("rank 1: kernel #3 relax") == 1
    assert "differs from good.1.msnap" in done.stdout and "3 -> 3.5" in done.stdout

    def first_difference(*files):
        diff = diff_files(*files, cwd=tmp_path, resolve=False)
        return diff.document["divergence"]["index"], diff.values()

    assert first_difference("good.1.msnap", "bad.1.msnap") == (3, {"u[7]": ("3", "3.5")})
    # Ranks 0 and 1 start from the same numbers, and rank 2 from others.
    memsnap("diff", "good.0.msnap", "good.1.msnap", status=0, cwd=tmp_path)
    assert first_difference("good.1.msnap", "good.2.msnap") == (1, {"u[9]": ("1", "2")})
