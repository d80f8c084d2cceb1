add_library(locked_integration_fixture OBJECT fixture/actors.c fixture/fixture.c fixture/kinds.c
    fixture/stored_keys.c)
locked_compile_options(locked_integration_fixture)
target_link_libraries(locked_integration_fixture PRIVATE
    locked_test_support locked_internal PkgConfig::LOCKED_CMOCKA)
target_link_options(locked_integration_fixture INTERFACE
    LINKER:--wrap=sem_clockwait,--wrap=pthread_cond_clockwait)

function(integration_test name)
    locked_test(${name} ${ARGN})
    target_link_libraries(test_${name} PRIVATE locked_integration_fixture)
    set_tests_properties(${name} PROPERTIES LABELS "integration;behaviour")
endfunction()

# What every store and topology must do alike.
integration_test(behaviour
    behaviour_async_release.c behaviour_braces.c behaviour_leases.c behaviour_limits.c
    behaviour_locks.c behaviour_modes.c behaviour_races.c behaviour_semaphores.c)
foreach(deployment tls replicated sentinel cluster cluster_replicas nutcracker quorum memory)
    add_test(NAME behaviour_${deployment} COMMAND test_behaviour --on ${deployment})
    set_tests_properties(behaviour_${deployment} PROPERTIES
        TIMEOUT 300 LABELS "integration;behaviour")
endforeach()

foreach(topic
        annotations async bad_input client_queue confirmation fair fencing hold_duration key_cleanup
        latch_loss layout lifecycle limits logging loss model nesting outages process_integration
        read_write restoration retries rollback round_trips scaling scopes server_policy stress wakeups
        wall_clock)
    integration_test(sync_${topic} ${topic}.c)
endforeach()
add_test(NAME sync_latch_loss_nutcracker COMMAND test_sync_latch_loss --on nutcracker a_flush_*)
set_tests_properties(sync_latch_loss_nutcracker PROPERTIES
    TIMEOUT 300 LABELS "integration;behaviour")
foreach(topic async_release call_stacks counted_queue exit nested_confirmation openssl_exit
        signal_exit thread_migration)
    integration_test(sync_${topic} ${topic}.c)
    locked_target(test_sync_${topic} NO_LINK)
endforeach()

# These tests wait for seconds, so each runs only where it adds coverage: redis_* on one server, any_*
# on every deployment, and a_*, which depend only on the engine, on memory://.
add_executable(test_sync_long_holds deadlock.c holder.c)
locked_compile_options(test_sync_long_holds)
target_link_libraries(test_sync_long_holds PRIVATE
    locked_test_support locked_runtime locked_integration_fixture)
locked_target(test_sync_long_holds NO_LINK)
function(long_holds_test name)
    add_test(NAME ${name} COMMAND test_sync_long_holds ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS "integration;behaviour")
endfunction()
long_holds_test(sync_long_holds redis_*)
long_holds_test(sync_long_holds_memory --on memory a*)
foreach(deployment cluster nutcracker sentinel)
    long_holds_test(sync_long_holds_${deployment} --on ${deployment} any_*)
endforeach()

target_link_libraries(test_sync_call_stacks PRIVATE locked_data_objects)
target_link_libraries(test_sync_exit PRIVATE locked_data_objects)
target_link_libraries(test_sync_nested_confirmation PRIVATE locked_data_objects)
target_link_libraries(test_sync_openssl_exit PRIVATE locked_data_objects)
target_link_libraries(test_sync_signal_exit PRIVATE locked_data_objects)
target_link_libraries(test_sync_thread_migration PRIVATE locked_data_objects)
add_test(NAME sync_exit_quorum COMMAND test_sync_exit --on quorum *above_the_watchdog)
add_test(NAME sync_openssl_exit_tls COMMAND test_sync_openssl_exit --on tls)
set_tests_properties(sync_exit_quorum sync_openssl_exit_tls PROPERTIES
    TIMEOUT 300 LABELS "integration;behaviour")
locked_target(test_sync_annotations NO_LINK)
target_link_options(test_sync_thread_migration PRIVATE
    LINKER:--wrap=locked_detach_ref,--wrap=locked_unlock_shard)
target_link_options(test_sync_openssl_exit PRIVATE LINKER:--wrap=locked_context_unlock)
foreach(role CONSTRUCTOR DESTRUCTOR)
    string(TOLOWER "exit_${role}_library" library)
    add_library(${library} MODULE exit_library.c)
    locked_compile_options(${library})
    add_dependencies(test_sync_openssl_exit ${library})
    target_compile_definitions(test_sync_openssl_exit PRIVATE
        ${role}_LIBRARY_PATH="$<TARGET_FILE:${library}>")
endforeach()
find_package(OpenSSL REQUIRED)
target_compile_definitions(exit_constructor_library PRIVATE INITIALIZES_OPENSSL)
target_link_libraries(exit_constructor_library PRIVATE OpenSSL::SSL)
target_link_options(test_sync_retries PRIVATE LINKER:--wrap=locked_session_destroy)
target_link_options(test_sync_signal_exit PRIVATE LINKER:--wrap=pthread_mutex_unlock)
target_link_options(test_sync_wakeups PRIVATE LINKER:--wrap=locked_redis_submit)
target_link_options(test_sync_wall_clock PRIVATE
    LINKER:--wrap=clock_gettime,--wrap=gettimeofday,--wrap=time)

# It replaces malloc, as the sanitizers do.
if(NOT LOCKED_SANITIZE)
    integration_test(sync_allocations allocations.c)
endif()
if(LOCKED_SANITIZE)
    target_compile_definitions(test_sync_process_integration PRIVATE LOCKED_UNDER_SANITIZER)
endif()
if(LOCKED_SANITIZE STREQUAL "thread")
    target_compile_definitions(test_sync_process_integration PRIVATE LOCKED_UNDER_TSAN)
endif()

# One compiler cannot link what another built with a sanitizer.
if(NOT LOCKED_SANITIZE)
    add_library(locked_data_archive STATIC $<TARGET_OBJECTS:locked_data_objects>)
    add_test(NAME sync_host_programs COMMAND_EXPAND_LISTS
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/host_programs.sh" "$<TARGET_FILE_DIR:locked-cc>"
            $<TARGET_FILE:locked_runtime> $<TARGET_FILE:locked_data_archive>
            $<TARGET_FILE:OpenSSL::SSL> $<TARGET_FILE:OpenSSL::Crypto> -lm
            $<TARGET_PROPERTY:PkgConfig::LOCKED_HIREDIS,INTERFACE_LINK_LIBRARIES>
            $<TARGET_PROPERTY:PkgConfig::LOCKED_URIPARSER,INTERFACE_LINK_LIBRARIES>)
    set_tests_properties(sync_host_programs PROPERTIES LABELS "integration;plain" TIMEOUT 300)
endif()
