# The preloaded library runs inside the user's compiler, which has no sanitizer runtime.
add_library(locked_preload MODULE preload/preload.c)
set_target_properties(locked_preload PROPERTIES
    PREFIX "" OUTPUT_NAME locked-preload COMPILE_OPTIONS "" LINK_OPTIONS "" C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")
# image.c names the file, so a parent project's CMAKE_<CONFIG>_POSTFIX must not rename it.
foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}_POSTFIX" property)
    set_property(TARGET locked_preload PROPERTY "${property}" "")
endforeach()
target_compile_options(locked_preload PRIVATE -fno-sanitize=all)
target_link_options(locked_preload PRIVATE -fno-sanitize=all -s)
locked_compile_options(locked_preload)

# Compiled without a launcher, because ccache does not hash what #embed reads.
configure_file(preload/image.c.in image.c COPYONLY)
add_library(locked_preload_image OBJECT "${CMAKE_CURRENT_BINARY_DIR}/image.c")
set_target_properties(locked_preload_image PROPERTIES
    C_COMPILER_LAUNCHER "" EXPORT_COMPILE_COMMANDS OFF)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/image.c" PROPERTIES
    OBJECT_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/locked-preload.so")
target_include_directories(locked_preload_image PRIVATE ..)
add_dependencies(locked_preload_image locked_preload)
locked_compile_options(locked_preload_image)

add_executable(locked-cc
    compilation.c copy.c depfile.c detection.c lto.c main.c overlay.c subprocess.c)
add_executable(Locked::locked-cc ALIAS locked-cc)
target_link_libraries(locked-cc PRIVATE locked_syntax locked_preload_image)
add_dependencies(locked-cc locked-gen)
