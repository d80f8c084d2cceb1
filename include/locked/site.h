/* The source location and keys of one annotation, as metrics and events report them. */
#ifndef LOCKED_SITE_H
#define LOCKED_SITE_H

#include <locked/base.h>

LOCKED_BEGIN_DECLS

enum locked_annotation {
    LOCKED_ANNOTATION_LOCKED,
    LOCKED_ANNOTATION_LIMITED,
    LOCKED_ANNOTATION_THROTTLED,
    LOCKED_ANNOTATION_CACHED,
    LOCKED_ANNOTATION_EVICTS,
    LOCKED_ANNOTATION_IDEMPOTENT
};

struct locked_site {
    enum locked_annotation annotation;
    const char *function;
    const char *keys; /* the key formats, joined by ", " */
    const char *file;
    int line;
    int index; /* among the function's annotations with the same kind and `keys`, from 0 */
};

LOCKED_END_DECLS

#endif
