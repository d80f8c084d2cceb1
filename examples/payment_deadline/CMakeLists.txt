cmake_minimum_required(VERSION 4.4)
project(payment_deadline C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(payment_deadline catalog.c main.c orders.c)
target_link_libraries(payment_deadline PRIVATE Locked::data PkgConfig::JANSSON)
locked_target(payment_deadline)
