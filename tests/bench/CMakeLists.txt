add_executable(bench_locked
    driver/annotated.c driver/api.c driver/cached.c driver/data.c driver/event_loop.c driver/main.c)
locked_compile_options(bench_locked)
locked_target(bench_locked)
target_link_libraries(bench_locked PRIVATE peers_driver Locked::data Locked::zookeeper)

add_executable(bench
    chart.c drivers.c fixture.c main.c measure.c probe_build.c probe_runtime.c probes.c
    process_usage.c publish.c report.c saved_results.c workloads.c)
locked_compile_options(bench)
target_compile_definitions(bench PRIVATE
    BENCH_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/include"
    BENCH_LOCKED="$<TARGET_FILE:bench_locked>"
    BENCH_LOCKED_CC="$<TARGET_FILE:locked-cc>"
    BENCH_LOCKED_GEN="$<TARGET_FILE:locked-gen>"
    BENCH_SET_NX="$<TARGET_FILE:bench_set_nx>")
target_link_libraries(bench PRIVATE peers locked_test_zookeeper Locked::locked m)
add_dependencies(bench bench_locked bench_set_nx locked-cc locked-gen)

# Tests of the harness, not of speed: its exclusion check passes with a lock and fails without one.
add_test(NAME bench_harness
    COMMAND bench --contenders annotation,api,setnx --duration 20 --rounds 1 processes)
add_test(NAME bench_sees_overlaps COMMAND bench --contenders nolock --rounds 9 processes)
set_tests_properties(bench_sees_overlaps PROPERTIES
    PASS_REGULAR_EXPRESSION "no lock broke exclusion" LABELS plain)
add_test(NAME bench_reports
    COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/test_reports.sh" "$<TARGET_FILE:bench>"
            "$<TARGET_FILE:bench_locked>")
