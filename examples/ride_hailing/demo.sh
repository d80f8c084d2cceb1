#!/bin/sh
# demo.sh BUILD_DIR: runs the two programs built in BUILD_DIR. Locked's own programs must be on PATH.
set -eu
build_directory=$(cd "$1" && pwd)
cd "$(dirname "$0")"

printf '\nWithout the annotation: '
"$build_directory/ride_hailing_unlocked"
printf 'With the annotation:    '
lockedctl sandbox -- "$build_directory/ride_hailing"

printf '\nThe generated wrapper:\n\n'
locked-gen --diff orders.c -- -I"$(dirname "$(command -v locked-gen)")/../include"
