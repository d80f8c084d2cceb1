# cmake -DNAME=... -DSOURCE=... -DOUTPUT=... -P mutate.cmake
# Writes SOURCE to OUTPUT with the mutation NAME of mutations.cmake. If that does not match exactly
# once, the program fails at startup and names the mutation, and the rest of the build goes on.
function(define_mutation name file rule original mutated)
    if(NOT name STREQUAL NAME)
        return()
    endif()
    file(READ "${SOURCE}" text)
    string(FIND "${text}" "${original}" first_index)
    string(FIND "${text}" "${original}" last_index REVERSE)
    if(first_index GREATER_EQUAL 0 AND first_index EQUAL last_index)
        string(REPLACE "${original}" "${mutated}" text "${text}")
    else()
        string(APPEND text "#include \"support/require.h\"
[[gnu::constructor]] static void report_stale_mutation(void) {
    exit_with_error(\"mutation ${name} must match ${file} exactly once; update mutations.cmake\");
}
")
    endif()
    file(WRITE "${OUTPUT}" "${text}")
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/mutations.cmake")
