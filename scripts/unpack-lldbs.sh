#!/usr/bin/env bash
# Unpacks LLDB 14, 16 and 22 into the test cache. Debian's python3-lldb-N packages conflict, so apt
# installs only one LLDB; the libraries of the others are in packages/lldb-versions.txt.
set -euo pipefail

cache=${MEMSNAP_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/memsnap-tests}
mkdir -p "$cache"

for version in 14 16 22; do
    # The program must match the installed library exactly.
    release=$(dpkg-query --show --showformat='${Version}' "liblldb-$version")
    folder=$cache/lldb-$version
    [[ -f $folder/release && $(<"$folder/release") == "$release" ]] && continue

    staging=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    (cd "$staging" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
        "lldb-$version=$release" "python3-lldb-$version=$release")
    for package in "$staging"/*.deb; do
        dpkg -x "$package" "$staging"
        rm "$package"
    done
    # The Python module reaches liblldb through a relative link, which leads nowhere here.
    find "$staging" -name '_lldb*.so' -exec ln -sf "/usr/lib/llvm-$version/lib/liblldb.so.1" {} ';'
    echo "$release" >"$staging/release"
    rm -rf "$folder"
    mv "$staging" "$folder"
    echo "unpacked LLDB $version into $folder"
done
