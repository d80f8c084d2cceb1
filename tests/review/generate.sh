#!/bin/bash
# generate.sh DIRECTORY SHAPE FILES FUNCTIONS: writes a program with FUNCTIONS in each of its FILES, and
# its compile_commands.json. Every tenth function has a key of its own. The shapes:
#   ordered  each function calls the next two, so all keys are taken in one order
#   service  the same, with the C library's headers and a loop in each body
#   tiny     those headers, no calls, and a key for every function
#   ring     each calls the next, and the last the first
#   dense    each calls the next and two others, with ever new arguments
set -euo pipefail
mkdir -p "$1"
cd "$1"
awk -v shape="$2" -v files="$3" -v each="$4" '
function call(target, arguments) {
    print "int f" target "(long id, long other);" > file
    body = body "    sum += f" target "(" arguments ");\n"
}
function define(n) {
    body = ""
    if (shape == "ring" || shape == "dense")
        call((n + 1) % total, "id, other")
    else if (shape != "tiny")
        for (next_one = n + 1; next_one <= n + 2 && next_one < total; next_one++)
            call(next_one, "id, other")
    if (shape == "dense") {
        call((n * 7919 + 13) % total, "other, id")
        call((n * 104729 + 7) % total, "id + 1, other")
    }
    if (shape == "service")
        body = body "    char text[32];\n    for (int i = 0; i < other; i++)\n" \
            "        sum += snprintf(text, sizeof text, \"%ld\", id * i) + (int)strlen(text);\n"
    if (n % 10 == 0 || shape == "tiny")
        print "LOCKED(keys=\"k" n ":%ld\", wait=" (has_headers ? "2 * 1000" : 2000) ")" > file
    print "int f" n "(long id, long other) {\n    int sum = 0;\n" body "    return sum;\n}" > file
}
BEGIN {
    total = files * each
    has_headers = shape == "service" || shape == "tiny"
    for (i = 0; i < files; i++) {
        file = "file" i ".c"
        if (has_headers)
            print "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>" > file
        print "#include <locked/locked.h>" > file
        for (j = 0; j < each; j++)
            define(i * each + j)
        close(file)
        printf "%s{\"directory\": \".\", \"file\": \"%s\", \"command\": \"cc -O2 -c %s\"}\n", \
            i ? "," : "[", file, file
    }
    print "]"
}' >compile_commands.json
