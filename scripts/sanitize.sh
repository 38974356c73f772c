#!/usr/bin/env bash
# usage: scripts/sanitize.sh [TARGET...]
# Builds everything, or these targets, in build/sanitized with clang: under ASan and UBSan, and with
# the coverage that guides libFuzzer. The unit tests and the fuzzers share this one build.
set -euo pipefail
source "$(dirname "$0")/common.sh"

echo "== Building in $build/sanitized"
cmake -S "$root" -B "$build/sanitized" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_C_FLAGS_DEBUG=-O1 -DMEMSNAP_SANITIZE=address,undefined,fuzzer-no-link
cmake --build "$build/sanitized" --parallel "$(nproc)" --target "${@:-all}"
