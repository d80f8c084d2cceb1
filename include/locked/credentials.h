/* Short-lived passwords, such as the tokens of AWS IAM, Microsoft Entra and Google Cloud IAM. */
#ifndef LOCKED_CREDENTIALS_H
#define LOCKED_CREDENTIALS_H

#include <locked/base.h>

LOCKED_BEGIN_DECLS

#define LOCKED_USER_SIZE 4097
#define LOCKED_PASSWORD_SIZE 16385

/* Owned by the library, and valid during one call of the provider. */
struct locked_credentials {
    /* The host and port in the URL of the client that asks. */
    const char *host;
    int port;

    /* Results. The strings must end with NUL. */
    char user[LOCKED_USER_SIZE];         /* initially the URL's user; "" is the default user */
    char password[LOCKED_PASSWORD_SIZE]; /* initially ""; if left so, the URL's login applies */
    int64_t expires_in_ms;               /* from the start of this call; initially 0, for never */
};

/* Fills `credentials` and returns true, or returns false to be called again later. It runs on a
 * thread of the library with all signals blocked, and may block. Calls may be concurrent: each
 * client makes its own, and starts another if one has not returned within the URL's `timeout` (one
 * second at least). A call is never cancelled, and 64 run at most. It must not call this library.
 */
typedef bool locked_credentials_provider(struct locked_credentials *credentials, void *context);

/* Makes every Redis client of the process log in with credentials from `provider`, and again once a
 * third of their lifetime has passed. Call it before the first lock; a client that is already
 * connected starts to use it with its next new connection. NULL stops further calls, and clients
 * keep their latest credentials. Neither this function nor a shutdown waits for a running call, so
 * `context` must stay valid for the life of the process. Thread-safe. */
LOCKED_API void locked_set_credentials_provider(locked_credentials_provider *provider,
                                                void *context);

LOCKED_END_DECLS

#endif
