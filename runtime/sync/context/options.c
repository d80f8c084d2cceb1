#include "sync/context/options.h"

#include <inttypes.h>

bool locked_check_range(const char *name, int64_t value, int64_t min, int64_t max,
                        struct error *error) {
    return (value >= min && value <= max) ||
           locked_fail(error, LOCKED_INVALID,
                       "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name, value,
                       min, max);
}

bool locked_check_lease(int64_t lease_ms, struct error *error) {
    return lease_ms == LOCKED_RENEWED ||
           locked_check_range("a lease other than -1", lease_ms, 1, MAX_DURATION_MS, error);
}

[[gnu::noinline]] static bool validate_options(const struct locked_options *options,
                                               struct error *error) {
    if (!locked_check_range("wait", options->wait, LOCKED_FOREVER, INT64_MAX, error) ||
        !locked_check_lease(options->lease, error) ||
        !locked_check_range("at_least", options->at_least, 0, MAX_DURATION_MS, error) ||
        !locked_check_range("at_most", options->at_most, 0, MAX_DURATION_MS, error) ||
        !locked_check_range("mode", options->mode, LOCKED_EXCLUSIVE, LOCKED_WRITE, error) ||
        !locked_check_range("release", options->release, LOCKED_RELEASE_SYNC, LOCKED_RELEASE_ASYNC,
                            error))
        return false;
    if (options->at_most != 0 && options->at_least > options->at_most)
        return locked_fail(error, LOCKED_INVALID,
                           "at_least (%" PRId64 ") is more than at_most (%" PRId64 ")",
                           options->at_least, options->at_most);
    return true;
}

bool locked_options_read(const struct locked_options *given, struct locked_options *options,
                         struct error *error) {
    if (given == nullptr) {
        *options = (struct locked_options)LOCKED_DEFAULTS;
        return true;
    }
    if (given->size != sizeof *options)
        return locked_fail(
            error, LOCKED_INVALID,
            "options->size is %zu, expected %zu; initialize options with LOCKED_DEFAULTS",
            (size_t)given->size, sizeof *options);
    *options = *given;
    bool is_plain = has_default_lease(options) && options->wait >= LOCKED_FOREVER &&
                    (unsigned)options->mode <= LOCKED_WRITE &&
                    (unsigned)options->release <= LOCKED_RELEASE_ASYNC;
    return is_plain || validate_options(options, error);
}

bool locked_check_no_lock_options(const struct locked_options *options, struct error *error) {
    return (!options->fenced && options->at_least == 0 && options->mode == LOCKED_EXCLUSIVE) ||
           locked_fail(error, LOCKED_INVALID, "mode, fenced and at_least apply only to locks");
}
