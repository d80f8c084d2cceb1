cmake_minimum_required(VERSION 4.4)
project(api_limit C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(api_limit api_limit.c)
locked_target(api_limit)
