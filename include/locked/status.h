/* How a call ended. Status and error text are kept per thread. */
#ifndef LOCKED_STATUS_H
#define LOCKED_STATUS_H

#include <locked/base.h>

LOCKED_BEGIN_DECLS

/* A refusal also sets errno, to the value named here. */
enum locked_status {
    LOCKED_OK,
    LOCKED_BUSY,        /* EBUSY: the key, permits or rate were taken for the whole wait */
    LOCKED_UNAVAILABLE, /* EIO: the store did not answer or refused, or the client is closed */
    LOCKED_LOST,        /* ENOLCK: the hold ended before its release, or may have */
    LOCKED_DEADLOCK,    /* EDEADLK: the wait would be part of a cycle */
    LOCKED_NOT_OWNER,   /* EPERM: the owner does not hold what it tried to release */
    LOCKED_INTERRUPTED, /* EINTR: locked_interrupt() or a shutdown ended the wait */
    LOCKED_INVALID,     /* EINVAL: a bad key, option or URL, or a feature that the store lacks */
    LOCKED_NO_MEMORY,   /* ENOMEM */
    LOCKED_CONFLICT,    /* EEXIST: IDEMPOTENT has a record of the key that does not fit this call */
    LOCKED_INCOMPLETE   /* EOWNERDEAD: the key's first IDEMPOTENT call stored no result */
};

/* The outcome of this thread's latest annotated call, or of its latest call returning a status.
 * After a re-entry, the first read of that outcome may make a round trip to confirm the hold. */
LOCKED_API enum locked_status locked_last_status(void);

/* The cause of that outcome, or "" after LOCKED_OK. Valid until this thread's next such call. */
LOCKED_API const char *locked_last_error(void);

/* A static string such as "LOCKED_BUSY". */
LOCKED_API const char *locked_status_name(enum locked_status status);

LOCKED_END_DECLS

#endif
