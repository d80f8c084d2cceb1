/* Keeps OpenSSL usable until the process ends, so that TLS connections renew and release holds
 * during the program's exit handlers and destructors. */
#ifndef LOCKED_SYNC_API_OPENSSL_EXIT_H
#define LOCKED_SYNC_API_OPENSSL_EXIT_H

/* Call for each TLS URL, under the clients' lifecycle mutex. It is too late once the program has
 * initialized OpenSSL. */
void locked_openssl_prevent_exit_handler(void);

/* Call for each TLS session that opens, under that mutex. exit() runs `open_connections` before
 * OpenSSL's handler, if there may be one. If the program itself calls OPENSSL_cleanup(), that runs
 * `flush_requests`, and TLS connections fail afterwards. */
void locked_openssl_exit_register(void (*open_connections)(void), void (*flush_requests)(void));

#endif
