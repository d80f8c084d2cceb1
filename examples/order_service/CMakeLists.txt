cmake_minimum_required(VERSION 4.4)
project(order_service C)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)

find_package(Locked REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET jansson libmicrohttpd libpq)

add_executable(order_service
    api.c cards.c credentials.c database.c http.c main.c orders.c payments.c worker.c)
target_link_libraries(order_service PRIVATE Locked::data PkgConfig::LIBRARIES Threads::Threads)
locked_target(order_service)
