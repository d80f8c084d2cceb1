# The other locks that Locked is measured and tested against. Only the `peers_` custom targets,
# which no default build includes, need Java and Go.

add_library(peers STATIC curator.c job.c peer.c redisson.c)
locked_compile_options(peers)
target_compile_definitions(peers PUBLIC PEERS_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(peers PUBLIC locked_test_support)

find_package(Threads REQUIRED)
add_library(peers_driver STATIC c/driver.c)
locked_compile_options(peers_driver)
target_include_directories(peers_driver PUBLIC ..)
target_link_libraries(peers_driver PUBLIC Threads::Threads m)

add_executable(bench_set_nx c/set_nx.c)
locked_compile_options(bench_set_nx)
target_link_libraries(bench_set_nx PRIVATE peers_driver PkgConfig::LOCKED_HIREDIS)

set(out "${CMAKE_CURRENT_BINARY_DIR}")
file(GLOB java_sources CONFIGURE_DEPENDS java/*.java)
function(fetch_jars directory profile)
    add_custom_command(OUTPUT ${directory}.stamp
        COMMAND "${CMAKE_COMMAND}" -E rm -rf ${directory}
        COMMAND mvn --quiet --batch-mode --file "${CMAKE_CURRENT_SOURCE_DIR}/java/pom.xml"
                --activate-profiles ${profile}
                dependency:copy-dependencies "-DoutputDirectory=${out}/${directory}" ${ARGN}
        COMMAND "${CMAKE_COMMAND}" -E touch ${directory}.stamp
        DEPENDS java/pom.xml
        COMMENT "Fetching the jars of ${profile} into ${directory}" VERBATIM)
endfunction()
fetch_jars(jars redisson)
# The last version whose fair lock has no liveness key.
fetch_jars(previous_jars redisson -Dredisson.version=4.8.0)
add_custom_target(peers_java_previous DEPENDS previous_jars.stamp)
fetch_jars(zookeeper_jars zookeeper)
add_custom_target(peers_zookeeper DEPENDS zookeeper_jars.stamp)
add_custom_command(OUTPUT classes.stamp
    COMMAND javac --release 25 -Xlint:all,-classfile -Werror -cp "jars/*:zookeeper_jars/*" -d classes
            ${java_sources}
    COMMAND "${CMAKE_COMMAND}" -E touch classes.stamp
    DEPENDS "${out}/jars.stamp" "${out}/zookeeper_jars.stamp" ${java_sources}
    COMMENT "Compiling the Java drivers" VERBATIM)
add_custom_target(peers_java DEPENDS classes.stamp)

file(GLOB go_sources CONFIGURE_DEPENDS go/*)
add_custom_command(OUTPUT bench_go
    COMMAND "${CMAKE_COMMAND}" -E env CGO_ENABLED=0 go build -buildvcs=false -o "${out}/bench_go"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/go"
    DEPENDS ${go_sources}
    COMMENT "Compiling the Go driver" VERBATIM)
add_custom_target(peers_go DEPENDS bench_go)
