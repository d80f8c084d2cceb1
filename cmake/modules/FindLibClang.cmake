# Finds libclang's C interface and defines LibClang::LibClang. Set LibClang_ROOT to the prefix of an
# installation outside the distribution's directories.

find_path(LibClang_INCLUDE_DIR clang-c/Index.h
    HINTS /usr/lib/llvm-22 /usr/lib/llvm22 /usr/lib/llvm/22 /usr/lib64/llvm22 PATH_SUFFIXES include)
if(LibClang_INCLUDE_DIR)
    cmake_path(GET LibClang_INCLUDE_DIR PARENT_PATH _libclang_prefix)
    find_library(LibClang_LIBRARY clang HINTS "${_libclang_prefix}" PATH_SUFFIXES lib lib64)
endif()
mark_as_advanced(LibClang_INCLUDE_DIR LibClang_LIBRARY)

if(LibClang_LIBRARY)
    file(REAL_PATH "${LibClang_LIBRARY}" _libclang_file)
    if(_libclang_file MATCHES "libclang(-|\\.so\\.)([0-9]+)[^/]*$")
        set(LibClang_VERSION "${CMAKE_MATCH_2}")
    endif()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibClang
    REQUIRED_VARS LibClang_LIBRARY LibClang_INCLUDE_DIR VERSION_VAR LibClang_VERSION
    REASON_FAILURE_MESSAGE "Install libclang-22-dev (Debian, Ubuntu) or clang-devel (Fedora).")

if(LibClang_FOUND AND NOT TARGET LibClang::LibClang)
    add_library(LibClang::LibClang UNKNOWN IMPORTED GLOBAL)
    set_target_properties(LibClang::LibClang PROPERTIES
        IMPORTED_LOCATION "${LibClang_LIBRARY}"
        INTERFACE_INCLUDE_DIRECTORIES "${LibClang_INCLUDE_DIR}")
endif()
