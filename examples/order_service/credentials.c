#include "credentials.h"

#include <jansson.h>
#include <locked/locked.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* The file holds {"password": "...", "expires_at": SECONDS_SINCE_THE_EPOCH}. */
static bool read_token_file(struct locked_credentials *credentials, void *path) {
    json_t *token = json_load_file(path, 0, nullptr);
    const char *password;
    json_int_t expires_at;
    time_t now = time(nullptr);
    bool valid =
        json_unpack(token, "{s:s, s:I}", "password", &password, "expires_at", &expires_at) == 0 &&
        expires_at > now && expires_at - now < INT64_MAX / 1000 &&
        snprintf(credentials->password, LOCKED_PASSWORD_SIZE, "%s", password) <
            LOCKED_PASSWORD_SIZE;
    if (valid)
        credentials->expires_in_ms = (expires_at - now) * 1000;
    json_decref(token);
    return valid;
}

void configure_credentials() {
    char *path = getenv("REDIS_TOKEN_FILE");
    if (path)
        locked_set_credentials_provider(read_token_file, path);
}
