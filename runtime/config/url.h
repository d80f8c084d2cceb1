/* Splits a URL into its components. No error message quotes the URL, because a misplaced password
 * could be in any component. */
#ifndef LOCKED_CONFIG_URL_H
#define LOCKED_CONFIG_URL_H

#include <uriparser/Uri.h>

#include "config/settings_types.h"

static constexpr int URL_MAX_SIZE = 16384;
static constexpr int PORT_UNSPECIFIED = -1;

/* Sets `error` to LOCKED_INVALID with a printf-style reason, and returns false. */
#define FAIL_INVALID_URL(error, ...) locked_fail(error, LOCKED_INVALID, "invalid URL: " __VA_ARGS__)

/* Strings are owned and decoded, and NULL if unspecified. */
struct url {
    const struct scheme *scheme;
    char *user;
    char *password;
    struct address address;
    char *path; /* a database or a chroot, without its leading and trailing slashes */
    UriQueryListA *query;
};

/* Call locked_url_free() afterwards, also on failure. */
bool locked_url_parse(const char *text, struct url *url, struct error *error);
void locked_url_free(struct url *url);

/* Parses `host`, `host:port`, `[IPv6]:port` or a socket path. The caller frees `address->host`,
 * also on failure. */
bool locked_url_parse_address(const char *text, enum store_type store_type, struct address *address,
                              struct error *error);

/* Parses a number from `minimum` to `maximum`. Accepts decimal digits only. */
bool locked_parse_number(struct locked_bytes text, int64_t minimum, int64_t maximum,
                         int64_t *number);

/* Rejects `text`, a component that messages may show, if a wrong separator left a password in it.
 */
bool locked_url_check_printable(const char *text, struct error *error);

#endif
