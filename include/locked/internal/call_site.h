/* The static record that generated code defines for each annotation. Not for programs. */
#ifndef LOCKED_INTERNAL_CALL_SITE_H
#define LOCKED_INTERNAL_CALL_SITE_H

#include <locked/site.h>

LOCKED_BEGIN_DECLS

struct locked_call_site {
    struct locked_site info;
    bool logs_refusal; /* the function has no result that could show a refusal */
    void *metrics;     /* starts as NULL; the runtime sets it atomically */
};

LOCKED_END_DECLS

#endif
