#!/usr/bin/env bash
# usage: scripts/check-layers.sh FILE...     (C and C++ files, named from the top of the tree)
# A folder includes only itself and the layers before its own. Libraries stay in their folders.
set -euo pipefail

layers='core/base
core/arch
core/types
core/store
core/target
core/elf
core/snapshot
core/value core/alloc core/delta core/linux core/footprint
core/heap core/select core/numeric core/file
core/capture
core/device
core/diff
core/blame core/restore core/trace
core/report
core/session
commands
plugin/lldb plugin/gdb plugin/shell plugin/agent'

awk -v layers="$layers" '
function folder_of(path, parts) {
    split(path, parts, "/")
    return parts[1] == "core" || parts[1] == "plugin" ? parts[1] "/" parts[2] : parts[1]
}
function complain(problem) {
    print FILENAME ":" FNR ": " problem
    status = 1
}
function keep(pattern, home) {
    if (header ~ pattern && here != home)
        complain("only " home " may include " header)
}
BEGIN {
    count = split(layers, rows, "\n")
    for (row = 1; row <= count; row++)
        for (i = split(rows[row], folders, " "); i > 0; i--)
            rank[folders[i]] = row
}
FILENAME ~ /^(tests|scripts)\// { next }
FNR == 1 {
    here = folder_of(FILENAME)
    if (!(here in rank))
        complain(here " is in no layer")
    if (FILENAME ~ /\.cpp$/ && here != "plugin/lldb")
        complain("only plugin/lldb may hold C++")
}
/^[ \t]*#[ \t]*include/ {
    split($0, words, /["<>]/)
    header = words[2]
    there = folder_of(header)
    if (header ~ /\.\.\//)
        complain("name " header " from the top of the tree")
    else if (header ~ /^(core|commands|plugin|tests|scripts)\// && there != here &&
             !(there in rank && rank[there] < rank[here]))
        complain(here " may not include " there)
    keep("^(elfutils/|(libelf|gelf|dwarf)\\.h)", "core/elf")
    keep("^lldb/", "plugin/lldb")
    keep("^readline/", "plugin/shell")
}
END { exit status }' "$@"
