cmake_minimum_required(VERSION 4.4)
project(subdirectory C)

set(settings CMAKE_BUILD_TYPE CMAKE_C_FLAGS CMAKE_C_STANDARD CMAKE_C_COMPILER_LAUNCHER
    CMAKE_MODULE_PATH CMAKE_RUNTIME_OUTPUT_DIRECTORY BUILD_SHARED_LIBS)
foreach(setting IN LISTS settings)
    set(before_${setting} "${${setting}}")
endforeach()

add_subdirectory("${CHECKOUT}" locked)

foreach(setting IN LISTS settings)
    if(NOT "${${setting}}" STREQUAL "${before_${setting}}")
        message(FATAL_ERROR "Locked changed its parent's ${setting}")
    endif()
endforeach()
if(LOCKED_BUILD_TESTS OR LOCKED_INSTALL)
    message(FATAL_ERROR "Locked added its tests or install rules to its parent")
endif()

add_executable(bank_transfer "${EXAMPLE}/bank_transfer.c")
target_compile_features(bank_transfer PRIVATE c_std_23)
locked_target(bank_transfer)

add_subdirectory(../zookeeper zookeeper)
