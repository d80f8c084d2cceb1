add_test(NAME docs_code COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/code.sh"
    $<TARGET_FILE:Locked::locked-cc> "${CMAKE_C_COMPILER}" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME docs_excerpts COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/excerpts.sh"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME docs_links COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/links.sh"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(docs_code docs_excerpts docs_links PROPERTIES LABELS plain)
