/* The process's clients, and the lifecycle mutex that guards their list, sessions and settings. */
#ifndef LOCKED_SYNC_API_CLIENT_LIST_H
#define LOCKED_SYNC_API_CLIENT_LIST_H

#include "sync/context/session.h"

struct locked_client {
    struct session_usage usage;
    struct session *session;   /* NULL until the first call, and again in a forked child */
    struct settings *settings; /* NULL until the default client is configured or first used */
    bool is_retired;           /* see retired_clients.h */
    struct locked_client *prev, *next;
};

extern struct locked_client locked_default_client;

static inline struct locked_client *get_client(struct locked_client *client) {
    return client != nullptr ? client : &locked_default_client;
}

/* Thread cancellation must be disabled while the mutex is held. */
void locked_lock_lifecycle(void);
void locked_unlock_lifecycle(void);

typedef bool client_predicate(struct locked_client *client);

/* These three need the mutex. */
void locked_add_client(struct locked_client *client);
void locked_remove_client(struct locked_client *client);
struct locked_client *locked_find_client(client_predicate *matches); /* NULL if none does */

typedef void session_visitor(struct session *session, void *argument);

/* Calls `visit` for each open session, with one reference to it and with no mutex held. */
void locked_visit_sessions(session_visitor *visit, void *argument);

/* The same for the clients that `matches` selects. Needs the mutex, and unlocks it meanwhile. */
void locked_visit_matching_sessions(client_predicate *matches, session_visitor *visit,
                                    void *argument);

/* Calls `visit` for each open session with the mutex held, unless `deadline` passes before it is
 * free. For a signal handler, whose thread may have blocked the mutex's owner in the allocator. */
void locked_try_visit_sessions(void (*visit)(struct session *session), nanos deadline);

#endif
