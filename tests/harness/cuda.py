"""Builds CUDA programs: for a GPU, or for the stand-ins of the driver and of cudart."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from .paths import PROGRAMS
from .programs import Program, build

NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="there is no nvcc")

_LAUNCH_CONFIGURATION = re.compile(r"<<<.*?>>>", re.S)
_TOOLKITS_OWN = re.compile(r"(::)?(cuda|thrust|cub)::")
_KERNEL = re.compile(r"\.entry (\w+)")
_VARIABLE = re.compile(r"__cudaRegister(Managed)?Variable\(\w+, __shadow_var\((\w+),([\w:]+)\)")


def has_gpu():
    return bool(shutil.which("nvidia-smi")) and b"GPU" in subprocess.run(
        ["nvidia-smi", "-L"], capture_output=True).stdout


def toolkit_headers():
    """The folder of cuda.h."""
    plan = subprocess.run([NVCC, "--dryrun", "-c", "any.cu"], capture_output=True, text=True)
    found = re.search(r'INCLUDES="-I([^"]+)"', plan.stderr)
    return Path(found[1] if found else "/usr/include").resolve()


def standin_driver(flags=""):
    return build("cuda/standin.c", name="libcuda.so.1", debug="",
                 flags=f"-shared -fPIC -Wl,-Bsymbolic {flags}")


def standin_cudart(is_shared):
    kind, name = ("-shared -s", "libcudart.so.13") if is_shared else ("-c", "cudart.o")
    return build("cuda/cudart.cpp", name=name, debug="",
                 flags=f"{kind} -fPIC -I{toolkit_headers()}")


def _function_named(mangled):
    """`_Z5scaleIfEvPT_` is `scale<float>`."""
    return subprocess.check_output(["c++filt", "--no-params", mangled], text=True).strip()


def _device_code(host_code, flags):
    """The kernels and variables that nvcc found, compiled for the host as a library."""
    source, folder = host_code.sources[0], host_code.path.parent
    kernels = {name: _function_named(name)
               for name in _KERNEL.findall(next(folder.glob("*.ptx")).read_text())}
    variables = _VARIABLE.findall(next(folder.glob("*.stub.c")).read_text())
    entries = [f'standin::kernel<{function}>("{name}", {function})'
               for name, function in kernels.items() if not _TOOLKITS_OWN.match(function)]
    entries += [f'standin::variable("{name}", {variable.replace("::_NV_ANON_NAMESPACE", "")}, '
                f'{int(bool(managed))})'
                for managed, name, variable in variables if not _TOOLKITS_OWN.match(variable)]
    text = (f'#include "device_code.h"\n{_LAUNCH_CONFIGURATION.sub("", source.read_text())}\n'
            '__attribute__((visibility("default"))) standin_entry standin_device_code[] = '
            f'{{{", ".join(entries)}, {{}}}};\n')
    twin = folder / "device_code.cpp"
    draft = twin.with_suffix(f".{os.getpid()}")
    draft.write_text(text)
    draft.replace(twin)
    headers = b"".join(file.read_bytes() for file in sorted((PROGRAMS / "cuda").glob("*.h")))
    return build(twin, name="libdevice_code.so", debug="", flags=[
        "-std=c++17", "-w", "-shared", "-fPIC", "-s", "-fvisibility=hidden", "-ffunction-sections",
        "-Wl,--gc-sections", f"-DHEADERS={hashlib.sha256(headers).hexdigest()}",
        *(flag for flag in flags.split() if flag.startswith("-D")),
        *(f"-I{path}" for path in (toolkit_headers(), PROGRAMS / "cuda", source.parent))])


def build_on_standin(source, flags="", shared_cudart=False, driver_flags=""):
    """A .cu file, with nvcc's real host code and fat binary. It runs without a GPU.

    `flags` are nvcc's. Those that start with -D hold for the kernels too. As by default with nvcc,
    cudart is linked statically. cuda/cudart.cpp has the functions that the program may call, and
    cuda/device_code.h what its kernels may use.
    """
    host_code = build(source, cc=NVCC, flags=f"-c -keep {flags}", name="host_code.o")
    driver = standin_driver(driver_flags)
    linked = build(host_code.path, cc="g++", name=Path(source).stem, flags=[
        standin_cudart(shared_cudart), "-Wl,--no-as-needed", _device_code(host_code, flags),
        f"-Wl,--disable-new-dtags,-rpath,{driver.path.parent}"])
    return Program(linked.path, host_code.sources)


def build_for_gpu(source, flags=""):
    return build(source, cc=NVCC, flags=f"-arch=native {flags}")
