include(LockedDependencies)
find_path(LOCKED_UTHASH_INCLUDE_DIR uthash.h REQUIRED)
find_path(LOCKED_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# What code needs in order to use the runtime's own headers.
add_library(locked_internal INTERFACE)
target_include_directories(locked_internal INTERFACE . "${PROJECT_SOURCE_DIR}/include")
target_include_directories(locked_internal SYSTEM INTERFACE
    "${LOCKED_UTHASH_INCLUDE_DIR}" "${LOCKED_XXHASH_INCLUDE_DIR}")
target_compile_definitions(locked_internal INTERFACE HASH_NONFATAL_OOM=1 XXH_INLINE_ALL)
target_link_libraries(locked_internal INTERFACE
    PkgConfig::LOCKED_HIREDIS PkgConfig::LOCKED_URIPARSER OpenSSL::SSL Threads::Threads)

# The library that users link, and a static copy whose hidden functions lockedctl and tests reach.
add_library(locked)
locked_library_options(locked)
add_library(Locked::locked ALIAS locked)
target_include_directories(locked PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(locked PRIVATE
    PkgConfig::LOCKED_HIREDIS PkgConfig::LOCKED_URIPARSER OpenSSL::SSL Threads::Threads)
add_library(locked_runtime STATIC)
target_link_libraries(locked_runtime PUBLIC locked_internal)

# Defines one layer of the runtime, as the object library locked_<name>, from the sources in the
# current directory and below it. store/zookeeper is a library of its own.
function(locked_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.c)
    list(FILTER sources EXCLUDE REGEX "^zookeeper/")
    add_library(locked_${name} OBJECT ${sources})
    locked_compile_options(locked_${name})
    set_target_properties(locked_${name} PROPERTIES
        POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
    target_link_libraries(locked_${name} PRIVATE locked_internal)
    target_sources(locked PRIVATE $<TARGET_OBJECTS:locked_${name}>)
    target_sources(locked_runtime PRIVATE $<TARGET_OBJECTS:locked_${name}>)
endfunction()

add_subdirectory(core)
add_subdirectory(telemetry)
add_subdirectory(config)
add_subdirectory(redis)
add_subdirectory(store)
add_subdirectory(sync)
add_subdirectory(guard)
add_subdirectory(data)
if(LOCKED_BUILD_ZOOKEEPER)
    add_subdirectory(store/zookeeper)
endif()
add_subdirectory(ctl)
