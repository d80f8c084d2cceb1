#!/usr/bin/env bash
# test_reports.sh BENCH BENCH_LOCKED: tests publishing and the comparison of builds, not speed.
set -euo pipefail

bench=$1
driver=$2
output_directory=$(mktemp -d)
trap 'rm -rf "$output_directory"' EXIT
cd "$output_directory"

fail_test() {
    echo "$1" >&2
    exit 1
}

publish_rows() {
    "$bench" --contenders api --duration 10 --rounds 1 --publish . "$@" >/dev/null
}

printf '# Method\n\n## Results\n\nstale\n' >benchmarks.md
publish_rows 1 event-loop
cp benchmarks/results.tsv first.tsv
publish_rows --duration 11 1 2
[[ $(grep ^event-loop benchmarks/results.tsv) == "$(grep ^event-loop first.tsv)" ]] ||
    fail_test "a row that was not rerun has changed"
grep -q $'^1\trun.*duration 11' benchmarks/results.tsv || fail_test "the rerun row was not replaced"
[[ $(grep -c '^| [12] thread' benchmarks.md) == 3 ]] || fail_test "expected 3 summary rows"
[[ $(grep -e Method -e stale benchmarks.md) == '# Method' ]] ||
    fail_test "expected only the Results section to be replaced"
grep -q 'in flight' benchmarks.svg || fail_test "the chart lacks a saved row"

"$bench" --baseline "$driver" --duration 10 --rounds 2 1 >comparison.md
[[ $(grep -c 'x | ±' comparison.md) == 2 ]] || fail_test "expected a ratio for each interface"

printf '#!/bin/sh\nexec "%s" nolock\n' "$driver" >lock_only_driver
chmod +x lock_only_driver
"$bench" --baseline ./lock_only_driver --duration 10 --rounds 2 1 latch >comparison.md
[[ $(grep -c 'x | ±' comparison.md) == 2 ]] || fail_test "expected the latch row to be skipped"
