#include <locked/data/atomic.h>

#include "data/command/command.h"
#include "data_scripts.h"

enum locked_status locked_atomic_get(struct locked_object counter, int64_t *value) {
    return locked_data_run(DATA_ATOMIC, counter, READ("GET", KEY), locked_as_counter(value));
}

enum locked_status locked_atomic_set(struct locked_object counter, int64_t value) {
    /* With GET, SET fails on a key of another type instead of replacing it. */
    return locked_data_run(DATA_ATOMIC, counter,
                           WRITE("SET", KEY, INTEGER(value), LITERAL("GET"), LITERAL("KEEPTTL")),
                           locked_as_nothing());
}

enum locked_status locked_atomic_add(struct locked_object counter, int64_t delta, int64_t *sum) {
    return locked_data_run(DATA_ATOMIC, counter, WRITE("INCRBY", KEY, INTEGER(delta)),
                           as_integer(sum));
}

enum locked_status locked_atomic_get_and_set(struct locked_object counter, int64_t value,
                                             int64_t *previous) {
    return locked_data_run(DATA_ATOMIC, counter,
                           WRITE_SCRIPT(locked_atomic_exchange_lua, INTEGER(value)),
                           locked_as_counter(previous));
}

enum locked_status locked_atomic_compare_and_set(struct locked_object counter, int64_t expected,
                                                 int64_t value, bool *stored) {
    return locked_data_run(DATA_ATOMIC, counter,
                           WRITE_SCRIPT(locked_atomic_swap_lua, INTEGER(expected), INTEGER(value)),
                           as_flag(stored));
}
