cmake_minimum_required(VERSION 4.4)
project(ride_hailing C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
add_executable(ride_hailing drivers.c orders.c)
locked_target(ride_hailing)

# The same program without its annotation, for comparison.
file(READ orders.c source)
string(REGEX REPLACE "(#include <locked/|LOCKED\\()[^\n]*" "" source "${source}")
file(GENERATE OUTPUT orders_unlocked.c CONTENT "${source}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS orders.c)
add_executable(ride_hailing_unlocked drivers.c "${CMAKE_CURRENT_BINARY_DIR}/orders_unlocked.c")
target_include_directories(ride_hailing_unlocked PRIVATE .)
