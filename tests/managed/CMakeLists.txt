add_library(locked_mock_service STATIC mock.c profiles.c)
locked_compile_options(locked_mock_service)
target_link_libraries(locked_mock_service PUBLIC locked_test_support locked_runtime)

foreach(suite cache_snapshot capabilities credentials declared_keys services stray_braces uptime)
    integration_test(managed_${suite} ${suite}.c)
    target_link_libraries(test_managed_${suite} PRIVATE locked_mock_service locked_topology_fixture)
endforeach()
target_link_libraries(test_managed_cache_snapshot PRIVATE locked_data_objects)
target_link_libraries(test_managed_capabilities PRIVATE locked_data_objects)

locked_test(managed_doctor doctor.c)
target_link_libraries(test_managed_doctor PRIVATE locked_mock_service locked_ctl_test)
set_tests_properties(managed_doctor PROPERTIES LABELS behaviour)
