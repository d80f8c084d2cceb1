#!/usr/bin/env bash
# run.sh BUILD_DIR [PATTERN]: C against Redisson, on one server and on a cluster with sharded and
# with classic pub/sub, and its fair lock against Redisson 4.8 too; then against Curator.
# PATTERN selects tests by name. `./run interop` calls it.
set -euo pipefail

build=$1
shift

cmake --build "$build" --target interop interop_curator peers_java peers_java_previous
failed=()
for deployment in single single-previous cluster-sharded cluster-classic; do
    echo "interop: $deployment"
    "$build/bin/interop" "$deployment" "$@" || failed+=("$deployment")
done
echo "interop: zookeeper"
"$build/bin/interop_curator" "$@" || failed+=(zookeeper)
if [[ ${#failed[@]} -gt 0 ]]; then
    echo "interop: failed on ${failed[*]}" >&2
    exit 1
fi
