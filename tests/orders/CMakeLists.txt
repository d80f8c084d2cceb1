# The tests of examples/order_service. `./run orders-test` builds and runs them: they are outside the
# default build, and run only with `ctest --build-config orders`.
pkg_check_modules(LOCKED_ORDERS QUIET IMPORTED_TARGET jansson libmicrohttpd libpq)
pkg_check_modules(LOCKED_CURL QUIET IMPORTED_TARGET jansson libcurl)
if(NOT LOCKED_ORDERS_FOUND OR NOT LOCKED_CURL_FOUND)
    message(STATUS "Skipping the tests of order_service, which need libmicrohttpd, libpq and libcurl")
    return()
endif()

set(example "${PROJECT_SOURCE_DIR}/examples/order_service")
file(GLOB sources CONFIGURE_DEPENDS "${example}/*.c")

add_executable(order_faults EXCLUDE_FROM_ALL clients.c instances.c main.c)
locked_compile_options(order_faults)
target_link_libraries(order_faults PRIVATE locked_test_postgres PkgConfig::LOCKED_CURL)
add_custom_target(orders_tests)
add_dependencies(orders_tests order_faults lockedctl)

function(add_order_service target)
    add_executable(${target} EXCLUDE_FROM_ALL ${ARGN})
    locked_compile_options(${target})
    target_include_directories(${target} PRIVATE "${example}")
    target_link_libraries(${target} PRIVATE Locked::data PkgConfig::LOCKED_ORDERS)
    locked_target(${target})
    add_dependencies(orders_tests ${target})
endfunction()

function(add_orders_test name)
    add_test(NAME orders_${name} CONFIGURATIONS orders COMMAND ${ARGN}
        WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(orders_${name} PROPERTIES LABELS orders TIMEOUT 240
        ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endfunction()

add_order_service(order_service ${sources})
add_orders_test(faults order_faults $<TARGET_FILE:order_service>)
add_orders_test(api "${example}/sandbox.sh" bash tests/orders/api.sh)

# Builds the service with each match of `regex` in `file` replaced. The test passes only if `fault`
# then causes `violation`.
function(add_mutation name file regex replacement fault violation)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${example}/${file}")
    file(READ "${example}/${file}" original)
    string(REGEX REPLACE "${regex}" "${replacement}" mutated "${original}")
    if(mutated STREQUAL original)
        message(FATAL_ERROR "Mutation ${name}: nothing in ${file} matches ${regex}")
    endif()
    file(CONFIGURE OUTPUT ${name}.c CONTENT "@mutated@" @ONLY)
    list(REMOVE_ITEM sources "${example}/${file}")
    add_order_service(order_service_${name} ${sources} "${CMAKE_CURRENT_BINARY_DIR}/${name}.c")
    add_orders_test(${name} order_faults $<TARGET_FILE:order_service_${name}> ${fault})
    set_tests_properties(orders_${name} PROPERTIES PASS_REGULAR_EXPRESSION "violation: ${violation}")
endfunction()

add_mutation(without_idempotent payments.c "\nIDEMPOTENT[(][^;]*[)]\nstatic" "\nstatic"
    kill_after_charge "a key has several charges")
add_mutation(without_stock_fence orders.c "token = [$]2 RETURNING" "$2::bigint > 0 RETURNING"
    pause_before_stock_write "the stock does not add up")
add_mutation(without_worker_fence worker.c "token = [$]3 FOR SHARE" "$3::bigint > 0"
    pause_before_settlement "two workers were active")
