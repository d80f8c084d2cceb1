#!/usr/bin/env bash
# Exceptions, inlining and dlclose(), which depend on how a program is compiled and linked.
# Arguments: the directory of the tools, the static runtime, the data library, their dependencies.
# shellcheck source=tests/weave/common.sh
source "$(dirname "$0")/../weave/common.sh"
runtime=$2
data_library=$3
dependencies=("${@:4}")
fixtures=$root/tests/integration/fixtures

run_with_server() { lockedctl sandbox -- "$@"; }

test_an_exception_releases_and_evicts() {
    g++ -c "$fixtures/exception_main.cpp" -o main.o
    for compiler in "gcc -O0" "gcc -O2 -fPIC" "gcc -fexceptions" "clang-22 -O0" "clang-22 -O2"; do
        # shellcheck disable=SC2086 # the flags are separate words
        locked-cc $compiler -c "$fixtures/exception_body.c" -o body.o
        g++ main.o body.o "$data_library" "$runtime" "${dependencies[@]}" -o program
        run_with_server ./program
    done
}

# run_cold_program CXX_COMMAND...: links cold_body.o and cold_block.o, and runs the result.
run_cold_program() {
    "$@" "$fixtures/cold_main.cpp" cold_body.o cold_block.o "$runtime" "${dependencies[@]}" \
        -o program
    LOCKED_URL=memory:// ./program
}

test_an_exception_from_a_cold_section_releases() {
    locked-gen "$fixtures/cold_body.c" -o cold_body.c
    for compiler in gcc clang-22; do
        $compiler -O2 -c cold_body.c "$fixtures/cold_block.c"
        run_cold_program g++
    done
}

test_an_exception_releases_with_link_time_optimization() {
    for compilers in gcc,g++ clang-22,clang++-22; do
        for file in cold_body cold_block; do
            locked-cc "${compilers%,*}" -O2 -flto -Werror -c "$fixtures/$file.c"
        done
        run_cold_program "${compilers#*,}" -O2 -flto
    done
    locked-gen "$fixtures/cold_body.c" -o cold_body.c
    gcc -O2 -flto -c cold_body.c
    run_cold_program g++ -O2 -flto
}

test_a_plain_lock_is_reentered_anywhere_on_the_threads_stack() {
    gcc -O2 "$fixtures/native_stack.c" "$runtime" "${dependencies[@]}" -o program
    export LOCKED_URL=memory://
    for scenario in signal_stack large_thread raised_limit recursion; do
        (ulimit -S -s 8192 && ./program "$scenario")
    done
    if [[ $(ulimit -H -s) == unlimited ]]; then
        (ulimit -S -s unlimited && ./program unlimited)
    fi
}

test_a_stack_is_identified_in_a_static_executable_without_proc() {
    gcc -O2 -static -I"$root/runtime" "$fixtures/static_stack.c" "$runtime" \
        -Wl,--wrap=pthread_getattr_np -o program
    ./program
}

test_nesting_and_longjmp_work_when_optimized_and_without_unwind_tables() {
    locked-gen "$fixtures/nesting.c" -o woven.c
    for compiler in "gcc -O3" "clang-22 -O3" "gcc -O2 -fno-asynchronous-unwind-tables"; do
        $compiler woven.c "$runtime" "${dependencies[@]}" -o program
        run_with_server ./program
    done
}

test_a_plugin_can_be_closed() {
    gcc "$fixtures/plugin_host.c" -o host
    gcc -c -fPIC "$fixtures/plugin.c" -o plugin.o
    gcc -shared plugin.o "$runtime" "${dependencies[@]}" -o static.so
    gcc -shared -Wl,--whole-archive "$runtime" -Wl,--no-whole-archive "${dependencies[@]}" \
        -o runtime.so
    gcc -shared plugin.o ./runtime.so -o shared.so
    for plugin in ./static.so ./shared.so; do
        run_with_server ./host $plugin start_plugin
        run_with_server ./host $plugin use_and_shut_down
        run_with_server ./host $plugin set_provider
    done
}

run_tests
