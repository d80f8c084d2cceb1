if(NOT TARGET locked-gen)
    return()
endif()

locked_test(weave_diagnostics test_diagnostics.c)
add_dependencies(test_weave_diagnostics locked-gen)
target_compile_definitions(test_weave_diagnostics PRIVATE
    GENERATOR="$<TARGET_FILE:locked-gen>" INCLUDE_DIRECTORY="${PROJECT_SOURCE_DIR}/include")

# The checks on woven code are compiled once, and linked to each build of that code.
add_library(weave_checks STATIC test_woven.c woven_keys.c woven_shapes.c)
locked_compile_options(weave_checks)
target_link_libraries(weave_checks PUBLIC locked_test_support locked_runtime PkgConfig::LOCKED_CMOCKA)

locked_test(weave_woven fixtures/keys.c fixtures/shapes.c)
locked_target(test_weave_woven NO_LINK)
target_link_libraries(test_weave_woven PRIVATE weave_checks)
locked_test(weave_c23 fixtures/c23.c)
locked_target(test_weave_c23 NO_LINK)
set_tests_properties(weave_diagnostics weave_woven weave_c23 PROPERTIES LABELS generator)

# weave_script(<name> <labels> <script> <argument>...)
function(weave_script name labels script)
    add_test(NAME weave_${name} COMMAND_EXPAND_LISTS
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "$<TARGET_FILE_DIR:locked-cc>" ${ARGN})
    set_tests_properties(weave_${name} PROPERTIES LABELS "${labels}" TIMEOUT 300)
endfunction()

weave_script(generator generator generator.sh)
weave_script(launcher generator launcher.sh)
weave_script(rebuilds "generator;plain;toolchains" rebuilds.sh)
weave_script(included_sources generator included_sources.sh)
weave_script(transparency_gcc "generator;plain;toolchains" transparency.sh gcc)
weave_script(transparency_clang "generator;plain;toolchains" transparency.sh clang-22)

# These run the generator, which weaves on one thread.
if(LOCKED_SANITIZE STREQUAL "thread")
    set_property(TEST weave_diagnostics weave_generator weave_launcher weave_included_sources
        APPEND PROPERTY LABELS plain)
endif()

# One compiler cannot link what another built with a sanitizer.
if(NOT LOCKED_SANITIZE)
    find_package(OpenSSL REQUIRED)
    set(libraries $<TARGET_FILE:weave_checks> $<TARGET_FILE:locked_test_support>
        $<TARGET_FILE:locked_runtime> $<TARGET_FILE:OpenSSL::SSL> $<TARGET_FILE:OpenSSL::Crypto> -lm)
    foreach(package CMOCKA HIREDIS URIPARSER)
        list(APPEND libraries $<TARGET_PROPERTY:PkgConfig::LOCKED_${package},INTERFACE_LINK_LIBRARIES>)
    endforeach()
    set(names gcc gcc12 clang)
    set(programs gcc gcc-12 clang-22)
    foreach(compiler program IN ZIP_LISTS names programs)
        weave_script(${compiler} "generator;plain;toolchains" compilers.sh ${program} ${libraries} -pthread)
    endforeach()
    weave_script(padding "generator;plain;toolchains" padding.sh
        $<TARGET_OBJECTS:locked_data_objects> ${libraries} -pthread)
endif()
