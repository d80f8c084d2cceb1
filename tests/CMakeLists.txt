find_package(PkgConfig REQUIRED)
pkg_check_modules(LOCKED_CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The lint only needs the warnings of the tests, not their code.
if(LOCKED_ANALYZE)
    add_compile_options(-O0)
endif()

# Each directory is one group of suites. Support comes first, because it defines locked_test().
file(GLOB groups CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
list(TRANSFORM groups REPLACE "/CMakeLists.txt$" "")
list(REMOVE_ITEM groups support)
foreach(group support ${groups})
    add_subdirectory(${group})
endforeach()

# These suites run the scripts of locks, data objects, caches and lockedctl, and fail if one uses a
# key that it did not declare (support/key_audit.h).
function(audit_script_keys group)
    get_property(tests DIRECTORY ${group} PROPERTY TESTS)
    list(JOIN ARGN "|" names)
    list(FILTER tests INCLUDE REGEX "^(${names})$")
    set_property(TEST ${tests} DIRECTORY ${group} APPEND PROPERTY
        ENVIRONMENT LOCKED_TEST_AUDIT_KEYS=1)
endfunction()
audit_script_keys(conformance conformance_redis)
audit_script_keys(integration behaviour sync_counted_queue sync_read_write sync_fair
    "sync_long_holds(_sentinel)?")
audit_script_keys(data "data_(values|collections|bloom|delayed|transaction)")
audit_script_keys(cache "cache_(results|evict|evict_all|stale)")
audit_script_keys(idempotency "idempotency_(results|concurrency)")
audit_script_keys(ctl ctl_topologies)
audit_script_keys(managed "managed_(declared_keys|doctor|stray_braces)")
