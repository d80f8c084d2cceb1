if(NOT TARGET locked-gen)
    return()
endif()

add_library(idempotency_suite OBJECT subjects.c suite.c)
locked_compile_options(idempotency_suite)
locked_target(idempotency_suite NO_LINK)
target_link_libraries(idempotency_suite PRIVATE locked_data_fixture)

foreach(suite results concurrency faults large_results)
    locked_test(idempotency_${suite} test_${suite}.c)
    target_link_libraries(test_idempotency_${suite} PRIVATE
        idempotency_suite locked_data_fixture locked_data_objects)
    set_tests_properties(idempotency_${suite} PROPERTIES LABELS "behaviour;generator")
endforeach()

foreach(variant results_memory results_cluster results_nutcracker concurrency_memory)
    string(REPLACE _ ";" arguments ${variant})
    list(POP_FRONT arguments suite)
    add_test(NAME idempotency_${variant} COMMAND test_idempotency_${suite} ${arguments})
    set_tests_properties(idempotency_${variant} PROPERTIES LABELS behaviour TIMEOUT 300)
endforeach()
