#!/usr/bin/env bash
# Installs any missing Debian packages, builds, and shows what one line of Python does to the
# memory of Debian's CPython.
set -euo pipefail
source "$(dirname "$0")/common.sh"

# Debian's LLDBs conflict with each other, so keep the one that is installed.
version=19
for installed in 14 15 16 19 22; do
    is_installed "lldb-$installed" && version=$installed
done
{
    awk 1 "$root"/scripts/packages/{build,demo}.txt
    printf '%s\n' "lldb-$version" "liblldb-$version-dev"
} | install_packages
build_in "$build"

echo "== What does 'numbers[1] = 99' change in CPython?"
cd "$root/scripts/demo"
"lldb-$version" --no-lldbinit --batch \
    -O "plugin load \"$build/libmemsnap.so\"" --source demo.lldb
echo
echo "To use it on your own program: (lldb) plugin load $build/libmemsnap.so"
