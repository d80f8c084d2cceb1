/* Reads and checks a caller's options. */
#ifndef LOCKED_SYNC_CONTEXT_OPTIONS_H
#define LOCKED_SYNC_CONTEXT_OPTIONS_H

#include <locked/options.h>

#include "core/error.h"

/* Ten years. Sums of such times stay exact in nanoseconds and in Lua. */
#define MAX_DURATION_MS (INT64_C(3650) * 24 * 3600 * 1000)

/* Java counts permits in an int. */
#define MAX_PERMITS INT32_MAX

/* Copies `given`, or the defaults for NULL, and checks what every kind has in common. */
LOCKED_FOR_DATA bool locked_options_read(const struct locked_options *given,
                                         struct locked_options *options, struct error *error);

/* The failure names the value and the range. */
LOCKED_FOR_DATA bool locked_check_range(const char *name, int64_t value, int64_t min, int64_t max,
                                        struct error *error);

/* Refuses a NULL pointer. */
static inline bool locked_check_not_null(const char *name, const void *pointer,
                                         struct error *error) {
    if (pointer == nullptr)
        locked_fail(error, LOCKED_INVALID, "%s is NULL", name);
    return pointer != nullptr;
}

/* LOCKED_RENEWED, or a positive time. */
bool locked_check_lease(int64_t lease_ms, struct error *error);

/* Renewed, without fenced, at_least or at_most: any such call's grant serves any other. */
static inline bool has_default_lease(const struct locked_options *options) {
    return options->lease == LOCKED_RENEWED && !options->fenced && options->at_least == 0 &&
           options->at_most == 0;
}

/* Refuses the options that only locks have. */
LOCKED_FOR_DATA bool locked_check_no_lock_options(const struct locked_options *options,
                                                  struct error *error);

#endif
