#!/usr/bin/env bash
# soak.sh SIMULATION SEED_COUNT: runs at least SEED_COUNT seeds, in one process for each core.
set -euo pipefail

simulation=$1
process_count=$(nproc)
seeds_per_process=$((($2 + process_count - 1) / process_count))

seq 1 "$seeds_per_process" "$2" |
    xargs --max-procs="$process_count" --max-args=1 "$simulation" --count "$seeds_per_process" --seed
