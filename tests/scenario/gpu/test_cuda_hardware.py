"""Real kernels on a real GPU. scripts/test-gpu.sh runs this file."""

import functools
import os
import shutil
import subprocess
import sys

import pytest

from harness import PROGRAMS
from harness.cuda import build_for_gpu, has_gpu, needs_nvcc
from harness.standalone import launcher_environment, memsnap
from harness.traces import Trace, calls

from .test_cuda_runtime import Scenarios, test_declarations  # noqa: F401

pytestmark = [pytest.mark.one_version,
              pytest.mark.skipif(not has_gpu(), reason="there is no NVIDIA GPU")]


def is_cuda_gdb(dbg):
    return dbg.driver.family == "gdb" and "True" in dbg.run("python print(hasattr(gdb, 'cuda'))")


def check_refusal_in_a_kernel(dbg):
    assert "focus is in a kernel" in dbg.error("memsnap save no")
    dbg.run("thread 1")
    assert "stopped in a kernel" in dbg.error("memsnap save no --region device")
    assert "No CUDA kernels" not in dbg.run("info cuda kernels")


@needs_nvcc
class TestOnGpu(Scenarios):
    build = staticmethod(build_for_gpu)

    def check_fault(self, dbg, trace, output):
        """cuda-gdb takes the fault before the driver can report it."""
        if is_cuda_gdb(dbg):
            check_refusal_in_a_kernel(dbg)
        else:
            super().check_fault(dbg, trace, output)

    def show(self, capsys, line):
        with capsys.disabled():
            print(f"\n{line}")

    @pytest.mark.only("gdb")
    def test_a_stop_in_a_kernel_is_kept(self, dbg):
        if not is_cuda_gdb(dbg):
            pytest.skip("only cuda-gdb stops in kernels")
        dbg.launch(self.build("cuda/managed.cu", "-G"), "STORING")
        check_refusal_in_a_kernel(dbg)
        dbg.save("host --region globals")
        dbg.run_to("STORED")
        dbg.save("pre --device shared@1024")

    def test_the_whole_process(self, dbg):
        """The driver's own mappings cast no doubt on a diff, and managed memory does."""
        dbg.launch(self.build("cuda/kernels.cu"), "FILLED")
        dbg.save("plain")
        print(dbg.maps())
        assert "not-covered" not in dbg.diff("plain", resolve=False).warnings
        dbg.kill()
        dbg.launch(self.build("cuda/managed.cu"), "WARM")
        dbg.save("managed")
        assert "managed memory" in str(dbg.diff("managed", resolve=False).document["warnings"])


@needs_nvcc
@pytest.mark.only("lldb")
def test_a_run_from_a_shell(driver, tmp_path):
    done = memsnap("run", "--debugger", driver.family, "--kernels", "-q", "--stop-on", "nan", "--",
                   build_for_gpu("cuda/kernels.cu"), status=1, cwd=tmp_path,
                   env=launcher_environment(driver, tmp_path))
    assert "kernel #3 divide: it made a new NaN" in done.stderr


@functools.lru_cache(maxsize=None)
def python_with(modules):
    """An interpreter that can import them and its search path, or None."""
    code = (f"import sys, {modules}; assert 'torch' not in dir() or torch.cuda.is_available();"
            "print(sys.executable); print(':'.join(filter(None, sys.path)))")
    for python in filter(None, [os.environ.get("MEMSNAP_TEST_PYTHON"), sys.executable,
                                shutil.which("python3")]):
        done = subprocess.run([python, "-c", code], capture_output=True, text=True)
        if done.returncode == 0:
            return done.stdout.splitlines()[-2:]
    return None


@pytest.mark.parametrize("framework, modules, options", [
    ("torch", "torch", ""), ("triton", "torch, triton", "-t float"), ("cupy", "cupy", "-t float")])
def test_a_framework(dbg, framework, modules, options):
    if not python_with(modules):
        pytest.skip(f"{framework} is not installed for CUDA")
    python, path = python_with(modules)
    dbg.load(python)
    trace = Trace(dbg, f"--kernels --stop-on nan {options}")
    dbg.restart(None, [PROGRAMS / "cuda/frameworks.py", framework], {"PYTHONPATH": path})
    *_, double, divide = diffs = trace.take()
    print(calls(diffs))
    assert 255 in [array["changed"] for array in double.arrays.values()]
    assert [array["new_nan"] for array in divide.arrays.values()] == [1]
    if framework == "cupy":
        assert any(path.startswith("doubled") for path in double.paths)
    dbg.resume()
    assert "result 1.0 nan 1.0" in dbg.program_output()
