cmake_minimum_required(VERSION 4.4)
project(event_loop C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)

# Plain C calls need no weaving, so this only links the library.
add_executable(event_loop event_loop.c)
target_link_libraries(event_loop PRIVATE Locked::locked PkgConfig::LIBUV)
