#!/usr/bin/env bash
# check_layers.sh LAYER_TABLE COMPILE_DATABASE, from the repository root, after the build.
#
# Checks the direction of each #include and symbol reference in the trees that LAYER_TABLE lists.
# A directory may depend on the layers below it in its own tree, and on its parent directory. The
# modules (a .c file with its .h) of one directory must not form a cycle.
set -euo pipefail

layer_table=$1
compile_database=$2
mapfile -t trees < <(grep -oE '^[a-z_]+' "$layer_table" | sort -u)
files=$(find "${trees[@]}" -name '*.[ch]' | sort)

# Both list_ functions print lines of the form FROM_FILE TO_FILE REASON.

# A name resolves relative to the including file, or else to the root of a tree. Other names are
# public or generated headers.
list_includes() {
    local file name directory header
    while read -r file name; do
        for directory in "${file%/*}" "${file%%/*}" "${trees[@]}"; do
            header=$directory/$name
            [[ -f $header ]] || continue
            [[ $name != *./* ]] || header=$(realpath --relative-to=. "$header")
            echo "$file $header #include"
            break
        done
    done < <(xargs grep -HoP '^\s*#\s*include\s*["<]\K[^">]+' <<<"$files" | tr : ' ')
}

list_symbol_references() {
    local file object
    jq -r --arg root "$PWD/" '.[] | "\(.file | ltrimstr($root)) \(.output)"' "$compile_database" |
        while read -r file object; do
            [[ $'\n'$files$'\n' == *$'\n'"$file"$'\n'* ]] || continue
            # Tests compile some sources of the product a second time.
            [[ /${object#"${compile_database%/*}"/} != /tests/* ]] || continue
            # A preloaded library is linked to nothing, and defines functions of the C library.
            [[ $file != */preload/* ]] || continue
            env --chdir="${compile_database%/*}" nm --portability --extern-only "$object" |
                sed "s|^|$file |" || exit
        done |
        # The trees are linked separately, so a definition in the same tree takes precedence.
        awk '{ tree = $1; sub(/\/.*/, "", tree) }
             $3 ~ /^[Uwv]$/ { references[$1 " " $2 " " tree]; next }
             { definitions[$2] = definitions[$2] " " $1; own[$2, tree] = own[$2, tree] " " $1 }
             END {
                 for (reference in references) {
                     split(reference, fields)
                     count = split(own[fields[2], fields[3]], targets)
                     if (count == 0)
                         count = split(definitions[fields[2]], targets)
                     for (i = 1; i <= count; i++)
                         print fields[1], targets[i], fields[2]
                 }
             }'
}

report_unlisted_directories() {
    grep -oP '.*(?=/)' <<<"$files" | sort -u | { grep -vxFf <(tr ' ' '\n' <"$layer_table") || true; } |
        sed "s|\$|: directory is not in $layer_table|"
}

report_upward_dependencies() {
    awk 'function get_parent(path) { sub(/\/[^\/]*$/, "", path); return path }
         function get_tree(path) { sub(/\/.*/, "", path); return path }
         NR == FNR { if (!/^#/) for (i = 1; i <= NF; i++) ranks[$i] = FNR; next }
         {
             from = get_parent($1); to = get_parent($2)
             if (from == to || to == get_parent(from) || !(from in ranks) || !(to in ranks))
                 next
             if (get_tree(from) != get_tree(to) || ranks[to] <= ranks[from])
                 printf "%s: depends on %s (%s), but %s is not below %s\n", $1, $2, $3, to, from
         }' "$layer_table" - <<<"$dependencies"
}

# tsort writes each cycle to stderr, as a heading followed by one line for each module.
report_module_cycles() {
    sed -nE 's|^(\S+/)([^/ ]+)\.[ch] \1([^/ ]+)\.[ch] .*|\1\2 \1\3|p' <<<"$dependencies" | sort -u |
        { LC_ALL=C tsort 2>&1 >/dev/null || true; } |
        awk '/input contains a loop/ { printf "%scycle between modules:", (NR > 1 ? "\n" : ""); next }
             { printf " %s", $2 }
             END { if (NR) print "" }'
}

dependencies=$(list_includes && list_symbol_references)
errors=$(report_unlisted_directories && report_upward_dependencies && report_module_cycles)
if [[ -n $errors ]]; then
    sort -u <<<"$errors" >&2
    exit 1
fi
