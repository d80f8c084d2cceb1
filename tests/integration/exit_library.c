/* A shared library of the process in openssl_exit.c. With INITIALIZES_OPENSSL it does that before
 * main(). Without, it does not depend on OpenSSL, so its destructor can follow OpenSSL's. */
#ifdef INITIALIZES_OPENSSL
#include <openssl/ssl.h>

[[gnu::constructor]] static void initialize_openssl(void) {
    OPENSSL_init_ssl(0, nullptr);
}
#else
[[gnu::visibility("default")]] void (*destructor_callback)(void);

[[gnu::destructor]] static void run_callback(void) {
    destructor_callback();
}
#endif
