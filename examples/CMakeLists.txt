# Builds every example against an installed Locked. Each directory is also a standalone project.
cmake_minimum_required(VERSION 4.4)
project(locked_examples C)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
foreach(example api_limit bank_transfer config_cache event_loop fenced_write nightly_job
                parking payment_deadline ride_hailing unit_test)
    add_subdirectory(${example})
endforeach()

find_package(PkgConfig REQUIRED)
pkg_check_modules(ORDER_SERVICE QUIET libmicrohttpd libpq)
if(ORDER_SERVICE_FOUND)
    add_subdirectory(order_service)
else()
    message(STATUS "Skipping order_service, which needs libmicrohttpd and libpq")
endif()
