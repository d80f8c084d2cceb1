#!/usr/bin/env bash
# run.sh BUILD_DIR [ARGUMENT...]: builds the peers and runs the benchmark; `./run bench` calls it.
set -euo pipefail

build=$1
shift

cmake --build "$build" --target bench peers_java peers_go >&2
exec "$build/bin/bench" "$@"
