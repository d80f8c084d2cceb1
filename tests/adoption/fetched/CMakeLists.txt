cmake_minimum_required(VERSION 4.4)
project(fetched C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

include(FetchContent)
FetchContent_Declare(Locked GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
FetchContent_MakeAvailable(Locked)

add_executable(bank_transfer "${EXAMPLE}/bank_transfer.c")
locked_target(bank_transfer)

add_subdirectory(../zookeeper zookeeper)
