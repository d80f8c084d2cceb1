# Finds a generator that was built elsewhere, for installed packages and runtime-only builds.

set(LOCKED_HOST_PREFIX "" CACHE PATH "An install of Locked whose generator runs on this machine")

# locked_import_tools(<version> [<directory>...])
#
# Defines Locked::locked-gen and Locked::locked-cc from LOCKED_HOST_PREFIX, or else from the directories
# or PATH. The plain C calls need neither, so a failure is only recorded, for locked_target() to report.
function(locked_import_tools version)
    if(TARGET Locked::locked-cc)
        return()
    endif()
    set(directories ${ARGN} ENV PATH)
    if(LOCKED_HOST_PREFIX)
        set(directories "${LOCKED_HOST_PREFIX}/bin")
    endif()
    find_program(locked_generator locked-gen PATHS ${directories}
        NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
    if(locked_generator)
        execute_process(COMMAND "${locked_generator}" --version
            RESULT_VARIABLE result OUTPUT_VARIABLE version_output ERROR_VARIABLE version_output)
        string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" found_version "${version_output}")
    endif()

    if(NOT locked_generator)
        set(error "locked-gen was not found")
    elseif(NOT result EQUAL 0)
        set(error "${locked_generator} does not run on this machine (${result}): ${version_output}")
    elseif(NOT found_version STREQUAL version)
        set(error "${locked_generator} is version ${found_version}")
    else()
        file(REAL_PATH "${locked_generator}" locked_generator)
        cmake_path(GET locked_generator PARENT_PATH directory)
        foreach(tool locked-gen locked-cc)
            add_executable(Locked::${tool} IMPORTED GLOBAL)
            set_target_properties(Locked::${tool} PROPERTIES IMPORTED_LOCATION "${directory}/${tool}")
        endforeach()
        return()
    endif()
    set_property(GLOBAL PROPERTY LOCKED_TOOLS_PROBLEM "${error}. Install Locked ${version} with \
its generator on the machine that builds, and give that prefix as -DLOCKED_HOST_PREFIX=DIR.")
endfunction()
