#!/usr/bin/env bash
# usage: scripts/check-layers.sh FILE...     (C and C++ files, named from the top of the tree)
# A folder includes only itself and the layers before its own. Libraries stay in their folders,
# and so does what lies behind a seam.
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
core/capture core/verify core/where
core/device
core/diff
core/blame core/restore core/trace
core/report
core/session
commands
plugin/lldb plugin/gdb plugin/shell plugin/agent'

# What only one folder or file may mention: an awk pattern, then one for the start of its path.
homes='(^|[^A-Za-z0-9_])EM_[A-Z0-9] core/arch/
(^|[^A-Za-z0-9_])_M_[a-z] core/(value|types)/libstdcxx
__(begin|end|size|cap|value|data|ptr)_[^a-z]|__compressed_pair core/(value|types)/libcxx
TCACHE|FASTBIN core/alloc/glibc/'

awk -v layers="$layers" -v homes="$homes" '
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
    for (row = split(homes, rows, "\n"); row > 0; row--) {
        split(rows[row], words, " ")
        home_of[words[1]] = words[2]
    }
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
{
    for (pattern in home_of)
        if ($0 ~ pattern && FILENAME !~ "^" home_of[pattern])
            complain("only " home_of[pattern] " may mention " pattern)
}
END { exit status }' "$@"
