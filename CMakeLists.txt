cmake_minimum_required(VERSION 4.4)
project(Locked VERSION 0.2.0 LANGUAGES C DESCRIPTION "Distributed locks for C, declared on the function")

option(LOCKED_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
if(CMAKE_CROSSCOMPILING)
    set(is_native_build OFF)
else()
    set(is_native_build ON)
endif()
option(LOCKED_BUILD_GENERATOR "Build locked-gen and locked-cc, which need libclang" ${is_native_build})
option(LOCKED_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(LOCKED_WERROR "Treat warnings as errors" OFF)
option(LOCKED_ANALYZE "Run GCC's static analyzer and extra warnings on the product" OFF)
set(LOCKED_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT LINUX)
    message(FATAL_ERROR "Locked requires Linux; the target system is ${CMAKE_SYSTEM_NAME}.")
endif()
if(NOT (CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 16) AND
   NOT (CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
    message(FATAL_ERROR "Building Locked requires GCC 16 or clang 22, or newer; found "
        "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION} (${CMAKE_C_COMPILER}). "
        "Set CC and configure a new build directory.")
endif()
if(LOCKED_BUILD_TESTS AND (CMAKE_CROSSCOMPILING OR NOT LOCKED_BUILD_GENERATOR))
    message(FATAL_ERROR "The tests need a native build with the generator; pass -DLOCKED_BUILD_TESTS=OFF.")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake/modules")
include(GNUInstallDirs)
include(LockedBuild)
include(LockedTarget)

if(NOT DEFINED LOCKED_BUILD_ZOOKEEPER)
    find_package(ZooKeeper QUIET)
endif()
option(LOCKED_BUILD_ZOOKEEPER "Build liblocked-zookeeper, which needs Apache's C client" ${ZooKeeper_FOUND})
if(LOCKED_BUILD_ZOOKEEPER)
    find_package(ZooKeeper REQUIRED)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

if(LOCKED_SANITIZE)
    add_compile_options(-fsanitize=${LOCKED_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${LOCKED_SANITIZE})
endif()

add_subdirectory(runtime)
if(LOCKED_BUILD_GENERATOR)
    add_subdirectory(codegen)
else()
    include(LockedTools)
    locked_import_tools(${PROJECT_VERSION})
endif()

if(LOCKED_INSTALL)
    include(LockedInstall)
    if(PROJECT_IS_TOP_LEVEL)
        include(LockedPackages)
    endif()
endif()

if(LOCKED_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    # The tests compare refusals with -1, so each of their builds would spend seconds for nothing.
    if(PROJECT_IS_TOP_LEVEL)
        cmake_language(DEFER CALL
            set_target_properties locked-check-predicates PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endif()
