cmake_minimum_required(VERSION 4.4)
project(unit_test C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The code under test is woven as it is for production.
add_executable(unit_test stock.c test_stock.c)
target_link_libraries(unit_test PRIVATE PkgConfig::CMOCKA)
locked_target(unit_test)

enable_testing()
add_test(NAME stock COMMAND unit_test)
