# The contract of store/store.h. Each store adds a source file that implements store_fixture.h.
add_library(locked_conformance OBJECT
    harness.c client_queue.c counted_queue.c counters.c fair_queue.c limits.c locks.c monitoring.c
    records.c requests.c subscriptions.c)
locked_compile_options(locked_conformance)
target_link_libraries(locked_conformance PUBLIC
    locked_test_support locked_internal PkgConfig::LOCKED_CMOCKA)

function(conformance_test store)
    locked_test(conformance_${store} ${store}_fixture.c)
    target_link_libraries(test_conformance_${store} PRIVATE locked_conformance)
endfunction()

conformance_test(memory)
conformance_test(redis)
add_test(NAME conformance_redis_cluster COMMAND test_conformance_redis cluster)
add_test(NAME conformance_redis_proxy COMMAND test_conformance_redis nutcracker)
# A quorum answers once a majority has, so consecutive requests can overtake each other there.
add_test(NAME conformance_redis_quorum COMMAND test_conformance_redis quorum *unsupported*)
set_tests_properties(
    conformance_redis conformance_redis_cluster conformance_redis_proxy conformance_redis_quorum
    PROPERTIES LABELS behaviour TIMEOUT 300)

if(LOCKED_BUILD_ZOOKEEPER)
    locked_zookeeper_test(conformance_zookeeper zookeeper_fixture.c)
    target_link_libraries(test_conformance_zookeeper PRIVATE
        locked_conformance locked_zookeeper_objects)
endif()
