# Servers, deployments, the fault proxy and child processes. Needs neither cmocka nor the runtime.
add_library(locked_test_support STATIC
    certificates.c deployment.c deployment_cluster.c deployment_nutcracker.c deployment_replicas.c
    child.c key_audit.c port.c process.c proxy.c proxy_link.c require.c resp.c roles.c server.c task.c wait.c)
locked_compile_options(locked_test_support)
find_package(Threads REQUIRED)
target_include_directories(locked_test_support PUBLIC ..)
target_include_directories(locked_test_support SYSTEM PRIVATE "${LOCKED_UTHASH_INCLUDE_DIR}")
target_link_libraries(locked_test_support PUBLIC PkgConfig::LOCKED_HIREDIS Threads::Threads)

# locked_test(<name> <source>...): a cmocka suite, linked to the runtime with its internals.
function(locked_test name)
    add_executable(test_${name} ${ARGN})
    locked_compile_options(test_${name})
    target_link_libraries(test_${name} PRIVATE
        locked_test_support locked_runtime PkgConfig::LOCKED_CMOCKA)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

locked_test(support test_support.c)

# Real ZooKeeper servers. They need Java, so their suites are outside the default build and run only
# with `ctest --build-config zookeeper`, after a build of the target `zookeeper_tests`.
if(NOT LOCKED_BUILD_ZOOKEEPER)
    message(FATAL_ERROR "The tests need LOCKED_BUILD_ZOOKEEPER=ON, and so Apache's C client "
        "(libzookeeper-mt-dev); or pass -DLOCKED_BUILD_TESTS=OFF.")
endif()
add_library(locked_test_zookeeper STATIC zookeeper.c zookeeper_nodes.c)
locked_compile_options(locked_test_zookeeper)
target_compile_definitions(locked_test_zookeeper
    PRIVATE ZOOKEEPER_JARS="${PROJECT_BINARY_DIR}/tests/peers/zookeeper_jars/*")
target_link_libraries(locked_test_zookeeper PUBLIC locked_test_support ZooKeeper::client)
add_executable(with_zookeeper EXCLUDE_FROM_ALL with_zookeeper.c)
locked_compile_options(with_zookeeper)
target_link_libraries(with_zookeeper PRIVATE locked_test_zookeeper)
add_custom_target(zookeeper_tests)
add_dependencies(zookeeper_tests peers_zookeeper with_zookeeper)

# add_zookeeper_test(<name> <command>...): a test that needs Java.
function(add_zookeeper_test name)
    add_test(NAME ${name} CONFIGURATIONS zookeeper COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS zookeeper TIMEOUT 600)
    set(suppressions "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/zookeeper_leaks.supp")
    set_property(TEST ${name} PROPERTY ENVIRONMENT ASAN_OPTIONS=malloc_context_size=2
        "LSAN_OPTIONS=suppressions='${suppressions}':print_suppressions=0")
endfunction()

# locked_zookeeper_test(<name> <source>...): as locked_test(), with support/zookeeper.h.
function(locked_zookeeper_test name)
    add_executable(test_${name} EXCLUDE_FROM_ALL ${ARGN})
    locked_compile_options(test_${name})
    target_link_libraries(test_${name} PRIVATE
        locked_test_zookeeper locked_runtime PkgConfig::LOCKED_CMOCKA)
    add_dependencies(zookeeper_tests test_${name})
    add_zookeeper_test(${name} test_${name})
endfunction()

locked_zookeeper_test(zookeeper_support test_zookeeper.c)
set_property(TEST zookeeper_support APPEND PROPERTY LABELS plain)
