/* Messages to the current subscribers (Redisson's RTopic). Redis stores nothing. */
#ifndef LOCKED_DATA_TOPIC_H
#define LOCKED_DATA_TOPIC_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

/* Messages that wait for a slow callback beyond this many bytes are dropped. */
#define LOCKED_TOPIC_BACKLOG 67108864

/* One subscription's callbacks run in order and one at a time, on a library thread. They may call
 * the library. */
struct locked_subscriber {
    void (*message)(struct locked_bytes message, void *context);
    /* May be NULL. Messages may have been missed here: after a reconnect, or a full backlog. */
    void (*gap)(void *context);
    void *context;
};

/* Survives reconnects and failovers. It ends with its client's shutdown, and a forked child
 * receives nothing through its parent's; locked_topic_unsubscribe() is safe in both cases. */
struct locked_subscription;

/* `receivers` counts the listening connections of one server. */
LOCKED_API enum locked_status locked_topic_publish(struct locked_object topic,
                                                   struct locked_bytes message, int64_t *receivers);

/* Returns once Redis has confirmed, so every later message is received. The caller then owns
 * `*subscription`. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_topic_subscribe(struct locked_object topic, struct locked_subscriber subscriber,
                       struct locked_subscription **subscription);

/* Frees the subscription; no callback starts afterwards. Waits for a running callback, unless
 * called from it. Ignores NULL. */
LOCKED_API void locked_topic_unsubscribe(struct locked_subscription *subscription);

LOCKED_END_DECLS

#endif
