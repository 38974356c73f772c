# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that install and build. Sets `root` and `build`.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${MEMSNAP_BUILD:-$root/build}")

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ ^installed ]]
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -y \
        -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 "$@"
}

# usage: install_packages < LISTS     (one package a line; # starts a comment)
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This script needs Debian's apt. Elsewhere, install the equivalents of" \
            "scripts/packages/build.txt and LLDB's headers, then build with cmake." >&2
        return 1
    fi
    local package missing=()
    while read -r package; do
        is_installed "$package" || missing+=("$package")
    done < <(sed 's/[[:space:]]*#.*//; /^$/d' | sort -u)
    ((${#missing[@]})) || return 0
    echo "== Installing ${missing[*]}"
    apt_get update
    apt_get install --no-install-recommends "${missing[@]}"
}

# usage: build_in FOLDER [CMAKE OPTION...]
build_in() {
    echo "== Building in $1"
    cmake -S "$root" -B "$1" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF "${@:2}"
    cmake --build "$1" --parallel "$(nproc)"
}

# usage: run_unit_tests FOLDER
run_unit_tests() {
    echo "== Unit tests in $1"
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 300
}
