# Without LOCKED_FUZZ the targets are only compiled, so that an API change breaks the build.
option(LOCKED_FUZZ "Link the fuzz targets with libFuzzer; tests/fuzz/run.sh sets this" OFF)
mark_as_advanced(LOCKED_FUZZ)

function(add_fuzz_target name)
    if(LOCKED_FUZZ)
        add_executable(fuzz_${name} ${name}.c)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${name}.c)
    endif()
    locked_compile_options(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

add_fuzz_target(annotation locked_syntax)
add_fuzz_target(reply locked_core locked_config locked_telemetry locked_internal)
add_fuzz_target(url locked_core locked_config locked_telemetry locked_internal)

if(LOCKED_FUZZ)
    file(GLOB protocol_sources "${PROJECT_SOURCE_DIR}/runtime/redis/protocol/*.c")
    target_sources(fuzz_reply PRIVATE ${protocol_sources})
    target_link_options(fuzz_url PRIVATE LINKER:--wrap=locked_secret_file_read)
endif()
