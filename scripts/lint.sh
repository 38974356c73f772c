#!/usr/bin/env bash
# usage: scripts/lint.sh [FILE...]
# Runs every linter that applies to each file, or to the whole tree. clang-tidy needs a configured
# build folder: build/, or $MEMSNAP_BUILD.
set -uo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=$(realpath -m "${MEMSNAP_BUILD:-$root/build}")
files=()
(($#)) && mapfile -t files < <(realpath --relative-to="$root" "$@")
cd "$root" || exit
if [[ ! -f $build/compile_commands.json ]]; then
    echo "configure first: cmake -S . -B $build" >&2
    exit 2
fi
((${#files[@]})) || mapfile -t files < <(find .ci commands core plugin scripts tests -type f 2>/dev/null)

formatted=() compiled=() python=() typed=() shell=()
for file in "${files[@]}"; do
    case $file in
    *.c | *.cpp)
        formatted+=("$file")
        # The build does not compile the programs that tests debug, whose faults are deliberate.
        grep -qF "\"$root/$file\"" "$build/compile_commands.json" && compiled+=("$file")
        ;;
    *.h | *.cu | *.cl) formatted+=("$file") ;;
    tests/*.py) python+=("$file") ;;
    *.py) python+=("$file") typed+=("$file") ;;
    *.sh | .ci/run) shell+=("$file") ;;
    esac
done

failed=()
# usage: lint ARRAY COMMAND...
lint() {
    local -n chosen=$1
    ((${#chosen[@]} == 0)) || "${@:2}" "${chosen[@]}" || failed+=("$2")
}

# usage: tidy FILE...
tidy() {
    printf '%s\0' "$@" | xargs -0 -n 4 -P "$(nproc)" clang-tidy-14 --quiet -p "$build" 2>&1 |
        { grep -vE '^[0-9]+ warnings? generated' || true; }
}

lint formatted clang-format-14 --dry-run --Werror
lint python /usr/bin/python3 -m flake8
lint typed /usr/bin/python3 -m mypy --strict --ignore-missing-imports --scripts-are-modules \
    --allow-subclassing-any --cache-dir "$build/mypy"
lint shell shellcheck --external-sources --source-path=SCRIPTDIR
lint formatted scripts/check-layers.sh
lint compiled tidy

if ((${#failed[@]})); then
    echo "lint failed: ${failed[*]}" >&2
    exit 1
fi
