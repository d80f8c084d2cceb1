cmake_minimum_required(VERSION 4.4)
project(config_cache C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(config_cache config_cache.c)
locked_target(config_cache)
