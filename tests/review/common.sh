# shellcheck shell=bash
# What the review's suites add to the generator's.
# shellcheck source=tests/weave/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../weave/common.sh"
test_directory=$root/tests/review

# LLVM is not instrumented, so TSan sees its allocations but not the atomics that order them.
printf 'called_from_lib:%s\n' libLLVM 'libclang-*.so' >"$temporary_directory/uninstrumented"
export TSAN_OPTIONS="${TSAN_OPTIONS:-} suppressions=$temporary_directory/uninstrumented"

# write_database DIRECTORY SOURCE...: writes DIRECTORY/compile_commands.json.
write_database() {
    mkdir -p "$1"
    printf '%s\n' "${@:2}" |
        jq -Rn --arg here "$PWD" '[inputs | {directory: $here, file: ., arguments: ["cc", "-c", .]}]' \
            >"$1/compile_commands.json"
}

# assert_exit STATUS COMMAND...: leaves stdout in `out` and stderr in `messages`.
assert_exit() {
    local status=0
    "${@:2}" >out 2>messages || status=$?
    [ "$status" -eq "$1" ] || fail "status $status, not $1: ${*:2}: $(head -c 2000 messages)"
}

# assert_json FILTER: the JSON in `out` makes this jq filter true.
assert_json() {
    jq -e "$1" out >/dev/null || fail "not true: $1: $(tail -c 1000 out)"
}

# configure_shop SOURCE_DIRECTORY BUILD_DIRECTORY [CMAKE_ARGUMENT...]: on a fresh copy of fixtures/shop.
configure_shop() {
    mkdir -p "$1"
    cp -r "$test_directory/fixtures/shop/." "$1"
    cmake -S "$1" -B "$2" -DLAUNCHER="$(command -v locked-cc)" -DLOCKED_SOURCE="$root" "${@:3}" >/dev/null
}
