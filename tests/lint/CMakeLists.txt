add_test(NAME lint_check_layers
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test_check_layers.sh" "${CMAKE_C_COMPILER}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(lint_check_layers PROPERTIES LABELS plain)
