add_library(locked_topology_fixture OBJECT fixture.c)
locked_compile_options(locked_topology_fixture)
target_link_libraries(locked_topology_fixture PRIVATE
    locked_test_support locked_internal PkgConfig::LOCKED_CMOCKA)

foreach(topology cluster eviction proxy quorum quorum_restart release replicated restart sentinel
        shutdown waiters)
    integration_test(topology_${topology} ${topology}.c)
    target_link_libraries(test_topology_${topology} PRIVATE locked_topology_fixture)
endforeach()
