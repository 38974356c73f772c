#!/usr/bin/env bash
# usage: scripts/test-gpu.sh [PYTEST OPTIONS]
# Builds memsnap and traces real nvcc-built kernels with it. Exits 77 if this machine cannot.
set -euo pipefail
cd "$(dirname "$0")/.."

cannot() {
    echo "Nothing was tested: $1." >&2
    exit 77
}

gpus=$(nvidia-smi -L 2>/dev/null) || gpus=
[[ $gpus == *GPU* ]] || cannot "this machine has no NVIDIA GPU, or no driver for it"
PATH=$PATH:/usr/local/cuda/bin
command -v nvcc >/dev/null || cannot "nvcc was not found; put the CUDA toolkit's bin folder on PATH"

echo "$gpus"
cmake -S . -B "${MEMSNAP_BUILD:-build}"
cmake --build "${MEMSNAP_BUILD:-build}" -j "$(nproc)"
exec /usr/bin/python3 -m pytest tests/scenario/gpu/test_cuda_hardware.py "$@"
