#!/usr/bin/env bash
# usage: make-cores.sh FOLDER
# Leaves there the program that the sweep debugs, two cores of one run, and one of another.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../programs/assorted.cpp")
mkdir -p "$1"
cd "$1"
rm -f ./*.core
g++ -g "$source" -o assorted -static-libstdc++ -static-libgcc -Wl,--gc-sections,-Map=assorted.map
DEBUGINFOD_URLS='' gdb -batch -nx -readnever -iex 'set auto-load off' ./assorted \
    -ex 'set disable-randomization off' -ex 'break *checkpoint' \
    -ex run -ex 'gcore before.core' -ex continue -ex 'gcore after.core' -ex kill \
    -ex 'run again' -ex 'gcore other.core'
test -s other.core
cat >rules <<'END'
settings.value: is whole if mode != 7
settings.list: map list, next it->next, key it->weight
node: shows weight
pages: pool pages, count 2, slot 64
per_thread: noise
END
