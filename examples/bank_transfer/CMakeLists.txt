cmake_minimum_required(VERSION 4.4)
project(bank_transfer C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(bank_transfer bank_transfer.c)
locked_target(bank_transfer)
