cmake_minimum_required(VERSION 4.4)
project(parking C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(parking parking.c)
locked_target(parking)
