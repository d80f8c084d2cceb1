/* The user and password for a login. Thread-safe; requires no other mutex. */
#ifndef LOCKED_CONFIG_CREDENTIALS_H
#define LOCKED_CONFIG_CREDENTIALS_H

#include <pthread.h>

#include "config/settings.h"
#include "core/deadline.h"
#include "core/export.h"

struct credentials {
    char *user;       /* nullptr: the default user */
    char *password;   /* nullptr: no login */
    uint64_t version; /* grows with each change */
    bool accepted;    /* by any server */
};

/* What one client has from the user's provider. */
struct provider_state {
    struct provider_call *call;         /* in progress, or nullptr */
    struct provider_call *overdue_call; /* the one that `call` replaced; it may still succeed */
    int64_t call_timeout_ms;            /* after which `call` is replaced */
    uint64_t generation;                /* of the provider that was called last */
    nanos called_at, next_call_at;
    nanos retry_delay; /* 0 unless the last call failed */
    nanos expires_at;  /* of its latest result; 0 before the first */
    bool has_password; /* its latest result overrides the URL */
};

struct credentials_source {
    const char *user;                         /* the URL's; may be nullptr */
    const char *path;                         /* nullptr if the password is fixed */
    const struct settings *provider_settings; /* nullptr if the provider does not apply */
    pthread_mutex_t mutex;
    struct credentials latest;
    struct credentials previous; /* for a server that does not accept `latest` yet */
    struct provider_state provider;
};

/* `user` and `path` must outlive it. False if memory ran out; it must be destroyed either way. */
LOCKED_FOR_DATA bool locked_credentials_init(struct credentials_source *source, const char *user,
                                             const char *password, const char *path);
LOCKED_FOR_DATA void locked_credentials_destroy(struct credentials_source *source);

/* Reads the file again, which may block, and calls the provider if that is due, without waiting for
 * it. Returns the latest version. A failure, as in the middle of a rotation, changes nothing. */
LOCKED_FOR_DATA uint64_t locked_credentials_refresh(struct credentials_source *source);

/* When the provider next needs a refresh, or NEVER. */
nanos locked_credentials_get_refresh_time(struct credentials_source *source);

/* Refreshes, and waits for the provider unless it has given credentials that are still valid. */
bool locked_credentials_wait(struct credentials_source *source, struct deadline deadline,
                             struct error *error);

/* Makes the provider's next call due within a second, because a server rejected the credentials. */
void locked_credentials_mark_rejected(struct credentials_source *source);

/* After a server has rejected the credentials: waits for another call of the provider. Returns
 * whether there are newer ones than `version`. */
bool locked_credentials_replace(struct credentials_source *source, uint64_t version,
                                struct deadline deadline);

/* Calls `visit` with the previous and then the latest credentials, where they exist, under the
 * source's mutex. Stops and returns false once `visit` does. */
LOCKED_FOR_DATA bool locked_credentials_visit(struct credentials_source *source,
                                              bool (*visit)(const struct credentials *credentials,
                                                            void *context),
                                              void *context);

LOCKED_FOR_DATA void locked_credentials_mark_accepted(struct credentials_source *source,
                                                      uint64_t version);

#endif
