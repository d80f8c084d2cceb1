#!/usr/bin/env bash
# From the repository root: each C block of docs/recipes.md is a verbatim part of the C file that the
# page last linked to.
set -euo pipefail

page=docs/recipes.md
link_pattern='\]\(([^)]+\.c)\)'
source_file='' excerpt='' in_block=false passed=0 failed=0
while IFS= read -r line; do
    if [[ $line == '```c' ]]; then
        in_block=true excerpt=''
    elif ! $in_block; then
        [[ ! $line =~ $link_pattern ]] || source_file=docs/${BASH_REMATCH[1]}
    elif [[ $line != '```' ]]; then
        excerpt+=$line$'\n'
    elif [[ $(<"$source_file")$'\n' == *"$excerpt"* ]]; then
        in_block=false passed=$((passed + 1))
    else
        in_block=false failed=$((failed + 1))
        printf '%s: this block is not in %s:\n%s' "$page" "$source_file" "$excerpt" >&2
    fi
done <"$page"
echo "$passed blocks match their source, $failed do not"
[[ $passed -gt 0 && $failed -eq 0 ]]
