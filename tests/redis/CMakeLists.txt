add_library(locked_redis_harness STATIC harness.c proxy_fixture.c)
locked_compile_options(locked_redis_harness)
locked_embed_lua(locked_redis_harness test_lua SCRIPTS add.lua publish.lua)
target_include_directories(locked_redis_harness PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/embedded")
target_link_libraries(locked_redis_harness PUBLIC
    locked_test_support locked_runtime PkgConfig::LOCKED_CMOCKA)

foreach(suite cluster connecting errors every_topology followers former_primary grace monitor pipeline
        proxy pubsub quorum replicas rotation sentinel succession)
    locked_test(redis_${suite} test_${suite}.c)
    target_link_libraries(test_redis_${suite} PRIVATE locked_redis_harness)
    set_tests_properties(redis_${suite} PROPERTIES LABELS behaviour)
endforeach()
target_link_libraries(test_redis_proxy PRIVATE locked_mock_service)
