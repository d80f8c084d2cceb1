#include "redis/transport/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "core/fork_guard.h"

/* OpenSSL has process-wide locks and no fork handler. The priority is above that of
 * HOLD_ACROSS_FORK, so fork() holds none of those mutexes while it waits. */
DEFINE_FORK_GUARD(openssl_guard, 102, 0)

static pthread_key_t exit_hook;
static bool has_exit_hook;
static atomic_bool is_disabled;

static bool enter_guard(void) {
    locked_fork_guard_enter(&openssl_guard);
    if (!is_disabled)
        return true;
    locked_tls_leave();
    return false;
}

/* Frees the thread's OpenSSL state inside the guard. OpenSSL's own hook would do so outside it. */
static void free_thread_state(void *) {
    if (!enter_guard())
        return;
    OPENSSL_thread_stop();
    locked_tls_leave();
}

[[gnu::constructor(102)]] static void create_exit_hook(void) {
    has_exit_hook = pthread_key_create(&exit_hook, free_thread_state) == 0;
}

bool locked_tls_enter(struct error *error) {
    if (has_exit_hook)
        pthread_setspecific(exit_hook, &openssl_guard);
    return enter_guard() ||
           locked_fail(error, LOCKED_UNAVAILABLE, "cannot use TLS after OPENSSL_cleanup()");
}

void locked_tls_leave(void) {
    locked_fork_guard_leave(&openssl_guard);
}

bool locked_tls_initialize(void) {
    if (!locked_tls_enter(&(struct error){}))
        return false;
    /* The loop thread may still be renewing while the process exits. */
    bool is_initialized = OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1;
    locked_tls_leave();
    return is_initialized;
}

void locked_tls_disable(void) {
    is_disabled = true;
    /* Not unlimited: a signal handler may have interrupted this thread inside the guard. */
    locked_fork_guard_wait(&openssl_guard, read_clock() + SECOND);
}

/* Empties the thread's queue of OpenSSL errors. */
static const char *pop_error_reason(void) {
    unsigned long error = ERR_peek_error();
    const char *reason = ERR_SYSTEM_ERROR(error) ? strerrordesc_np(ERR_GET_REASON(error))
                                                 : ERR_reason_error_string(error);
    ERR_clear_error();
    return reason != nullptr ? reason : "unknown cause";
}

/* Once OPENSSL_cleanup() has begun, every handshake fails. That is an outage, so that a release is
 * retried on a connection that is open. */
static bool check_not_stopped(struct error *error) {
    return OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1 ||
           locked_fail_outage(error, "cannot open a TLS connection after OpenSSL's exit handler");
}

static bool fail_file(const char *setting, const char *path, struct error *error) {
    return locked_fail(error, LOCKED_INVALID, "cannot use %s=%s: %s", setting, path,
                       pop_error_reason());
}

static bool configure_context(SSL_CTX *context, const struct settings *settings,
                              struct error *error) {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    /* An encrypted key must fail, not prompt on the service's terminal. */
    static char no_passphrase[] = "";
    SSL_CTX_set_default_passwd_cb_userdata(context, no_passphrase);
    if (settings->tls_ca == nullptr)
        SSL_CTX_set_default_verify_paths(context);
    else if (SSL_CTX_load_verify_locations(context, settings->tls_ca, nullptr) != 1)
        return fail_file("tls_ca", settings->tls_ca, error);
    if (settings->tls_cert == nullptr)
        return true;
    if (SSL_CTX_use_certificate_chain_file(context, settings->tls_cert) != 1)
        return fail_file("tls_cert", settings->tls_cert, error);
    const char *key = settings->tls_key != nullptr ? settings->tls_key : settings->tls_cert;
    if (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return fail_file("tls_key", key, error);
    return true;
}

static SSL_CTX *load_context(const struct settings *settings, struct error *error) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (context == nullptr) {
        locked_fail(error, LOCKED_UNAVAILABLE, "cannot set up TLS: %s", pop_error_reason());
    } else if (!configure_context(context, settings, error)) {
        SSL_CTX_free(context);
        context = nullptr;
    }
    return context;
}

/* A cluster or a Sentinel may announce an IP address that the certificate lacks. A host name from
 * the URL, which is the identity that the user chose to trust, is accepted in its place. */
static int verify_announced_address(int is_valid, X509_STORE_CTX *store) {
    if (is_valid || X509_STORE_CTX_get_error(store) != X509_V_ERR_IP_ADDRESS_MISMATCH)
        return is_valid;
    const SSL *session = X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx());
    const struct settings *settings = SSL_get_app_data(session);
    for (size_t i = 0; i < settings->address_count; i++) {
        if (X509_check_host(X509_STORE_CTX_get0_cert(store), settings->addresses[i].host, 0,
                            X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr) == 1) {
            X509_STORE_CTX_set_error(store, X509_V_OK);
            return 1;
        }
    }
    return 0;
}

static bool is_configured_host(const struct settings *settings, const char *host) {
    for (size_t i = 0; i < settings->address_count; i++)
        if (strcmp(settings->addresses[i].host, host) == 0)
            return true;
    return settings->tls_server_name != nullptr;
}

static bool configure_address(SSL *session, const struct settings *settings, const char *address) {
    if (is_configured_host(settings, address))
        return true;
    SSL_set_verify(session, SSL_VERIFY_PEER, verify_announced_address);
    return SSL_set_app_data(session, (void *)settings) == 1;
}

static bool configure_session(SSL *session, const struct settings *settings, const char *host) {
    BIO *input = BIO_new(BIO_s_mem());
    BIO *output = BIO_new(BIO_s_mem());
    SSL_set_bio(session, input, output);
    SSL_set_connect_state(session);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (input == nullptr || output == nullptr || host[0] == '\0')
        return false;
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) == 1)
        return configure_address(session, settings, host);
    return SSL_set1_host(session, host) == 1 && SSL_set_tlsext_host_name(session, host) == 1;
}

static SSL *new_session(struct tls_context *context, const struct settings *settings,
                        const char *host, struct error *error) {
    pthread_mutex_lock(&context->mutex);
    if (context->loaded == nullptr)
        context->loaded = load_context(settings, error);
    bool loaded = context->loaded != nullptr;
    SSL *session = loaded ? SSL_new(context->loaded) : nullptr;
    pthread_mutex_unlock(&context->mutex);
    if (!loaded)
        return nullptr;
    if (settings->tls_server_name != nullptr)
        host = settings->tls_server_name;
    if (session != nullptr && configure_session(session, settings, host))
        return session;
    SSL_free(session);
    locked_fail(error, LOCKED_UNAVAILABLE, "cannot set up TLS for \"%s\": %s", host,
                pop_error_reason());
    return nullptr;
}

SSL *locked_tls_create_session(struct tls_context *context, const struct settings *settings,
                               const char *host, struct error *error) {
    if (!locked_tls_enter(error))
        return nullptr;
    SSL *session = check_not_stopped(error) ? new_session(context, settings, host, error) : nullptr;
    locked_tls_leave();
    return session;
}

void locked_tls_free(SSL *session) {
    if (session == nullptr || !locked_tls_enter(&(struct error){}))
        return;
    SSL_free(session);
    locked_tls_leave();
}

void locked_tls_reset(struct tls_context *context) {
    if (!locked_tls_enter(&(struct error){}))
        return;
    pthread_mutex_lock(&context->mutex);
    SSL_CTX_free(context->loaded);
    context->loaded = nullptr;
    pthread_mutex_unlock(&context->mutex);
    locked_tls_leave();
}

bool locked_tls_fail(const SSL *session, const char *server, struct error *error) {
    if (!check_not_stopped(error))
        return false;
    const char *reason = pop_error_reason();
    long verify_result = SSL_get_verify_result(session);
    if (verify_result != X509_V_OK)
        return locked_fail(
            error, LOCKED_UNAVAILABLE,
            "the TLS certificate of Redis at %s is not trusted: %s; see the settings "
            "tls_ca and tls_server_name",
            server, X509_verify_cert_error_string(verify_result));
    return locked_fail(
        error, LOCKED_UNAVAILABLE, "TLS with Redis at %s failed: %s%s", server, reason,
        strstr(reason, "alert") != nullptr ? "; see the settings tls_cert and tls_key" : "");
}
