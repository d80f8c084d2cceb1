/* The review commands of locked-gen. Each prints its own errors and returns an exit status. */
#ifndef CODEGEN_REVIEW_H
#define CODEGEN_REVIEW_H

#include "frontend/unit.h"
#include "review/collect/compile_database.h"

struct review_request {
    struct database_request database;
    long jobs;             /* 0: one for each processor */
    const char *format;    /* NULL: by the output's extension, or else text */
    bool is_strict;        /* warnings, and code that is not followed, fail the report */
    const char *directory; /* if set, receives every format and the woven copies */
};

bool review_is_known_format(const char *name);

/* --report and --review. The last two are as for review_write_output(). */
int review_build(const struct review_request *request, const char *output, bool is_check_only);

/* --check-predicates. */
int review_predicates(const struct review_request *request);

/* --diff, for a unit without errors. The text lives in its arena. */
const char *review_diff(struct unit *unit, size_t *size);

/* Writes `text` to `path`, or to stdout if that is NULL; or only checks that it is there. */
int review_write_output(struct arena *arena, const char *path, const char *text, size_t size,
                        bool is_check_only);

#endif
