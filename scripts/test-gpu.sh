#!/usr/bin/env bash
# usage: scripts/test-gpu.sh [PYTEST OPTIONS]
# Traces real nvcc-built kernels, under the debuggers that this machine has. Exits 77 if it cannot.
#
#   MEMSNAP_BUILD        a build folder. One that was made elsewhere is used as it is
#   MEMSNAP_TEST_LLDB    an LLDB; by default the first that works
#   MEMSNAP_TEST_GDB     a GDB with Python; by default cuda-gdb, or else gdb
#   MEMSNAP_TEST_PYTHON  a Python with PyTorch, Triton or CuPy
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd -P)
MEMSNAP_BUILD=$(realpath -m "${MEMSNAP_BUILD:-$root/build}")
export MEMSNAP_BUILD PATH=$PATH:/usr/local/cuda/bin

cannot() {
    echo "Nothing was tested: $1." >&2
    exit 77
}

# usage: first_that TEST PROGRAM...
first_that() {
    local program
    for program in "${@:2}"; do
        if program=$(command -v "$program") && "$1" "$program" &>/dev/null; then
            echo "$program"
            return
        fi
    done
}
has_pytest() { "$1" -m pytest --version; }
has_python() { "$1" -nx -batch -ex 'python import ctypes; gdb.with_parameter'; }
starts() { "$1" --version; }

gpus=$(nvidia-smi -L 2>/dev/null) || gpus=
[[ $gpus == *GPU* ]] || cannot "this machine has no NVIDIA GPU, or no driver for it"
command -v nvcc >/dev/null || cannot "nvcc was not found; put the CUDA toolkit's bin folder on PATH"
python=$(first_that has_pytest "${MEMSNAP_TEST_PYTHON:-}" python3 /usr/bin/python3 python)
[[ $python ]] || cannot "no Python has pytest; install it with pip"

if [[ ! -e $MEMSNAP_BUILD/libmemsnap-agent.so ]] ||
    grep -qsxF "CMAKE_CACHEFILE_DIR:INTERNAL=$MEMSNAP_BUILD" "$MEMSNAP_BUILD/CMakeCache.txt" &&
    command -v cmake >/dev/null; then
    cmake -S "$root" -B "$MEMSNAP_BUILD"
    cmake --build "$MEMSNAP_BUILD" -j "$(nproc)"
fi
[[ -e $MEMSNAP_BUILD/libmemsnap-agent.so ]] ||
    cannot "there is no build, and no cmake; name a build from another machine in MEMSNAP_BUILD"

lldb=${MEMSNAP_TEST_LLDB:-$(first_that starts lldb /usr/lib/llvm-*/bin/lldb)}
gdb=${MEMSNAP_TEST_GDB:-$(first_that has_python cuda-gdb gdb)}
debuggers=
if [[ $lldb && -e $MEMSNAP_BUILD/libmemsnap.so ]]; then
    export MEMSNAP_TEST_LLDB=$lldb
    debuggers=lldb
fi
if [[ $gdb && -e $MEMSNAP_BUILD/libmemsnap-gdb.so ]]; then
    export MEMSNAP_TEST_GDB=$gdb
    debuggers+=${debuggers:+,}gdb
fi
[[ $debuggers ]] || cannot "there is no LLDB, and no GDB with Python, that this build has a plugin for"

printf '%s\n' "$gpus" "LLDB: ${lldb:-none}" "GDB: ${gdb:-none}" "Python: $python"
exec "$python" -m pytest "$root/tests/scenario/gpu/test_cuda_hardware.py" --debuggers "$debuggers" "$@"
