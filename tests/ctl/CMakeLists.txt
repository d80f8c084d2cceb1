add_library(locked_ctl_test STATIC ctl_test.c)
locked_compile_options(locked_ctl_test)
target_compile_definitions(locked_ctl_test PRIVATE
    LOCKEDCTL_DIRECTORY="$<TARGET_FILE_DIR:lockedctl>")
target_link_libraries(locked_ctl_test PUBLIC
    locked_test_support PkgConfig::LOCKED_CMOCKA PkgConfig::LOCKED_JANSSON)
add_dependencies(locked_ctl_test lockedctl)

foreach(suite doctor inspect records run sandbox signals topologies unlock usage)
    locked_test(ctl_${suite} test_${suite}.c)
    target_link_libraries(test_ctl_${suite} PRIVATE locked_ctl_test)
endforeach()
target_compile_definitions(test_ctl_usage PRIVATE
    MAN_PAGE="${PROJECT_SOURCE_DIR}/docs/man/lockedctl.1")
set_tests_properties(ctl_doctor ctl_inspect ctl_records ctl_topologies ctl_unlock PROPERTIES LABELS behaviour)

if(TARGET lockedctl-zookeeper)
    locked_zookeeper_test(ctl_zookeeper test_zookeeper.c)
    target_link_libraries(test_ctl_zookeeper PRIVATE locked_ctl_test)
    add_dependencies(test_ctl_zookeeper lockedctl-zookeeper)
endif()

if(LOCKED_BUILD_GENERATOR)
    locked_test(ctl_metrics test_metrics.c)
    locked_target(test_ctl_metrics)
endif()
