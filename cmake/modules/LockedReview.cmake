# Two targets for all woven targets together. locked-review writes their woven files and the report
# to LOCKED_REVIEW_DIR, and locked-review-check fails if that directory is stale. If
# LOCKED_REVIEW_STRICT is true, both also fail on warnings and on code that is not followed.

include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 4.4)

include("${CMAKE_CURRENT_LIST_DIR}/LockedPredicates.cmake")

function(_locked_review_targets launcher)
    if(TARGET locked-review)
        return()
    endif()
    set(directory "${CMAKE_BINARY_DIR}/review")
    if(LOCKED_REVIEW_DIR)
        cmake_path(ABSOLUTE_PATH LOCKED_REVIEW_DIR BASE_DIRECTORY "${CMAKE_SOURCE_DIR}"
            OUTPUT_VARIABLE directory)
    endif()
    cmake_path(REPLACE_FILENAME launcher locked-gen OUTPUT_VARIABLE generator)
    set(selection -p "${CMAKE_BINARY_DIR}"
        "$<GENEX_EVAL:$<TARGET_PROPERTY:locked-review,LOCKED_TARGET_OPTIONS>>")
    set(command "${generator}" "--review=${directory}" ${selection})
    if(LOCKED_REVIEW_STRICT)
        list(APPEND command --strict)
    endif()
    add_custom_target(locked-review COMMAND ${command}
        COMMENT "Writing the lock review" USES_TERMINAL COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(locked-review-check COMMAND ${command} --check
        COMMENT "Checking the lock review" USES_TERMINAL COMMAND_EXPAND_LISTS VERBATIM)
    _locked_predicate_target("${generator}" --check-predicates ${selection})
endfunction()

# Adds the --target option for a target, which locked-gen matches with its object directory.
function(_locked_select_objects target)
    get_target_property(type "${target}" TYPE)
    if(type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
        return()
    endif()
    set(name "${target}")
    if("$CACHE{CMAKE_INTERMEDIATE_DIR_STRATEGY}" STREQUAL "SHORT")
        set(name "$<LIST:TRANSFORM,$<TARGET_INTERMEDIATE_DIR:${target}>,REPLACE,^.*/[.]o/|/.*,>")
    endif()
    set_property(TARGET locked-review APPEND PROPERTY LOCKED_TARGET_OPTIONS "--target=${name}")
    set_property(TARGET locked-review APPEND_STRING PROPERTY LOCKED_OBJECTS
        "$<TARGET_OBJECTS:${target}>")
endfunction()

# Adds a target to the review, with the project's libraries that it links: calls may pass through
# them. They are built first, because their sources and headers may be generated.
function(_locked_review target)
    get_target_property(aliased "${target}" ALIASED_TARGET)
    if(aliased)
        set(target "${aliased}")
    endif()
    get_target_property(imported "${target}" IMPORTED)
    get_target_property(directory "${target}" SOURCE_DIR)
    get_property(reviewed TARGET locked-review PROPERTY LOCKED_REVIEWED)
    if(imported OR target IN_LIST reviewed)
        return()
    endif()
    # Locked's own libraries are there only when it is built from source.
    set(runtime "${Locked_SOURCE_DIR}/runtime")
    cmake_path(IS_PREFIX runtime "${directory}" is_own)
    if(is_own)
        return()
    endif()
    set_property(TARGET locked-review APPEND PROPERTY LOCKED_REVIEWED "${target}")
    _locked_select_objects("${target}")
    set_property(TARGET "${target}" PROPERTY EXPORT_COMPILE_COMMANDS ON)
    add_dependencies(locked-review "${target}")
    add_dependencies(locked-review-check "${target}")

    set(links "")
    foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES SOURCES)
        get_property(items TARGET "${target}" PROPERTY ${property})
        if(property STREQUAL "SOURCES")
            list(FILTER items INCLUDE REGEX "TARGET_OBJECTS:")
        endif()
        # Takes the names out of $<LINK_ONLY:name> and its like, whatever their conditions.
        string(REGEX REPLACE "[$]<([A-Z_]+:)?|>:?|," ";" items "${items}")
        list(APPEND links ${items})
    endforeach()
    foreach(link IN LISTS links)
        if(TARGET "${link}")
            _locked_review("${link}")
        endif()
    endforeach()
endfunction()

cmake_policy(POP)
