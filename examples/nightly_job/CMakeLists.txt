cmake_minimum_required(VERSION 4.4)
project(nightly_job C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(nightly_job nightly_job.c)
locked_target(nightly_job)
