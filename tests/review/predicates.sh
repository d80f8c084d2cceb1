#!/bin/bash
# The predicate check that locked_target adds to the default build.
# shellcheck source=tests/review/common.sh
. "$(dirname "$0")/common.sh"

predicate_error="'try_order' returns the result of the predicate 'probe'"

# configure_checked_shop CMAKE_LINES CMAKE_ARGUMENT...: a shop whose annotated function returns the
# result of probe(), which is in a library that is not woven. PROBE_RESULT decides what that returns.
configure_checked_shop() {
    mkdir -p shop/src
    printf '%s\n' '#include <locked/locked.h>' 'int forward(long id);' 'LOCKED(keys="try:%ld")' \
        'int try_order(long id) { return forward(id); }' >shop/src/try.c
    echo 'int probe(long id); int forward(long id) { return probe(id); }' >shop/src/forward.c
    echo '#define PROBE_RESULT (id ? 0 : -1)' >shop/src/probe.h
    printf '%s\n' '#include "probe.h"' 'int probe(long id) { return PROBE_RESULT; }' >shop/src/probe.c
    echo 'int count_other(void) { return 2; }' >shop/src/other.c
    sed '/^add_subdirectory/,$d' "$test_directory/fixtures/shop/CMakeLists.txt" >shop/CMakeLists.txt
    printf '%s\n' 'add_library(callees STATIC src/forward.c src/probe.c src/other.c)' \
        'add_library(shop STATIC src/try.c)' 'target_link_libraries(shop PRIVATE callees)' \
        'locked_target(shop NO_LINK)' "$1" >>shop/CMakeLists.txt
    cmake -S shop -B build -DLAUNCHER="$(command -v locked-cc)" -DLOCKED_SOURCE="$root" "${@:2}" >/dev/null
}

# edit_file FILE SED_SCRIPT: file times are coarse, so this also makes FILE newer than the build.
edit_file() {
    touch build_end
    sed -i "$2" "$1"
    until touch "$1" && [ "$1" -nt build_end ]; do :; done
}

list_cached_sources() {
    find build -name '*.locked-calls' -printf '%f\n' | sed 's/\.o\.locked-calls//' | sort | xargs
}

assert_header_edit_fails_the_build() {
    assert_exit 0 cmake --build build
    edit_file shop/src/probe.h 's/(id.*/(id > 0)/'
    assert_fails_with "$predicate_error" cmake --build build
    assert_fails_with "$predicate_error" cmake --build build
}

test_ninja_build_fails_until_fail_is_given() {
    configure_checked_shop '' -G Ninja
    assert_header_edit_fails_the_build
    edit_file shop/src/try.c 's/%ld"/&, fail=0/'
    assert_exit 0 cmake --build build
    assert_exit 0 cmake --build build
    assert_file_contains out 'no work to do'
}

test_make_build_with_lto_fails() {
    configure_checked_shop '' -G 'Unix Makefiles' -DCMAKE_C_FLAGS='-flto -fexceptions'
    assert_header_edit_fails_the_build
}

test_unity_build_of_one_configuration_fails() {
    configure_checked_shop '' -G 'Ninja Multi-Config' -DCMAKE_UNITY_BUILD=ON
    assert_header_edit_fails_the_build
}

test_only_needed_files_are_read_and_only_once() {
    configure_checked_shop '' -G Ninja
    assert_exit 0 cmake --build build
    [ "$(list_cached_sources)" = 'forward.c probe.c try.c' ] || fail "read: $(list_cached_sources)"
    # Without a build the object file is unchanged, so only a new reading can see this edit.
    echo '#define PROBE_RESULT (id > 0)' >shop/src/probe.h
    assert_exit 0 locked-gen --check-predicates -p build
    truncate --size=-3 build/CMakeFiles/callees.dir/src/probe.c.o.locked-calls
    assert_fails_with "$predicate_error" locked-gen --check-predicates -p build
}

test_predicate_that_a_macro_defines_is_found() {
    mkdir -p shop/src
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(keys="tool")' 'int probe(long id) { return (int)id; }' \
        >shop/src/tool.c
    configure_checked_shop 'add_library(tool STATIC src/tool.c)
        locked_target(tool NO_LINK)' -G Ninja
    printf '%s\n' '#define DEFINE(prefix) int prefix##obe(long id) { return id > 0; }' 'DEFINE(pr)' \
        >shop/src/probe.c
    assert_fails_with "$predicate_error" cmake --build build
}

test_excluded_target_is_not_built() {
    configure_checked_shop 'set_target_properties(shop PROPERTIES EXCLUDE_FROM_ALL ON)' -G Ninja
    echo '#error not in the default build' >>shop/src/try.c
    assert_exit 0 cmake --build build
}

test_flag_that_is_not_utf8_is_accepted() {
    configure_checked_shop '' -G Ninja -DCMAKE_C_FLAGS=$'-DCITY=K\xf6ln -DPRICE=\'"$5"\''
    assert_header_edit_fails_the_build
}

test_library_that_weaving_would_reject_is_accepted() {
    configure_checked_shop '' -G Ninja
    printf '%s\n' '/* locked-accept: a comment that only the report rejects */' | tee -a shop/src/try.c \
        >>shop/src/probe.c
    printf '%s\n' '#define LOCKED(statement) statement' 'void reset(int keys) { LOCKED(keys = 0); }' \
        >>shop/src/forward.c
    printf '/* \0 */ int probe(long id); void run_probe(void) { probe(1); }\n' >>shop/src/other.c
    assert_header_edit_fails_the_build
    assert_file_contains messages 'warning: src/other.c'
}

test_object_of_another_configuration_neither_hides_nor_keeps_a_finding() {
    configure_checked_shop '' -G 'Ninja Multi-Config'
    echo '#define PROBE_RESULT (id ? 42 : -1)' >shop/src/probe.h
    assert_exit 0 cmake --build build --config RelWithDebInfo
    assert_header_edit_fails_the_build
    edit_file shop/src/probe.h 's/(id.*/(id ? 0 : -1)/'
    assert_exit 0 cmake --build build --config Release
}

test_exclusion_by_generator_expression_is_evaluated() {
    configure_checked_shop 'set_target_properties(shop callees PROPERTIES EXCLUDE_FROM_ALL $<CONFIG:Release>)' \
        -G 'Ninja Multi-Config'
    assert_exit 0 cmake --build build --config Release
    [ -z "$(find build -name '*.a')" ] || fail 'an excluded target was built'
    assert_header_edit_fails_the_build
}

test_excluded_dependency_of_a_default_target_is_checked() {
    configure_checked_shop 'set_target_properties(shop callees PROPERTIES EXCLUDE_FROM_ALL ON)
        add_custom_target(bundle ALL)
        add_dependencies(bundle shop)' -G Ninja
    assert_header_edit_fails_the_build
}

test_library_in_a_link_feature_is_checked() {
    configure_checked_shop 'set_target_properties(shop PROPERTIES INTERFACE_LINK_LIBRARIES ""
        LINK_LIBRARIES $<LINK_LIBRARY:WHOLE_ARCHIVE,callees>)' -G Ninja
    assert_header_edit_fails_the_build
}

test_short_object_paths_are_checked() {
    configure_checked_shop '' -G Ninja -DCMAKE_INTERMEDIATE_DIR_STRATEGY=SHORT
    assert_header_edit_fails_the_build
}

test_build_below_a_directory_with_the_suffix_dir_is_checked() {
    mkdir work.dir
    cd work.dir
    configure_checked_shop '' -G Ninja
    assert_header_edit_fails_the_build
    assert_fails_with 'no C file for these targets' locked-gen --check-predicates -p build --target=shoq
}

test_target_without_compiled_sources_builds() {
    configure_checked_shop 'set_target_properties(shop PROPERTIES SOURCES src/probe.h LINKER_LANGUAGE C
        LINK_LIBRARIES "" INTERFACE_LINK_LIBRARIES "")' -G Ninja
    assert_exit 0 cmake --build build
}

run_tests
