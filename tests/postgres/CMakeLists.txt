pkg_check_modules(LOCKED_LIBPQ QUIET IMPORTED_TARGET GLOBAL libpq)
if(NOT LOCKED_LIBPQ_FOUND)
    message(STATUS "Skipping the tests on PostgreSQL, which need libpq")
    return()
endif()

add_library(locked_test_postgres STATIC postgres.c)
locked_compile_options(locked_test_postgres)
target_link_libraries(locked_test_postgres PUBLIC locked_test_support PkgConfig::LOCKED_LIBPQ)

locked_test(postgres_fencing test_fencing.c)
target_link_libraries(test_postgres_fencing PRIVATE locked_test_postgres)
target_compile_definitions(test_postgres_fencing PRIVATE
    MANUAL_PAGE="${PROJECT_SOURCE_DIR}/docs/guarantees.md")
set_tests_properties(postgres_fencing PROPERTIES LABELS plain)
