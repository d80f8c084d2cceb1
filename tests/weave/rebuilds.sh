#!/bin/bash
# Builds do what a change needs, and nothing when there is none.
# shellcheck source=tests/weave/common.sh
. "$(dirname "$0")/common.sh"

make_sources() {
    mkdir 'my tools'
    cp "$(command -v locked-cc)" "$(command -v locked-gen)" 'my tools'
    write_annotated_source src/a.c
    sed -i '2s/.*/#include "key.h"/; s/"order:%ld"/KEY/' src/a.c
    echo '#define KEY "first:%ld"' >src/key.h
    echo 'int plain;' >src/plain.c
}

# Waits until the clock that stamps files has moved on from the last build.
change() {
    until touch "$1" && [ "$1" -nt log ]; do :; done
}

# check_rebuilds LIBRARY COMMAND...: the command prints "-c" with each source that it compiles.
check_rebuilds() {
    local library=$1 build=("${@:2}")
    compiles() {
        "${build[@]}" >log 2>&1 || fail "$(cat log)"
        touch log # make prints a command before that writes its object file
        local sources
        sources=$(grep -e ' -c ' log | grep -oE '\b(a|plain)\.c([^.]|$)' | grep -o '.*c' | sort | xargs)
        [ "$sources" = "$1" ] || fail "expected '$1' to be compiled: $(cat log)"
    }
    compiles 'a.c plain.c'
    assert_woven "$library"
    compiles ''
    echo '#define KEY "second:%ld"' >src/key.h
    change src/key.h
    compiles a.c
    assert_file_contains "$library" second:
    change 'my tools/locked-gen'
    compiles a.c

    sed -i 's/KEY/KEY, lease=1/' src/a.c
    change src/a.c
    assert_fails_with 'lease cannot be 1' "${build[@]}"
    assert_fails_with 'lease cannot be 1' "${build[@]}"
    sed -i 's/, lease=1//' src/a.c
    compiles a.c
    compiles ''
}

make_cmake_project() {
    make_sources
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 4.4)
project(User C)
include("$root/cmake/modules/LockedTarget.cmake")
add_library(Locked::locked INTERFACE IMPORTED)
add_executable(Locked::locked-cc IMPORTED)
set_property(TARGET Locked::locked-cc PROPERTY IMPORTED_LOCATION "$PWD/my tools/locked-cc")
add_library(service STATIC src/plain.c)
locked_target(service)
locked_target(service)
target_sources(service PRIVATE \$<1:src/a.c>)
set_target_properties(service PROPERTIES C_COMPILER_LAUNCHER env)
END
}

test_ninja() {
    make_cmake_project
    cmake -G Ninja -B 'my build' >log
    check_rebuilds 'my build/libservice.a' ninja -v -C 'my build'
}

test_cmake_makefiles() {
    make_cmake_project
    cmake -G 'Unix Makefiles' -B 'my build' >log
    check_rebuilds 'my build/libservice.a' make VERBOSE=1 -C 'my build'
}

test_plain_make() {
    make_sources
    printf '%s\n' 'CFLAGS = -MMD -MP' 'all: src/a.o src/plain.o' '-include src/*.d' >Makefile
    check_rebuilds src/a.o make "CC='$PWD/my tools/locked-cc' gcc"
}

run_tests
