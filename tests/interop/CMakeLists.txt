# Not a ctest suite, because it needs Java: run.sh runs it.
add_executable(interop contention.c data.c exclusion.c fair_lock.c java.c locks.c main.c synchronizers.c)
locked_compile_options(interop)
locked_target(interop)
target_compile_definitions(interop PRIVATE BENCH_LOCKED="$<TARGET_FILE:bench_locked>")
target_link_libraries(interop PRIVATE peers Locked::data PkgConfig::LOCKED_CMOCKA m)
add_dependencies(interop bench_locked)
