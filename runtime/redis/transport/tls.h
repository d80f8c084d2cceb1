/* TLS sessions over memory. OpenSSL never sees a socket, so it cannot block or raise SIGPIPE. */
#ifndef LOCKED_REDIS_TRANSPORT_TLS_H
#define LOCKED_REDIS_TRANSPORT_TLS_H

#include <openssl/ssl.h>
#include <pthread.h>

#include "config/settings.h"

/* The certificates of one client, read on first use. */
struct tls_context {
    pthread_mutex_t mutex;
    SSL_CTX *loaded;
};

/* A session that verifies the chain and `host`, or nullptr. For an IP address that the URL does
 * not list, a host name from the URL is also accepted. May read files. Thread-safe. */
SSL *locked_tls_create_session(struct tls_context *context, const struct settings *settings,
                               const char *host, struct error *error);

/* Ignores nullptr. */
void locked_tls_free(SSL *session);

/* Enclose every other call into OpenSSL in these two, so that fork() waits for it. They do not
 * nest. Entering fails after locked_tls_disable(). */
[[nodiscard]] bool locked_tls_enter(struct error *error);
void locked_tls_leave(void);

/* Initializes OpenSSL without its exit handler, unless the program has initialized it. */
bool locked_tls_initialize(void);

/* Waits for the calls into OpenSSL that have begun, and refuses later ones, so that OpenSSL can
 * free its state. Sessions are then never freed. Thread-safe. */
void locked_tls_disable(void);

/* Discards the loaded certificates, so that the next session reads the files again. Thread-safe. */
void locked_tls_reset(struct tls_context *context);

/* Explains why a call on `session` failed, and returns false. */
bool locked_tls_fail(const SSL *session, const char *server, struct error *error);

#endif
