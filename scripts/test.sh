#!/usr/bin/env bash
# usage: scripts/test.sh [PYTEST OPTION...]
# Installs any missing Debian packages, builds, and runs the unit tests and the scenarios.
set -euo pipefail
source "$(dirname "$0")/common.sh"

awk 1 "$root"/scripts/packages/*.txt | install_packages
"$root/scripts/unpack-packages.sh" &
unpacking=$!
build_in "$build"
run_unit_tests "$build"
wait "$unpacking"

echo "== Scenarios"
# By file, since the tests of a file may share a debugger.
MEMSNAP_BUILD=$build /usr/bin/python3 -m pytest "$root/tests" -q -n auto --dist loadfile "$@"
