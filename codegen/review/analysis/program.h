/* The summaries of a build's files as one program, and the results of the checks on it. */
#ifndef CODEGEN_REVIEW_PROGRAM_H
#define CODEGEN_REVIEW_PROGRAM_H

#include "review/model/summary.h"

constexpr size_t MAX_CALLS_SHOWN = 32; /* of one call path */

/* All keys with one normalized format and namespace, which may be equal at run time. */
struct pattern {
    size_t index;
    LIST(struct site_key *) uses; /* sorted by location */
    bool has_exclusive_use; /* a holder can make another caller wait: not all uses only read */
    bool has_self_finding;  /* a finding has it nested in itself */
    size_t scc; /* equal for patterns that are each acquired, on some path, under the other */
};

struct note {
    struct location location;
    const char *message;
};

typedef LIST(struct note) note_list;

struct finding {
    enum check_id check;
    bool is_warning; /* it does not fail the report */
    struct location location;
    const char *message;
    note_list path;
    const char *reason; /* why it is accepted, or NULL */
};

/* The calls from a function that holds `outer` to the one that acquires `inner`. */
struct call_path {
    const struct site_key *outer, *inner;
    LIST(const struct operation *) calls; /* at most the first MAX_CALLS_SHOWN */
    bool is_truncated;
};

/* A pattern that is acquired while another of its SCC is held, other than as a re-entry. */
struct nesting {
    struct call_path call_path;
    bool waits;
    bool is_direct;                         /* nothing else is acquired in between */
    const char *reason;                     /* why a cycle through it is accepted, or NULL */
    LIST(const struct operation *) holders; /* the outer acquisitions of all such call paths */
    bool is_reported;                       /* as part of a cycle */
};

/* An edge of the lock-order graph. */
struct order_edge {
    const struct pattern *held, *taken;
    bool has_finding;
};

struct program {
    struct arena arena;
    file_list files;
    bool is_strict; /* warnings, and code that is not followed, are errors */
    function_list functions;
    LIST(struct pattern) patterns;
    LIST(struct nesting *) nestings;
    LIST(struct finding) findings;
    note_list unfollowed;
    LIST(struct order_edge) order;
    bool is_order_truncated;
};

#endif
