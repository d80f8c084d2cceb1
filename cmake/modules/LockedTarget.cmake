# locked_target(<target> [NO_LINK])
#
# Weaves the annotations in the target's C sources and links Locked::locked. With NO_LINK the
# caller links the runtime. Needs the executable target Locked::locked-cc, built or imported, with
# locked-gen beside it.
#
# It also defines the targets of LockedReview.cmake and LockedPredicates.cmake.

include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 4.4)

include("${CMAKE_CURRENT_LIST_DIR}/LockedReview.cmake")

function(locked_target target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "NO_LINK" "" "")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "locked_target takes one target, but also got: ${arg_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT TARGET "${target}")
        message(FATAL_ERROR "locked_target: there is no target \"${target}\"; "
            "call it after add_executable or add_library")
    endif()
    get_target_property(aliased "${target}" ALIASED_TARGET)
    if(aliased)
        set(target "${aliased}")
    endif()
    get_target_property(type "${target}" TYPE)
    get_target_property(imported "${target}" IMPORTED)
    if(imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
        message(FATAL_ERROR "locked_target: \"${target}\" compiles no sources; "
            "call it on the target that compiles the annotated files")
    endif()
    if(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
        message(FATAL_ERROR "locked_target: the ${CMAKE_GENERATOR} generator ignores compiler "
            "launchers, so nothing would be woven; use Ninja or Makefiles")
    endif()
    if(NOT CMAKE_C_COMPILER_LOADED)
        message(FATAL_ERROR "locked_target: annotations are for C, which this project does not "
            "enable; add C to the languages of project()")
    endif()
    if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
        message(FATAL_ERROR "locked_target: woven code needs gcc or clang, not ${CMAKE_C_COMPILER_ID}")
    endif()

    _locked_launcher(launcher)
    get_target_property(imported Locked::locked-cc IMPORTED)
    if(NOT imported)
        add_dependencies("${target}" Locked::locked-cc Locked::locked-gen)
    endif()
    if(NOT arg_NO_LINK)
        # The properties suit a target linked with either signature of target_link_libraries.
        set_property(TARGET "${target}" APPEND PROPERTY LINK_LIBRARIES Locked::locked)
        if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
            set_property(TARGET "${target}" APPEND PROPERTY
                INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:Locked::locked>")
        endif()
    endif()
    # Last of all, so that a launcher that the project sets later is seen too.
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
        CALL _locked_weave [==[${target}]==] [==[${launcher}]==])")
endfunction()

# Finds the path of locked-cc.
function(_locked_launcher result)
    if(NOT TARGET Locked::locked-cc)
        get_property(problem GLOBAL PROPERTY LOCKED_TOOLS_PROBLEM)
        message(FATAL_ERROR "locked_target needs locked-cc and locked-gen. ${problem}")
    endif()
    get_target_property(imported Locked::locked-cc IMPORTED)
    if(imported)
        get_target_property(path Locked::locked-cc LOCATION)
    elseif(CMAKE_CROSSCOMPILING)
        message(FATAL_ERROR "locked_target: this build makes locked-cc for another machine; "
            "install Locked's tools for the machine that runs this build")
    else()
        get_target_property(path Locked::locked-cc LOCKED_PROGRAM)
    endif()
    set(${result} "${path}" PARENT_SCOPE)
endfunction()

function(_locked_weave target launcher)
    get_property(launchers TARGET "${target}" PROPERTY C_COMPILER_LAUNCHER)
    list(REMOVE_ITEM launchers "${launcher}")
    # A cache goes after locked-cc, where it sees woven code.
    list(PREPEND launchers "${launcher}")
    set_target_properties("${target}" PROPERTIES C_COMPILER_LAUNCHER "${launchers}")
    _locked_review_targets("${launcher}")
    _locked_review("${target}")
endfunction()

cmake_policy(POP)
