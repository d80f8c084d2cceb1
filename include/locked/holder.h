/* Who holds a key. A process describes each of its holds in the store before it is a second old, so
 * shorter ones cost nothing. */
#ifndef LOCKED_HOLDER_H
#define LOCKED_HOLDER_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

#define LOCKED_MAX_LABEL_SIZE 255 /* in bytes, without the NUL */

/* Each string ends in NUL, is empty if unknown, and may contain any other byte. A holder without a
 * description (a young hold, Java, version 0.1) has only what its id tells. */
struct locked_holder {
    int64_t count;  /* of the key's holders; 0 if it is free. The rest is about the oldest */
    int64_t age_ms; /* -1 if the holder has no description */
    int64_t pid;    /* 0 if unknown */
    int line;       /* of the annotation or block; 0 for a plain call */
    char id[128];   /* in the store */
    char host[65];
    char function[128];
    char file[256]; /* the end of a longer path */
    char label[LOCKED_MAX_LABEL_SIZE + 1];
};

/* Asks the store who holds the lock `key`, or a leased permit of the semaphore `key`. With
 * `options->permits` above 0, `key` is that of a concurrency limit. Sets `*holder`, which the
 * caller owns, only on LOCKED_OK. Thread-safe. */
LOCKED_API enum locked_status locked_get_holder(const char *key,
                                                const struct locked_options *options,
                                                struct locked_holder *holder);

/* Copies `text` as the label of the holds that the calling thread acquires from now on, also for an
 * owner handle. NULL or "" removes it. After a failure, such as LOCKED_INVALID for more than
 * LOCKED_MAX_LABEL_SIZE bytes, the thread has no label. Thread-safe. */
LOCKED_API enum locked_status locked_set_label(const char *text);

LOCKED_END_DECLS

#endif
