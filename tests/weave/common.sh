# shellcheck shell=bash
# Shared by the shell suites. A suite defines functions named test_*, and ends with run_tests. Each
# runs in an empty directory with a space in its name. $1 is the directory of locked-gen and locked-cc.
set -uE
PATH=$1:$PATH
test_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=${test_directory%/tests/weave}
export CPATH=$root/include LC_ALL=C
unset MAKEFLAGS MAKELEVEL CC CFLAGS CMAKE_C_COMPILER_LAUNCHER

temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

assert_file_contains() { grep -qF -- "$2" "$1" || fail "no '$2' in $1: $(cat "$1")"; }
assert_file_lacks() { ! grep -qF -- "$2" "$1" || fail "'$2' is in $1: $(cat "$1")"; }

# assert_fails_with MESSAGE COMMAND...
assert_fails_with() {
    ! "${@:2}" >messages 2>&1 || fail "this succeeded: ${*:2}"
    assert_file_contains messages "$1"
}

assert_woven() {
    nm "$1" >symbols
    assert_file_contains symbols locked_enter
}

# write_annotated_source FILE [FUNCTION]: writes a small source whose annotation is on line 3.
write_annotated_source() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' '#include <locked/locked.h>' '' 'LOCKED(keys="order:%ld")' \
        "int ${2:-pay}(long order) {" '    return (int)order;' '}' >"$1"
}

# Stubs of the runtime, for programs that only have to start. The woven suite has the real one.
write_stub_runtime() {
    printf '%s\n' '_Bool locked_enter() { return 1; }' 'void locked_leave() {}' \
        'void locked_begin() {}' 'void locked_personality() {}' 'void locked_mark_path_cold() {}' \
        'int pay(long);' 'int main(void) { return pay(0); }' >"$1"
}

run_tests() {
    local name status=0
    for name in $(compgen -A function test_); do
        mkdir "$temporary_directory/$name here"
        (
            set -e
            trap 'echo "FAILED: $BASH_COMMAND" >&2' ERR
            cd "$temporary_directory/$name here"
            "$name"
        )
        # shellcheck disable=SC2181 # as a condition, the subshell would ignore set -e
        if [ $? -eq 0 ]; then echo "ok $name"; else echo "not ok $name" && status=1; fi
    done
    return $status
}
