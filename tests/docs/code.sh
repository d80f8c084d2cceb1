#!/usr/bin/env bash
# code.sh LAUNCHER COMPILER, from the repository root: weaves and compiles each C block of the manual.
set -euo pipefail

blocks=$(mktemp -d)
trap 'rm -rf "$blocks"' EXIT

# Each block becomes PAGE-LINE.c. The recipes are parts of files, which excerpts.sh checks.
awk -v directory="$blocks" '
    FILENAME == "docs/recipes.md" { next }
    /^ *```c$/ { page = FILENAME; gsub("/", "-", page); out = directory "/" page "-" FNR ".c"; next }
    /^ *```$/ { close(out); out = "" }
    out != "" { print > out }
' README.md docs/*.md

passed=0 failed=0
for block in "$blocks"/*.c; do
    if "$@" -std=gnu23 -Iinclude -Wall -Wextra -Wpedantic -Werror -Wno-unused-function \
        -Wno-unused-parameter -c "$block" -o "$block.o"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
    fi
done
echo "$passed blocks compile, $failed do not"
[[ $failed -eq 0 ]]
