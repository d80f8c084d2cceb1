# What `cmake --install` installs, by component. Every path in it is relative to the prefix,
# so an install can be moved. Not installed itself.
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Locked")
set(staging_directory "${PROJECT_BINARY_DIR}/package")
get_target_property(locked_library_type locked TYPE)

# locked_install_library(<target> <description> <public pkg-config modules> <private modules>
#                        [COMPONENT <component>] [FLAGS <linker flag>...])
#
# A library with a component of its own has its own export set too.
function(locked_install_library target description requires links)
    cmake_parse_arguments(PARSE_ARGV 4 arg "" COMPONENT FLAGS)
    if(arg_COMPONENT)
        set(runtime_component ${arg_COMPONENT})
        set(dev_component ${arg_COMPONENT}-dev)
        set(export_set Locked-${arg_COMPONENT})
    else()
        set(runtime_component runtime)
        set(dev_component dev)
        set(export_set Locked)
    endif()
    list(TRANSFORM arg_FLAGS PREPEND " ")
    list(JOIN arg_FLAGS "" pc_extra_flags)
    string(REPLACE "_" "-" library ${target})
    install(TARGETS ${target} EXPORT ${export_set}
        LIBRARY COMPONENT ${runtime_component} NAMELINK_COMPONENT ${dev_component}
        ARCHIVE COMPONENT ${dev_component}
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
    # Only one kind of library is installed, so `pkg-config --libs` must be enough for either.
    if(locked_library_type STREQUAL "STATIC_LIBRARY")
        string(STRIP "${requires} ${links}" requires)
    endif()
    file(RELATIVE_PATH pc_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
    string(REGEX REPLACE "/$" "" pc_prefix "${pc_prefix}")
    file(RELATIVE_PATH pc_libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
    file(RELATIVE_PATH pc_bindir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_BINDIR}")
    configure_file(cmake/modules/locked.pc.in "${staging_directory}/${library}.pc" @ONLY)
    install(FILES "${staging_directory}/${library}.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT ${dev_component})
endfunction()

function(locked_install_program program component)
    install(TARGETS ${program} COMPONENT ${component})
    install(DIRECTORY docs/man/ DESTINATION "${CMAKE_INSTALL_MANDIR}/man1"
        COMPONENT ${component} FILES_MATCHING PATTERN "${program}*.1")
endfunction()

locked_install_library(locked "${PROJECT_DESCRIPTION}" "" "hiredis liburiparser libssl libcrypto")
locked_install_library(locked_data "Shared data objects and caching, on Locked's client"
    "locked = ${PROJECT_VERSION}" "")
# A program's own run path is not searched for what its libraries need.
set_target_properties(locked_data PROPERTIES INSTALL_RPATH "$ORIGIN")
install(DIRECTORY include/locked TYPE INCLUDE COMPONENT dev)

# Operators need lockedctl on machines that have no compiler.
locked_install_program(lockedctl runtime)
if(LOCKED_BUILD_GENERATOR)
    locked_install_program(locked-gen tools)
    locked_install_program(locked-cc tools)
endif()

if(TARGET lockedctl-zookeeper)
    # These flags retain the library as its INTERFACE_LINK_OPTIONS do. Meson drops -L, so the first
    # names the file.
    if(locked_library_type STREQUAL "SHARED_LIBRARY")
        set(flags "-Wl,--push-state,--no-as-needed,\${libdir}/liblocked-zookeeper.so,--pop-state")
    else()
        set(flags -Wl,--undefined=locked_zookeeper_driver -lzookeeper_mt)
    endif()
    locked_install_library(locked_zookeeper "The ZooKeeper store of Locked"
        "locked = ${PROJECT_VERSION}" "" COMPONENT zookeeper FLAGS ${flags})
    set_target_properties(locked_zookeeper PROPERTIES INSTALL_RPATH "$ORIGIN")
    install(TARGETS lockedctl-zookeeper COMPONENT zookeeper)
    install(EXPORT Locked-zookeeper NAMESPACE Locked:: FILE LockedZooKeeperExports.cmake
        DESTINATION "${package_dir}" COMPONENT zookeeper-dev)
    install(FILES cmake/modules/FindZooKeeper.cmake DESTINATION "${package_dir}" COMPONENT zookeeper-dev)
endif()

configure_package_config_file(cmake/modules/LockedConfig.cmake.in "${staging_directory}/LockedConfig.cmake"
    INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_BINDIR NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file("${staging_directory}/LockedConfigVersion.cmake"
    COMPATIBILITY SameMinorVersion)
install(EXPORT Locked NAMESPACE Locked:: FILE LockedExports.cmake
    DESTINATION "${package_dir}" COMPONENT dev)
install(FILES "${staging_directory}/LockedConfig.cmake" "${staging_directory}/LockedConfigVersion.cmake"
              cmake/modules/LockedDependencies.cmake cmake/modules/LockedPredicates.cmake
              cmake/modules/LockedReview.cmake cmake/modules/LockedTarget.cmake
              cmake/modules/LockedTools.cmake
    DESTINATION "${package_dir}" COMPONENT dev)
