#!/bin/bash
# Call graphs and functions that are deep, long or densely connected.
# shellcheck source=tests/review/common.sh
. "$(dirname "$0")/common.sh"

# check_generated SHAPE FILES FUNCTIONS STATUS
check_generated() {
    "$test_directory/generate.sh" . "$1" "$2" "$3"
    assert_exit "$4" locked-gen --report -p . --format=json
}

test_a_deep_order_is_quiet() {
    check_generated ordered 4 2500 0
    assert_json '(.keys | length) == 1000 and .unfollowed == []'
}

test_a_long_ring_is_one_finding() {
    check_generated ring 4 1500 1
    assert_json '[.findings[].check] == ["cycle"] and (.unfollowed | length) == 1'
}

test_dense_recursion_ends() {
    check_generated dense 4 500 1
    assert_json '[.findings[].check] | unique == ["cycle", "nested"]'
}

test_deep_nesting_in_one_function() {
    write_annotated_source a.c
    {
        echo 'LOCKED(keys="order:%ld") int many(long order, long other) {'
        seq -f 'if (order == %g) return 0; else' 1000
        echo 'return pay(other); }'
    } >>a.c
    write_database . a.c
    assert_exit 1 locked-gen --report -p .
    assert_file_contains out 'a.c:1008:8: error:'
}

test_many_locals_keep_their_values() {
    write_annotated_source a.c
    {
        echo 'LOCKED(keys="order:%ld") int many(long v0) {'
        seq 20000 | awk '{ print "long v" $1 " = v" int($1 / 2) ";" }'
        echo 'return pay(v20000); }'
    } >>a.c
    write_database . a.c
    assert_exit 0 locked-gen --report -p .
}

test_callbacks_that_multiply_end() {
    write_annotated_source a.c
    {
        echo 'typedef int handler(long);'
        seq -f 'int h%g(long id) { return 0; }' 40
        echo 'static int mix(handler *a, handler *b, handler *c, handler *d, handler *e) {'
        seq -f 'mix(h%g, a, b, c, d);' 40
        echo 'return e(1); }'
        echo 'LOCKED(keys="all") int start(void) { return mix(pay, pay, pay, pay, pay); }'
    } >>a.c
    write_database . a.c
    assert_exit 0 locked-gen --report -p . --format=json
    assert_json '(.unfollowed | length) == 1 and (.order | length) == 1'
}

run_tests
