#!/usr/bin/env bash
# lint.sh BUILD_DIR [--fix] [--only CHECK] [PATH...], from the repository root; `./run lint` calls it.
# BUILD_DIR is configured for GCC with warnings as errors. A failed check does not stop the others.
set -euo pipefail

build=$1
shift
checks=(format luacheck shellcheck gcc layers tidy)
fix=false
while [[ ${1:-} == --* ]]; do
    case $1 in
    --fix) fix=true ;;
    --only) checks=("${2:?lint: --only requires the name of a check}") && shift ;;
    *) echo "lint: unknown option '$1'" >&2 && exit 2 ;;
    esac
    shift
done

# Directories named `fixtures` hold test input, which may be invalid or misformatted on purpose.
matched_files=$(git ls-files --cached --others --exclude-standard -- "${@:-.}")
c_files=() sources=() lua_files=() scripts=()
while IFS= read -r file; do
    [[ -f $file && $file != */fixtures/* ]] || continue
    case $file in
    *.c) c_files+=("$file") sources+=("$file") ;;
    *.h | *.cpp) c_files+=("$file") ;;
    *.lua) lua_files+=("$file") ;;
    *.sh | run | */run) scripts+=("$file") ;;
    esac
done <<<"$matched_files"
if [[ -z $matched_files ]]; then
    echo "lint: no file matches: $*" >&2
    exit 2
fi

# The array of files that each check reads.
declare -A inputs=([format]=c_files [luacheck]=lua_files [shellcheck]=scripts [gcc]=sources
    [tidy]=sources [layers]=sources)
failed=()

# run_check NAME: runs check_NAME on its input files, if there are any.
run_check() {
    local -n files=${inputs[$1]:?"no such check; the checks are ${!inputs[*]}"}
    [[ ${#files[@]} -gt 0 ]] || return 0
    local start=$SECONDS
    "check_$1" "${files[@]}" || failed+=("$1")
    echo "lint: $1, ${#files[@]} files, $((SECONDS - start)) s"
}

check_format() {
    if $fix; then
        clang-format-22 -i "$@"
    fi
    clang-format-22 --dry-run --Werror "$@"
}

check_luacheck() {
    luacheck --quiet --formatter plain --codes "$@"
}

check_shellcheck() {
    shellcheck --external-sources --format gcc "$@"
}

# To ninja, FILE^ is the object made from FILE. Building it also makes the headers that are generated.
check_gcc() {
    local file objects=()
    for file; do
        if grep -qF "\"$PWD/$file\"" "$build/compile_commands.json"; then
            objects+=("$PWD/$file^")
        fi
    done
    [[ ${#objects[@]} -eq 0 ]] || ninja -C "$build" --quiet -k 0 "${objects[@]}"
}

tidy_file() {
    local output
    output=$(clang-tidy-22 --quiet -p "$1" --extra-arg="-I$PWD/include" \
        --extra-arg=-Wno-unknown-warning-option "$2" 2>&1) && return
    grep -v ' generated\.$' <<<"$output"
    return 1
}

# This is also the check for clang's own warnings. A file that is built twice is read once.
check_tidy() {
    mkdir -p "$build/tidy"
    # The examples are not part of this build. Without an entry, clang-tidy borrows a similar file's.
    jq 'unique_by(.file)' "$build/compile_commands.json" >"$build/tidy/compile_commands.json"
    export -f tidy_file
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy_file "$@"' tidy "$build/tidy"
}

# Always checks the whole product, whichever paths were given.
check_layers() {
    ninja -C "$build" --quiet runtime/all codegen/all &&
        tests/lint/check_layers.sh tests/lint/layers.txt "$build/compile_commands.json"
}

for check in "${checks[@]}"; do
    run_check "$check"
done

if [[ ${#failed[@]} -gt 0 ]]; then
    echo "lint: failed: ${failed[*]}" >&2
    exit 1
fi
