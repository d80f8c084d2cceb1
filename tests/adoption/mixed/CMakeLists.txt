# A target of several C and C++ files, with a precompiled header if PRECOMPILE is set.
cmake_minimum_required(VERSION 4.4)
project(mixed C CXX)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(bank_transfer "${EXAMPLE}/bank_transfer.c" startup.c startup.cpp)
if(PRECOMPILE)
    target_precompile_headers(bank_transfer PRIVATE <stdio.h> <locked/locked.h>)
endif()
locked_target(bank_transfer)
