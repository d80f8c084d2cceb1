/* What the review keeps of each compiled file: its functions, and the acquisitions and calls in
 * them. Fields marked "linked" are set when the analysis joins all files. */
#ifndef CODEGEN_REVIEW_SUMMARY_H
#define CODEGEN_REVIEW_SUMMARY_H

#include <stdint.h>

#include "annotation/schema.h"
#include "review/model/symbolic_value.h"
#include "support/sorted_list.h"

enum check_id {
    CHECK_CYCLE,
    CHECK_UPGRADE,
    CHECK_NESTED,
    CHECK_REENTRY,
    CHECK_CONFLICT,
    CHECK_SIMILAR_KEY,
    CHECK_AMBIGUOUS_KEY,
    CHECK_LEASE,
    CHECK_IGNORED_REFUSAL,
    CHECK_PREDICATE,
    CHECK_UNREAD,
    CHECK_UNFOLLOWED,
    CHECK_COUNT
};

struct check {
    const char *name; /* in reports and in locked-accept comments */
    const char *description;
};

extern const struct check checks[CHECK_COUNT];

struct location {
    const char *file; /* as the report names it */
    unsigned line, column;
};

int compare_locations(const struct location *a, const struct location *b);

/* The effective value of an option: as given, or its default. */
struct setting {
    const char *text; /* NULL if there is neither */
    bool is_constant;
    long long constant;
};

/* Text, or one printf conversion, of a key format. */
struct key_segment {
    const char *text;     /* NULL for a conversion */
    const char *notation; /* equal for conversions that print a value alike, such as %d and %ld */
    bool is_string;
    bool is_size;         /* %zu */
    bool has_fixed_width; /* or at least a padded one */
};

struct site_key {
    const char *format;
    const char *normalized_format; /* with %s for every conversion */
    const char *notation;          /* those of all conversions, concatenated */
    LIST(struct key_segment) segments;
    bool is_function_name;       /* the default, for an annotation without keys= */
    string_list arguments;       /* as written */
    const char *value;           /* the arguments as one symbolic value; see symbolic_value.h */
    struct operation *operation; /* linked: that acquires this key */
    struct pattern *pattern;     /* linked */
};

/* An annotation, a LOCKED_BLOCK, or a call such as locked_lock() with a literal key. */
struct site {
    enum kind_id kind;
    const char *api_name; /* of the macro or function; NULL for an annotation */
    bool has_unknown_mode;
    bool has_fail_call;     /* its fail= expression calls a function */
    bool returns_minus_one; /* when refused, because it has no fail= */
    LIST(struct site_key) keys;
    struct setting settings[OPTION_COUNT];
};

/* Whether other callers may wait while the body of such an annotation runs. */
bool is_holding_kind(enum kind_id kind);
/* Whether its purpose is admission control: a lock, a concurrency limit or a rate limit. */
bool is_admission_kind(enum kind_id kind);
/* The kind whose key namespace it uses, such as CACHED for EVICTS. */
enum kind_id get_namespace_kind(enum kind_id kind);

/* Whether `name` is a function of the C API that acquires a lock or a permit. */
bool is_acquiring_function(const char *name);

bool is_read_site(const struct site *site);
bool is_waiting_site(const struct site *site);

/* False if acquiring a key that the thread holds is refused, or takes another permit. */
bool is_reentrant_site(const struct site *site);

typedef LIST(struct function_summary *) function_list;

/* Code that libclang did not read as the compiler does. */
struct unread_code {
    const char *cause;
    string_list callees;   /* that the compiler sees there, and libclang does not */
    function_list targets; /* linked: their definitions */
    bool has_annotation;
    bool has_unknown_effect; /* false if those calls are the only difference */
};

/* One step of a function: an acquisition, a call, or code that could not be analyzed. */
struct operation {
    struct location location;
    struct function_summary *function;
    struct operation *holder; /* the function's innermost acquisition that is held, or NULL */
    const char **reasons;     /* for each check, why it is accepted here; NULL if none is */

    struct site *site;
    /* A chain of holders may have a copy of an acquisition, to put it under other holders. */
    struct operation *alias_of;
    bool is_uncertain; /* that copy is held on some paths only */

    const char *callee;       /* the name of the function, or of the pointer that is called */
    const char *callee_value; /* the symbolic value of that pointer; NULL for a direct call */
    string_list argument_values;
    bool is_result_dropped;
    bool is_result_returned;
    long long sleep_ms;    /* how long the call is known to sleep, or 0 */
    function_list targets; /* linked: the definitions that may be called */
    bool is_resolved;      /* linked: an indirect call has no other targets */

    const char *unfollowed;    /* what the analysis cannot follow here, or NULL */
    bool is_always_unfollowed; /* an acquisition, so list it even if no lock is held */

    struct unread_code *unread;
    struct operation *latest_clone; /* used while its function is cloned */
};

/* Whether `holder`, an element of a chain of holders, is held on every path and in a known mode. */
bool is_certainly_held(const struct operation *holder);

/* Whether it is an annotation whose function returns the default -1 when refused. */
bool returns_minus_one(const struct operation *operation);

/* A function definition. */
struct function_summary {
    const char *name;
    struct location location;
    bool is_static;
    struct file_summary *file;
    LIST(struct operation *) operations; /* a holder precedes the operations under it */
    /* Both ignore the results of its callees. */
    const char *predicate_evidence; /* why its result may be a truth value, or NULL */
    bool returns_number;

    /* Linked. */
    size_t sequence;            /* among the definitions of all files */
    uint64_t called_parameters; /* a bit for each parameter that it may call a function through */
    struct function_summary *original; /* of a clone for certain such arguments; else NULL */
    bool has_clones;
    bool is_linked; /* it is one of the program's functions, */
    size_t index;   /* at this index */
    LIST(struct operation *) callers;
    bool is_entry;                 /* may be called with no lock held */
    struct operation *first_call;  /* the last call on a shortest path from an entry */
    struct operation *locked_call; /* the last call on a shortest path from a holder, or NULL */
    bool may_acquire;              /* it, or a function that it calls, has a site */
};

struct table_entry {
    selector_list selectors;   /* from the table to the entry */
    bool has_unknown_position; /* `selectors` is only a prefix */
    const char *value;         /* symbolic; NULL stands for entries that only the compiler sees */
};

/* A const variable that holds pointers to functions, or to other such variables. */
struct function_table {
    const char *name;
    bool is_static;
    const struct file_summary *file;
    LIST(struct table_entry) entries;
};

/* A line of the source beside a line of its woven copy. Lines count from 1; 0 is none. */
struct diff_row {
    unsigned before, after;
    bool is_same;
};

struct diff {
    const char *name;          /* of the source */
    string_list before, after; /* lines, without their terminators */
    LIST(struct diff_row) rows;
    const char *woven; /* the whole text */
};

struct file_summary {
    struct arena arena; /* owns the summary */
    const char *name;
    const char *link_target; /* equal for files that are known to be linked together */
    const char *errors;      /* as printed, or NULL */
    bool is_complete;        /* any errors are in its locked-accept comments */
    function_list functions;
    LIST(struct function_table) tables;
    string_list address_taken; /* functions that are named other than to call them */
    LIST(struct diff) diffs;   /* of the file and the .c files that it includes, if annotated */
};

typedef LIST(struct file_summary) file_list;

#endif
