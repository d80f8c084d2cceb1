foreach(module backoff error event_loop log metrics replica_set settings settings_page
        thread_pool timer_heap)
    locked_test(unit_${module} test_${module}.c)
endforeach()

target_compile_definitions(test_unit_settings_page PRIVATE
    SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")
set_tests_properties(unit_settings_page PROPERTIES LABELS plain)
