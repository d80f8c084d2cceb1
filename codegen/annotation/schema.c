#include "annotation/schema.h"

#include <stddef.h>
#include <string.h>

const struct kind annotation_kinds[KIND_COUNT] = {
    [KIND_LOCKED] = {"LOCKED", nullptr},   [KIND_LIMITED] = {"LIMITED", nullptr},
    [KIND_THROTTLED] = {"THROTTLED", "0"}, [KIND_CACHED] = {"CACHED", nullptr},
    [KIND_EVICTS] = {"EVICTS", nullptr},   [KIND_IDEMPOTENT] = {"IDEMPOTENT", nullptr},
};

enum {
    LOCKS = KIND_BIT(KIND_LOCKED),
    LIMITS = KIND_BIT(KIND_LIMITED),
    THROTTLES = KIND_BIT(KIND_THROTTLED),
    CACHES = KIND_BIT(KIND_CACHED),
    EVICTIONS = KIND_BIT(KIND_EVICTS),
    RECORDS = KIND_BIT(KIND_IDEMPOTENT),
    RESULT_KINDS = CACHES | RECORDS,
    ALL = KIND_BIT(KIND_COUNT) - 1,
    REFUSING_KINDS = ALL & ~EVICTIONS
};

static const struct option_choice modes[] = {{"exclusive", "LOCKED_EXCLUSIVE"},
                                             {"fair", "LOCKED_FAIR"},
                                             {"read", "LOCKED_READ"},
                                             {"write", "LOCKED_WRITE"},
                                             {nullptr, nullptr}};

static const struct option_choice outages[] = {
    {"refuse", "LOCKED_OUTAGE_REFUSE"}, {"run", "LOCKED_OUTAGE_RUN"}, {nullptr, nullptr}};

static const struct option_choice incomplete_actions[] = {
    {"refuse", "LOCKED_INCOMPLETE_REFUSE"}, {"run", "LOCKED_INCOMPLETE_RUN"}, {nullptr, nullptr}};

static const struct option_choice release_modes[] = {
    {"sync", "LOCKED_RELEASE_SYNC"}, {"async", "LOCKED_RELEASE_ASYNC"}, {nullptr, nullptr}};

const struct option_rule option_rules[OPTION_COUNT] = {
    [OPTION_KEYS] = {"keys", OPTION_STRUCTURAL, .kinds = ALL,
                     .required_by = RESULT_KINDS | EVICTIONS,
                     .hint = "give the format of the stored result's key"},
    [OPTION_ARGS] = {"args", OPTION_STRUCTURAL, .kinds = ALL},
    [OPTION_WHEN] = {"when", OPTION_STRUCTURAL, .kinds = ALL},
    [OPTION_FAIL] = {"fail", OPTION_STRUCTURAL, .kinds = REFUSING_KINDS},
    [OPTION_WAIT] = {"wait", OPTION_INTEGER, .kinds = REFUSING_KINDS, .allows_minus_one = true,
                     .hint = "give milliseconds, 0 to try once, or -1 to wait forever"},
    [OPTION_LEASE] = {"lease", OPTION_INTEGER, .kinds = LOCKS | LIMITS, .minimum = 100,
                      .allows_minus_one = true,
                      .hint = "give milliseconds, not seconds: at least 100, or -1 to renew it "
                              "while the call runs"},
    [OPTION_MODE] = {"mode", OPTION_CHOICE, .kinds = LOCKS, .choices = modes,
                     .hint = "write exclusive, fair, read or write"},
    [OPTION_FENCED] = {"fenced", OPTION_BOOLEAN, .kinds = LOCKS, .hint = "write true or false"},
    [OPTION_REENTRANT] = {"reentrant", OPTION_BOOLEAN, .kinds = LOCKS,
                          .hint = "write true or false"},
    [OPTION_AT_LEAST] = {"at_least", OPTION_INTEGER, .kinds = LOCKS, .hint = "give milliseconds"},
    [OPTION_AT_MOST] = {"at_most", OPTION_INTEGER, .kinds = LOCKS, .hint = "give milliseconds"},
    [OPTION_RELEASE] = {"release", OPTION_CHOICE, .kinds = LOCKS | LIMITS, .choices = release_modes,
                        .hint = "write sync or async"},
    [OPTION_PERMITS] = {"permits", OPTION_INTEGER, .kinds = LIMITS, .required_by = LIMITS,
                        .minimum = 1, .hint = "give the number of calls that may run at once"},
    [OPTION_RATE] = {"rate", OPTION_INTEGER, .kinds = THROTTLES, .required_by = THROTTLES,
                     .minimum = 1, .hint = "give the number of calls allowed in each period"},
    [OPTION_PER] = {"per", OPTION_INTEGER, .kinds = THROTTLES, .required_by = THROTTLES,
                    .minimum = 1, .hint = "give the period in milliseconds"},
    [OPTION_COST] = {"cost", OPTION_INTEGER, .kinds = LIMITS | THROTTLES, .minimum = 1,
                     .hint = "give the permits, or units of the rate, that one call takes"},
    [OPTION_PER_CLIENT] = {"per_client", OPTION_BOOLEAN, .kinds = THROTTLES,
                           .hint = "write true or false"},
    [OPTION_ON_OUTAGE] = {"on_outage", OPTION_CHOICE, .kinds = THROTTLES, .choices = outages,
                          .hint = "write refuse or run"},
    [OPTION_TTL] = {"ttl", OPTION_INTEGER, .kinds = RESULT_KINDS, .required_by = RESULT_KINDS,
                    .minimum = 1, .hint = "give the milliseconds for which a result is kept"},
    [OPTION_STALE_TTL] = {"stale_ttl", OPTION_INTEGER, .kinds = CACHES,
                          .hint =
                              "give the milliseconds after ttl for which a result may be served"},
    [OPTION_ALL] = {"all", OPTION_BOOLEAN, .kinds = EVICTIONS, .hint = "write true or false"},
    [OPTION_LOCAL] = {"local", OPTION_BOOLEAN, .kinds = CACHES, .hint = "write true or false"},
    [OPTION_FINGERPRINT] = {"fingerprint", OPTION_STRUCTURAL, .kinds = RECORDS},
    [OPTION_ON_INCOMPLETE] = {"on_incomplete", OPTION_CHOICE, .kinds = RECORDS,
                              .choices = incomplete_actions, .hint = "write refuse or run"},
    [OPTION_UNLESS] = {"unless", OPTION_STRUCTURAL, .kinds = RESULT_KINDS},
    [OPTION_CODEC] = {"codec", OPTION_POINTER, .kinds = RESULT_KINDS},
    [OPTION_CLIENT] = {"client", OPTION_POINTER, .kinds = ALL},
};

enum kind_id find_kind(const char *name) {
    enum kind_id kind = 0;
    while (kind < KIND_COUNT && strcmp(annotation_kinds[kind].name, name) != 0)
        kind++;
    return kind;
}

enum option_id find_option(const char *name) {
    enum option_id option = 0;
    while (option < OPTION_COUNT && strcmp(option_rules[option].name, name) != 0)
        option++;
    return option;
}
