/* The statuses that locked_test_inject_status() has queued. Thread-safe. */
#ifndef LOCKED_SYNC_TESTING_INJECTION_H
#define LOCKED_SYNC_TESTING_INJECTION_H

#include "sync/context/key_list.h"

bool locked_add_injection(const char *pattern, enum locked_status status, int64_t count,
                          struct error *error);

/* Uses the oldest injection that matches any of `keys`, and sets `*key_index` to the match. Returns
 * its status, or LOCKED_OK if there is none. */
enum locked_status locked_take_injection(const struct key_list *keys, size_t *key_index);

void locked_clear_injections(void);

#endif
