#!/usr/bin/env bash
# run.sh BUILD_DIR [SECONDS]: builds the fuzz targets with clang and runs each for SECONDS.
# BUILD_DIR is used only for fuzzing. It stores the corpus and any failing input.
set -euo pipefail

fuzz_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$1
seconds=${2:-15}
targets=(annotation url reply)

if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "fuzz: SECONDS must be a positive integer, not '$seconds'" >&2
    exit 2
fi

cmake -S "$fuzz_directory/../.." -B "$build" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang-22 \
    -DLOCKED_FUZZ=ON -DLOCKED_SANITIZE=address,undefined -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link \
    -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1" >/dev/null
cmake --build "$build" --target "${targets[@]/#/fuzz_}"

# run_target NAME
run_target() {
    local log=$build/$1.log
    mkdir -p "$build/corpus/$1"
    if "$build/bin/fuzz_$1" -max_total_time="$seconds" -max_len=2048 -timeout=60 \
        -artifact_prefix="$build/$1-" "$build/corpus/$1" "$fuzz_directory/fixtures/$1" 2>"$log"; then
        echo "fuzz: $1: $(tail -n 1 "$log")"
    else
        tail -n 60 "$log" >&2
        return 1
    fi
}

export -f run_target
export build fuzz_directory seconds
# shellcheck disable=SC2016 # the child shell expands $1
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'run_target "$1"' fuzz
