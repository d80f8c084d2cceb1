/* The identity of a store's client, with which its owner ids start. */
#ifndef LOCKED_STORE_CLIENT_ID_H
#define LOCKED_STORE_CLIENT_ID_H

#include <locked/holder.h>

#include "core/error.h"

#define CLIENT_ID_SIZE 96

struct client_id {
    char text[CLIENT_ID_SIZE]; /* "<host>/<pid>/<random, in hexadecimal>" */
    size_t size;
    uint64_t random;
};

/* Fails if the system provides no random bytes or host name. */
LOCKED_FOR_DATA bool locked_generate_client_id(struct client_id *client_id, struct error *error);

/* Sets the holder's `host` and `pid` if `id` starts with a client id. Accepts any bytes. */
LOCKED_FOR_DATA void locked_decode_client_id(struct locked_bytes id, struct locked_holder *holder);

#endif
