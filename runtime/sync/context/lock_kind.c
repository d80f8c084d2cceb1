#include "sync/context/lock_kind.h"

#include <inttypes.h>

#include "core/bytes.h"
#include "sync/context/options.h"

static struct locked_bytes get_limit_namespace(const struct locked_options *,
                                               char[NAMESPACE_SIZE]) {
    return to_bytes(STORE_LIMIT_NAMESPACE);
}

/* Each window and scope has a limiter of its own. In a shared one, a short window would erase the
 * grants that a long one still counts. */
static struct locked_bytes get_rate_namespace(const struct locked_options *options,
                                              char buffer[NAMESPACE_SIZE]) {
    char digits[DECIMAL_SIZE];
    struct locked_bytes window = format_signed(options->per, digits);
    char *end = mempcpy(stpcpy(buffer, STORE_RATE_NAMESPACE), window.data, window.size);
    end = stpcpy(end, options->per_client ? "-per-client:" : ":");
    return (struct locked_bytes){buffer, (size_t)(end - buffer)};
}

static bool check_cost(int64_t cost, const char *limit_name, int64_t limit, struct error *error) {
    return (cost >= 1 && cost <= limit) ||
           locked_fail(error, LOCKED_INVALID,
                       "cost is %" PRId64 ", but must be from 1 to %s (%" PRId64 ")", cost,
                       limit_name, limit);
}

static bool validate_permit_options(const struct locked_options *options, struct error *error) {
    return locked_check_range("permits", options->permits, 1, MAX_PERMITS, error) &&
           locked_check_no_lock_options(options, error);
}

static bool validate_limit_options(const struct locked_options *options, struct error *error) {
    return validate_permit_options(options, error) &&
           check_cost(options->cost, "permits", options->permits, error) &&
           check_cost(options->cost, "LOCKED_MAX_PERMIT_COST", LOCKED_MAX_PERMIT_COST, error);
}

static bool validate_rate_options(const struct locked_options *options, struct error *error) {
    return locked_check_range("rate", options->rate, 1, MAX_PERMITS, error) &&
           check_cost(options->cost, "rate", options->rate, error) &&
           locked_check_range("per", options->per, 1, MAX_DURATION_MS, error) &&
           locked_check_range("on_outage", options->on_outage, LOCKED_OUTAGE_REFUSE,
                              LOCKED_OUTAGE_RUN, error) &&
           locked_check_no_lock_options(options, error);
}

const struct kind locked_kinds[STORE_KIND_COUNT] = {
    [STORE_EXCLUSIVE] = {.id = STORE_EXCLUSIVE, .sharing = SHARING_NONE, .has_lease = true},
    [STORE_FAIR] = {.id = STORE_FAIR, .sharing = SHARING_NONE, .has_lease = true},
    [STORE_READ] = {.id = STORE_READ, .sharing = SHARING_READERS, .has_lease = true},
    [STORE_WRITE] = {.id = STORE_WRITE, .sharing = SHARING_NONE, .has_lease = true},
    [STORE_LIMIT] = {.id = STORE_LIMIT,
                     .sharing = SHARING_COUNTED,
                     .has_lease = true,
                     .get_namespace = get_limit_namespace,
                     .validate = validate_limit_options},
    [STORE_RATE] = {.id = STORE_RATE,
                    .sharing = SHARING_COUNTED,
                    .get_namespace = get_rate_namespace,
                    .validate = validate_rate_options},
    [STORE_SEMAPHORE] = {.id = STORE_SEMAPHORE,
                         .sharing = SHARING_COUNTED,
                         .uses_deduplication = true,
                         .validate = validate_permit_options},
    [STORE_PERMIT] = {.id = STORE_PERMIT,
                      .sharing = SHARING_COUNTED,
                      .uses_deduplication = true,
                      .validate = locked_check_no_lock_options},
    [STORE_LATCH] = {.id = STORE_LATCH,
                     .sharing = SHARING_COUNTED,
                     .validate = locked_check_no_lock_options},
};

const struct kind *locked_get_lock_kind(const struct locked_options *options) {
    switch (options != nullptr ? options->mode : LOCKED_EXCLUSIVE) {
    case LOCKED_FAIR:
        return &locked_kinds[STORE_FAIR];
    case LOCKED_READ:
        return &locked_kinds[STORE_READ];
    case LOCKED_WRITE:
        return &locked_kinds[STORE_WRITE];
    default: /* locked_options_read() rejects a mode that does not exist */
        return &locked_kinds[STORE_EXCLUSIVE];
    }
}
