# Helpers for building Locked itself. Not installed.

# The language level and warnings of every target in this project.
function(locked_compile_options target)
    set_target_properties(${target} PROPERTIES C_STANDARD 23 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
        COMPILE_WARNING_AS_ERROR ${LOCKED_WERROR})
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
        -Wformat=2 -Wundef -Wvla -Wwrite-strings)
    # The analyzer cannot follow cmocka's assertions, which exit through longjmp. Its checks of null
    # pointers, va_list and memory owned through an embedded struct flag correct code, so clang's
    # analyzer and LeakSanitizer cover those.
    set(tests_directory "${Locked_SOURCE_DIR}/tests")
    cmake_path(IS_PREFIX tests_directory "${CMAKE_CURRENT_SOURCE_DIR}" is_test)
    if(LOCKED_ANALYZE AND NOT is_test)
        target_compile_options(${target} PRIVATE
            -fanalyzer -Wno-analyzer-null-argument -Wno-analyzer-null-dereference
            -Wno-analyzer-va-list-exhausted -Wno-analyzer-malloc-leak
            -Walloca -Wcast-align=strict -Wdouble-promotion -Wduplicated-branches
            -Wduplicated-cond -Wformat-signedness -Wlogical-op -Wtrampolines)
    endif()
endfunction()

# For the libraries that users link. They keep a thread and thread-exit handlers, which dlclose()
# must not unmap.
function(locked_library_options target)
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
    target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

# locked_embed_lua(<target> <name> SCRIPTS <file>... [LIBRARIES <file>...])
#
# Adds <name>.c to the target and puts <name>.h on its include path. Each script some_job.lua becomes
# `const struct redis_script locked_some_job_lua`. A line "-- uses: a b" in a script or library is
# replaced by the libraries a.lua and b.lua; those in runtime/redis/protocol are always available.
function(locked_embed_lua target name)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SCRIPTS;LIBRARIES")
    list(TRANSFORM arg_SCRIPTS PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
    list(TRANSFORM arg_LIBRARIES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
    list(APPEND arg_LIBRARIES "${Locked_SOURCE_DIR}/runtime/redis/protocol/batch.lua"
        "${Locked_SOURCE_DIR}/runtime/redis/protocol/server_report.lua")
    set(stem "${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}")
    set(embed "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LockedEmbedLua.cmake")
    add_custom_command(OUTPUT "${stem}.c" "${stem}.h"
        COMMAND "${CMAKE_COMMAND}" "-DSTEM=${stem}" "-DSCRIPTS=${arg_SCRIPTS}"
                "-DLIBRARIES=${arg_LIBRARIES}" -P "${embed}"
        DEPENDS ${arg_SCRIPTS} ${arg_LIBRARIES} "${embed}"
        COMMENT "Embedding ${name}" VERBATIM)
    target_sources(${target} PRIVATE "${stem}.c" "${stem}.h")
    target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
endfunction()
