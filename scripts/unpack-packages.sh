#!/usr/bin/env bash
# usage: scripts/unpack-packages.sh [NAME...]
# Unpacks the Debian packages of scripts/unpacked/NAME.txt into NAME in the test cache; without a
# NAME, those of every list. These packages conflict with installed ones, or with each other.
#
# A list has one package a line, and # starts a comment. `PACKAGE OTHER` takes the version at which
# OTHER is installed. Dependencies are not fetched: list them there, or in scripts/packages.
set -euo pipefail

lists=$(dirname "$0")/unpacked
cache=${MEMSNAP_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/memsnap-tests}
mkdir -p "$cache"

# Prints PACKAGE or PACKAGE=VERSION for each line of a list.
wanted() {
    local package other
    while read -r package other; do
        echo "$package${other:+=$(dpkg-query --show --showformat='${Version}' "$other")}"
    done < <(sed 's/[[:space:]]*#.*//; /^$/d' "$1")
}

# A relative link to a file of an installed package leads nowhere in the cache.
mend_links() {
    local link installed
    while read -r link; do
        installed=$(realpath -m "$(dirname "${link#"$1"}")/$(readlink "$link")")
        [[ ! -e $installed ]] || ln -sfn "$installed" "$link"
    done < <(find "$1" -xtype l)
}

(($#)) || set -- "$lists"/*.txt
for name; do
    name=$(basename "$name" .txt)
    folder=$cache/$name
    [[ -f $lists/$name.txt ]] || { echo "There is no $lists/$name.txt" >&2 && exit 2; }
    mapfile -t packages < <(wanted "$lists/$name.txt")
    [[ -f $folder/unpacked && $(<"$folder/unpacked") == "${packages[*]}" ]] && continue

    staging=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    (cd "$staging" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${packages[@]}")
    for package in "$staging"/*.deb; do
        dpkg -x "$package" "$staging"
        rm "$package"
    done
    mend_links "$staging"
    # LLDB's Python module links to a name that only comes with its headers, or in 14 to none.
    find "$staging" -name '_lldb*.so' -exec ln -sf "/usr/lib/llvm-${name#lldb-}/lib/liblldb.so.1" {} ';'
    echo "${packages[*]}" >"$staging/unpacked"
    rm -rf "$folder"
    mv "$staging" "$folder"
    echo "unpacked $name into $folder"
done
