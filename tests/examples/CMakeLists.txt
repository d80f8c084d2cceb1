# Installs this build, builds the examples against the install, and checks what each one does.
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
set(examples "${CMAKE_CURRENT_BINARY_DIR}/examples")
set(flags "-Wall -Wextra -Wpedantic -Werror")
if(LOCKED_SANITIZE)
    string(APPEND flags " -fsanitize=${LOCKED_SANITIZE}")
endif()

add_test(NAME examples_install
    COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}")
add_test(NAME examples_build
    COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${PROJECT_SOURCE_DIR}/examples" "${examples}"
            --build-generator "${CMAKE_GENERATOR}"
            --build-options "-DCMAKE_PREFIX_PATH=${prefix}" "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}"
                            "-DCMAKE_C_FLAGS=${flags}")
set_tests_properties(examples_install PROPERTIES FIXTURES_SETUP installed LABELS plain)
set_tests_properties(examples_build PROPERTIES
    FIXTURES_REQUIRED installed FIXTURES_SETUP examples LABELS plain)

file(GLOB scripts CONFIGURE_DEPENDS *.sh)
foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    if(EXISTS "${PROJECT_SOURCE_DIR}/examples/${name}")
        add_test(NAME example_${name} COMMAND lockedctl sandbox -- bash "${script}"
                 "${examples}/bin" "${prefix}/bin" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
        set_tests_properties(example_${name} PROPERTIES
            FIXTURES_REQUIRED examples LABELS plain TIMEOUT 120)
    endif()
endforeach()

# The same source and the same script on ZooKeeper. Only the link line differs.
add_executable(bank_transfer EXCLUDE_FROM_ALL
    "${PROJECT_SOURCE_DIR}/examples/bank_transfer/bank_transfer.c")
locked_compile_options(bank_transfer)
locked_target(bank_transfer)
target_link_libraries(bank_transfer PRIVATE Locked::zookeeper)
add_dependencies(zookeeper_tests bank_transfer)
add_zookeeper_test(zookeeper_example with_zookeeper
    bash "${CMAKE_CURRENT_SOURCE_DIR}/bank_transfer.sh" "$<TARGET_FILE_DIR:bank_transfer>")
set_tests_properties(zookeeper_example PROPERTIES
    LABELS "zookeeper;plain" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
