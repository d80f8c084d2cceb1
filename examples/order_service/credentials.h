/* Short-lived Redis passwords, from a file that a secrets agent replaces before each expires. */
#ifndef CREDENTIALS_H
#define CREDENTIALS_H

/* Call it before the first lock. It does nothing unless REDIS_TOKEN_FILE is set. */
void configure_credentials();

#endif
