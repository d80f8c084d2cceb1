# The routes rebuild Locked several times, so `./run adoption` runs them instead of ctest.
add_test(NAME run_tool_versions COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test_tool_versions.sh"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(run_tool_versions PROPERTIES LABELS plain)
