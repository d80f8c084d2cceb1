# C against Curator. Not a ctest suite: ../interop/run.sh runs it.
add_executable(interop_curator EXCLUDE_FROM_ALL
    authentication.c contention.c exclusion.c fixture.c queue.c)
locked_compile_options(interop_curator)
target_compile_definitions(interop_curator PRIVATE BENCH_LOCKED="$<TARGET_FILE:bench_locked>")
target_link_libraries(interop_curator PRIVATE
    peers locked_test_zookeeper Locked::zookeeper PkgConfig::LOCKED_CMOCKA)
add_dependencies(interop_curator bench_locked)
