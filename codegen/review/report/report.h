/* The report in its output formats. Each depends only on the sources, not on the machine. */
#ifndef CODEGEN_REVIEW_REPORT_H
#define CODEGEN_REVIEW_REPORT_H

#include "review/analysis/findings.h"

/* A file's woven copy. A source that is compiled in several ways may have several. */
struct woven_copy {
    const char *name; /* the source's; "a.c.2" for a second copy of "a.c" */
    const struct diff *diff;
};

/* The uses of a pattern that print their arguments alike, and so can name the same key. */
struct shared_key {
    const struct pattern *pattern;
    bool is_first;                       /* of its pattern */
    LIST(const struct site_key *) users; /* one use for each function */
};

enum finding_group {
    GROUP_ERROR,
    GROUP_WARNING,
    GROUP_ACCEPTED,
    GROUP_COUNT
};

/* An analyzed program, with duplicates removed. */
struct report {
    struct arena *arena;
    const struct program *program;
    LIST(const struct operation *) sites; /* sorted by location */
    LIST(struct shared_key) keys;
    LIST(struct woven_copy) copies;
    size_t file_count, finding_counts[GROUP_COUNT];
};

struct report make_report(struct arena *arena, const struct program *program);

/* The first use of a pattern, which names it. */
const struct site_key *get_first_key(const struct pattern *pattern);
const char *get_pattern_kind_name(const struct pattern *pattern);

const char *get_site_kind_name(const struct site *site);

/* A constant's value, or else the C text; NULL for an option that does not apply. */
const char *format_setting(struct arena *arena, const struct site *site, enum option_id option);

enum finding_group get_finding_group(const struct finding *finding);
const char *get_severity_name(const struct finding *finding);

const char *format_summary(const struct report *report);

void write_text(FILE *out, const struct report *report);
void write_findings(FILE *out, const struct report *report); /* errors and warnings, as text */
void write_json(FILE *out, const struct report *report);
void write_sarif(FILE *out, const struct report *report);
void write_html(FILE *out, const struct report *report);
void write_svg(FILE *out, const struct report *report); /* the lock order, for the HTML page */

/* A unified diff without context. */
void write_diff(FILE *out, const struct diff *diff);

#endif
