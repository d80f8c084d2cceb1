cmake_minimum_required(VERSION 4.4)
project(fenced_write C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(fenced_write fenced_write.c)
locked_target(fenced_write)
