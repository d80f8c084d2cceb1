/* The annotations and their options. Parsing, checking and emitting all follow these tables. */
#ifndef CODEGEN_ANNOTATION_SCHEMA_H
#define CODEGEN_ANNOTATION_SCHEMA_H

enum kind_id {
    KIND_LOCKED,
    KIND_LIMITED,
    KIND_THROTTLED,
    KIND_CACHED,
    KIND_EVICTS,
    KIND_IDEMPOTENT,
    KIND_COUNT
};

struct kind {
    const char *name;         /* of its macro in <locked/locked.h> */
    const char *default_wait; /* where it differs from LOCKED_DEFAULTS */
};

enum option_id {
    OPTION_KEYS,
    OPTION_ARGS,
    OPTION_WHEN,
    OPTION_FAIL,
    OPTION_WAIT,
    OPTION_LEASE,
    OPTION_MODE,
    OPTION_FENCED,
    OPTION_REENTRANT,
    OPTION_AT_LEAST,
    OPTION_AT_MOST,
    OPTION_RELEASE,
    OPTION_PERMITS,
    OPTION_RATE,
    OPTION_PER,
    OPTION_COST,
    OPTION_PER_CLIENT,
    OPTION_ON_OUTAGE,
    OPTION_TTL,
    OPTION_STALE_TTL,
    OPTION_LOCAL,
    OPTION_ALL,
    OPTION_FINGERPRINT,
    OPTION_ON_INCOMPLETE,
    OPTION_UNLESS,
    OPTION_CODEC,
    OPTION_CLIENT,
    OPTION_COUNT
};

/* All but the first are assigned to the field of struct locked_options that has their name. */
enum option_type {
    OPTION_STRUCTURAL, /* shapes the wrapper itself */
    OPTION_INTEGER,
    OPTION_BOOLEAN,
    OPTION_CHOICE,
    OPTION_POINTER /* NULL is refused */
};

struct option_choice {
    const char *word, *constant;
};

#define KIND_BIT(kind) (1U << (kind))

struct option_rule {
    const char *name;
    enum option_type type;
    unsigned kinds, required_by; /* sets of KIND_BIT */
    /* Integers: a constant must be at least `minimum`, or be -1 where that has a meaning. */
    long long minimum;
    bool allows_minus_one;
    const char *hint;                    /* what a good value is */
    const struct option_choice *choices; /* the last has no word */
};

extern const struct kind annotation_kinds[KIND_COUNT];
extern const struct option_rule option_rules[OPTION_COUNT];

/* Whether the wrapper may return a stored result, and otherwise calls its own function again. */
static inline bool stores_result(enum kind_id kind) {
    return kind == KIND_CACHED || kind == KIND_IDEMPOTENT;
}

/* These return KIND_COUNT and OPTION_COUNT for any other name. */
enum kind_id find_kind(const char *name);
enum option_id find_option(const char *name);

#endif
