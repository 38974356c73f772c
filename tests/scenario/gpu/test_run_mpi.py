"""`memsnap run` on each of four MPI ranks, which wait for one another after every launch."""

import subprocess

import numpy as np
import pytest

from harness import build
from harness.debugger import TIMEOUT
from harness.standalone import MEMSNAP, launcher_environment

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
