#!/usr/bin/env bash
# run.sh BUILD_DIR short|soak [ARGUMENT...]: runs the fault schedule.
# `./run faults` and `./run soak` call it.
set -euo pipefail

build=$1
shift

cmake --build "$build" --target faults >&2
exec "$build/bin/faults" "$@"
