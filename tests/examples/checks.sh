# shellcheck shell=bash
# Assertions for shell tests. A test starts in the repository root, with the directories of its
# programs as arguments. Sourcing this file changes to an empty temporary directory.
set -euo pipefail

for directory; do
    PATH=$directory:$PATH
done
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
cd "$temporary_directory"

# assert_matches DESCRIPTION PATTERN ACTUAL: all of ACTUAL must match the extended regular expression.
assert_matches() {
    [[ $3 =~ ^($2)$ ]] && return
    printf '%s: expected\n%s\nbut got\n%s\n' "$1" "$2" "$3" >&2
    exit 1
}

# wait_until COMMAND...: repeats COMMAND until it succeeds, for at most 30 s.
wait_until() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "timed out waiting for: $*" >&2
            exit 1
        fi
        sleep 0.02
    done
}

# wait_for_processes PID...: fails if any of the processes fails.
wait_for_processes() {
    local pid
    for pid; do
        wait "$pid"
    done
}

# run_redis_cli ARGUMENT...: connects to the sandbox's server.
run_redis_cli() {
    local path=${LOCKED_URL#unix://}
    redis-cli -s "${path%%\?*}" "$@"
}
