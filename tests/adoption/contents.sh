# shellcheck shell=bash disable=SC2154 # run.sh sets the variables
# Checks on the contents of an install.

route_symbols() {
    local library unprefixed
    for library in locked locked-data locked-zookeeper; do
        [[ $(readelf -d "$shared_prefix/lib/lib$library.so") == *"soname: [lib$library.so."[0-9]* ]]
        nm --dynamic --defined-only --format=just-symbols "$shared_prefix/lib/lib$library.so" >>symbols
        nm --extern-only --defined-only --format=just-symbols "$static_prefix/lib/lib$library.a" >>symbols
    done
    grep -x locked_lock symbols
    unprefixed=$(grep -v '^locked_' symbols) || return 0
    fail "symbols without the prefix: $unprefixed"
}

route_headers() {
    local header dialect compiler
    while IFS= read -r header; do
        printf '#include <%s>\ntypedef int not_empty;\n' "$header" >"${header//[\/.]/_}.c"
    done < <(find "$static_prefix/include" -name '*.h' -printf '%P\n')
    printf '#include <locked/locked.h>\nstruct locked_options options = LOCKED_DEFAULTS;\n' >options.c
    printf '#include <locked/locked.h>\nint run(void) { %s return 0; }\n' \
        'LOCKED_BLOCK(-1, 0, "a"); LOCKED_BLOCK(-1, 0, "b");' >two_blocks.c
    for dialect in c:c99 c:c11 c:c17 c:c2x c++:c++11 c++:c++20; do
        for compiler in gcc gcc-12 clang-22; do
            "$compiler" -x "${dialect%:*}" -std="${dialect#*:}" -I"$static_prefix/include" -fsyntax-only \
                -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror ./*.c
        done
    done
}

route_data_library() {
    local prefix flags
    ln -s "$static_prefix" static
    for prefix in "$PWD/static" "$shared_prefix"; do
        read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs locked-data)
        cc "$test_directory/data.c" "${flags[@]}" -Wl,-rpath,"$prefix/lib"
        "$prefix/bin/lockedctl" sandbox -- ./a.out
    done
}

route_programs() {
    local program
    for program in locked-gen locked-cc lockedctl; do
        "$shared_prefix/bin/$program" --help
        grep '^\.TH' "$shared_prefix/share/man/man1/$program.1"
    done
    [[ $(readelf -d "$shared_prefix/bin/locked-cc") != *clang* ]]
}

route_relocatable() {
    if grep -rIF -e "$checkout" -e "$work_directory" "$static_prefix" "$shared_prefix"; then
        fail "the install contains the source or build path"
    fi
}
