# The rules, which the simulation shares.
add_library(locked_checker STATIC checker.c fenced_counter.c request_checker.c)
locked_compile_options(locked_checker)
target_link_libraries(locked_checker PUBLIC locked_test_support locked_runtime)

add_library(locked_faults STATIC
    faults.c idempotent_caller.c redis_faults.c redis_servers.c round.c worker.c zookeeper_faults.c)
locked_compile_options(locked_faults)
target_link_libraries(locked_faults PUBLIC locked_checker PRIVATE locked_data_objects locked_test_zookeeper)
locked_target(locked_faults NO_LINK)

add_executable(faults main.c)
locked_compile_options(faults)
target_link_libraries(faults PRIVATE locked_faults locked_zookeeper_objects)

foreach(suite checker broken_lock)
    locked_test(faults_${suite} test_${suite}.c)
    target_link_libraries(test_faults_${suite} PRIVATE locked_faults)
endforeach()

locked_zookeeper_test(zookeeper_election test_election.c)
target_link_libraries(test_zookeeper_election PRIVATE locked_zookeeper_objects)

locked_zookeeper_test(zookeeper_late_lease_end test_late_lease_end.c)
target_link_libraries(test_zookeeper_late_lease_end PRIVATE locked_faults locked_zookeeper_objects)
target_link_options(test_zookeeper_late_lease_end PRIVATE LINKER:--wrap=zoo_recv_timeout)

locked_zookeeper_test(zookeeper_cleanup test_cleanup.c)
target_link_libraries(test_zookeeper_cleanup PRIVATE locked_faults locked_zookeeper_objects)

add_dependencies(zookeeper_tests faults)
add_zookeeper_test(zookeeper_faults faults short --on zookeeper --seconds 0)
set_property(TEST zookeeper_faults zookeeper_cleanup zookeeper_late_lease_end
    APPEND PROPERTY LABELS plain)
set_tests_properties(zookeeper_faults PROPERTIES COST 100) # the longest, so it starts first
