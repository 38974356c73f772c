#!/usr/bin/env bash
# usage: scripts/check-calls.sh NM OBJECT...
# Lists the object files, each before those that it calls. Fails if they call each other in a cycle.
set -euo pipefail

nm=$1
shift

# Prints "USER DEFINER" for each symbol that one of the files takes from another.
calls=$("$nm" -A -g -P "$@" | awk '
{
    end = index($0, ": ")
    file = substr($0, 1, end - 1)
    sub(/.*\.dir\//, "", file)
    split(substr($0, end + 2), symbol, " ")
    if (symbol[2] == "U")
        users[symbol[1]] = users[symbol[1]] " " file
    else if (symbol[2] ~ /^[TDRB]$/)
        definer[symbol[1]] = file
}
END {
    for (name in users)
        if (name in definer)
            for (i = split(users[name], files, " "); i > 0; i--)
                print files[i], definer[name]
}')

if [[ -z $calls ]]; then
    echo "found no calls among $# files" >&2
    exit 1
fi
tsort <<<"$calls"
