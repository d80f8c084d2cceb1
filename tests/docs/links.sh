#!/usr/bin/env bash
# From the repository root: every relative link in the manual resolves to a file, and to its heading
# if it has an anchor, and the README links to every page.
set -euo pipefail

strip_code_blocks() {
    awk '/^ *```/ { code = !code; next } !code' "$1"
}

list_anchors() {
    strip_code_blocks "$1" | sed -nE 's/^#+ //p' | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

status=0
report_error() {
    echo "$*" >&2
    status=1
}

for page in README.md docs/*.md; do
    while IFS='#' read -r path anchor; do
        target=$page
        [[ -z $path ]] || target=$(dirname "$page")/$path
        if [[ ! -e $target ]]; then
            report_error "$page: link target $path does not exist"
        elif [[ -n $anchor ]] && ! grep -qxF -- "$anchor" <<<"$(list_anchors "$target")"; then
            report_error "$page: $target has no heading #$anchor"
        fi
    done < <(strip_code_blocks "$page" | grep -oP '\]\(\K(?![a-z]+:)[^) ]+')
    [[ $page == README.md ]] || grep -qF "]($page)" README.md || report_error "README.md does not list $page"
done
exit $status
