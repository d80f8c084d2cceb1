/* The events for locked_test_get_history(). Recording stops at a fixed size, so a long-running
 * program on memory:// does not grow. Thread-safe. */
#ifndef LOCKED_SYNC_TESTING_HISTORY_H
#define LOCKED_SYNC_TESTING_HISTORY_H

#include <locked/testing.h>

#include "core/error.h"

/* Copies `key`. */
void locked_add_history_event(enum locked_test_event_type type, enum locked_mode mode,
                              struct locked_bytes key);

bool locked_copy_history(struct locked_test_event *destination, size_t capacity, size_t *count,
                         struct error *error);

void locked_clear_history(void);

#endif
