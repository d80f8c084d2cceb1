if(NOT TARGET locked-gen)
    return()
endif()

# What a caller can learn about its calls: outcomes, losses, metrics and spans, on both stores.
add_executable(test_outcome
    subjects.c test_loss_fd.c test_metrics.c test_outcome.c test_sleep.c test_spans.c)
locked_compile_options(test_outcome)
locked_target(test_outcome NO_LINK)
target_link_libraries(test_outcome PRIVATE locked_integration_fixture locked_test_support
    locked_data_objects locked_runtime PkgConfig::LOCKED_CMOCKA)
add_test(NAME outcome_redis COMMAND test_outcome)
add_test(NAME outcome_memory COMMAND test_outcome --on memory)
set_tests_properties(outcome_redis outcome_memory PROPERTIES TIMEOUT 300 LABELS generator)
