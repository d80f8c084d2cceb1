locked_test(memory_state test_state.c)
set_tests_properties(memory_state PROPERTIES LABELS plain)

if(NOT TARGET locked-gen)
    return()
endif()

# These use the integration fixture, and call annotated functions as a user's tests would.
add_executable(test_memory
    subjects.c test_clock.c test_history.c test_injection.c test_loss.c test_process.c)
locked_compile_options(test_memory)
locked_target(test_memory NO_LINK)
target_link_libraries(test_memory PRIVATE locked_integration_fixture locked_test_support
    locked_data_objects locked_runtime PkgConfig::LOCKED_CMOCKA)
target_compile_definitions(test_memory PRIVATE LOCKEDCTL="$<TARGET_FILE:lockedctl>")
add_dependencies(test_memory lockedctl)
add_test(NAME memory COMMAND test_memory --on memory)
set_tests_properties(memory PROPERTIES TIMEOUT 300 LABELS generator)
