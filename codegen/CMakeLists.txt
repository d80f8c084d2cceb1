find_package(LibClang 22 REQUIRED)

# The layers that need no libclang.
add_library(locked_syntax STATIC
    annotation/annotation.c annotation/key_format.c annotation/schema.c
    compiler/command_line.c compiler/toolchain.c
    lexer/diagnostics.c lexer/literal.c lexer/source.c lexer/token.c lexer/words.c
    support/arena.c support/file.c support/sorted_list.c)
target_include_directories(locked_syntax PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(locked_syntax PUBLIC LOCKED_VERSION_TEXT="${PROJECT_VERSION}")

add_library(locked_codegen STATIC
    emit/emit.c emit/line_writer.c emit/padding_mask.c emit/pointer_checks.c emit/prologue.c
    emit/step_list.c emit/wrapper.c

    check/cached.c check/check.c check/default_return.c check/fingerprint.c check/loader.c
    check/parameter_binding.c

    frontend/attributes.c frontend/boolean_names.c frontend/expression_types.c frontend/flatten.c
    frontend/conditional_source.c frontend/function.c frontend/mask_plan.c frontend/padding.c
    frontend/inclusions.c frontend/libclang.c frontend/nested_functions.c frontend/predicate.c
    frontend/recovery.c frontend/redefinitions.c frontend/scan.c frontend/simple_expressions.c
    frontend/type_layout.c frontend/type_map.c frontend/unit.c frontend/value_summary.c)
target_link_libraries(locked_codegen PUBLIC locked_syntax LibClang::LibClang)
find_path(LOCKED_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(locked_codegen SYSTEM PRIVATE "${LOCKED_XXHASH_INCLUDE_DIR}")
target_compile_definitions(locked_codegen PRIVATE XXH_INLINE_ALL)

add_subdirectory(review)

add_executable(locked-gen main.c)
add_executable(Locked::locked-gen ALIAS locked-gen)
target_link_libraries(locked-gen PRIVATE locked_review)

add_subdirectory(launcher)

foreach(target locked_syntax locked_codegen locked-gen locked-cc)
    locked_compile_options(${target})
endforeach()

# A launcher's path must be known while configuring. The generator expression keeps a
# multi-configuration build from adding a directory for each configuration.
set_target_properties(locked-gen locked-cc PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
set_target_properties(locked-gen PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(locked-cc PROPERTIES
    LOCKED_PROGRAM "${PROJECT_BINARY_DIR}/bin/locked-cc")
