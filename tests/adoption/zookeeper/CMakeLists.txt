cmake_minimum_required(VERSION 4.4)
project(zookeeper_user C)

if(NOT TARGET Locked::locked)
    find_package(Locked REQUIRED COMPONENTS zookeeper)
endif()

add_executable(connect connect.c)
target_compile_features(connect PRIVATE c_std_23)
target_link_libraries(connect PRIVATE Locked::zookeeper)
