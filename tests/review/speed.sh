#!/bin/bash
# speed.sh BUILD_DIR [SHAPE [FILES [FUNCTIONS]]]: times the report beside `cc -O2` on a generated
# program, both on every processor. The shapes are those of generate.sh.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
generator=$(realpath "$1/bin/locked-gen")
export CPATH=$here/../../include
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
"$here/generate.sh" "$directory" "${2:-service}" "${3:-1000}" "${4:-10}"
cd "$directory"

TIMEFORMAT='report:   %1R s, of processor time %1U s + %1S s'
time "$generator" --report -p . | tail -1 || true

# The compiler gets the sources with their annotations taken out, which is less than a build does.
sed -i '/^LOCKED/d' ./*.c
TIMEFORMAT='compiler: %1R s, of processor time %1U s + %1S s'
time printf '%s\n' ./*.c | xargs -n 1 -P "$(nproc)" cc -O2 -c
