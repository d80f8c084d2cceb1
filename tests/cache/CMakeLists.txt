if(NOT TARGET locked-gen)
    return()
endif()

# One function with three result types, as three releases of a service might have it.
foreach(release 1 2 3)
    add_library(cache_release_${release} OBJECT fixtures/release.c)
    target_compile_definitions(cache_release_${release} PRIVATE RELEASE=${release})
    target_include_directories(cache_release_${release} PRIVATE "${PROJECT_SOURCE_DIR}/include")
    locked_target(cache_release_${release} NO_LINK)
    list(APPEND releases cache_release_${release})
endforeach()
target_sources(cache_release_1 PRIVATE fixtures/namesake/release.c)

add_library(cache_suite OBJECT subjects.c suite.c)
locked_compile_options(cache_suite)
locked_target(cache_suite NO_LINK)
target_link_libraries(cache_suite PRIVATE locked_data_fixture)

foreach(suite results evict trouble)
    locked_test(cache_${suite} test_${suite}.c)
    target_link_libraries(test_cache_${suite} PRIVATE
        cache_suite locked_data_fixture locked_data_objects ${releases})
    set_tests_properties(cache_${suite} PROPERTIES LABELS "behaviour;generator")
    foreach(deployment cluster nutcracker)
        add_test(NAME cache_${suite}_${deployment} COMMAND test_cache_${suite} ${deployment})
        set_tests_properties(cache_${suite}_${deployment} PROPERTIES LABELS behaviour TIMEOUT 300)
    endforeach()
endforeach()
