#include "config/url.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/un.h>

#include "config/foreign_url.h"
#include "core/bytes.h"

#define DIGITS "0123456789"
#define HOST_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"

static constexpr size_t SOCKET_PATH_SIZE = sizeof((struct sockaddr_un){}.sun_path);

static bool fail_invalid_address(enum store_type store_type, struct error *error) {
    return FAIL_INVALID_URL(
        error,
        "write each address as host, host:port or [IPv6]:port, with a port from "
        "1 to 65535; name further servers with addr=, one each, as in %s",
        store_type == STORE_ZOOKEEPER ? ZOOKEEPER_URL : "redis" CLUSTER_URL_TAIL);
}

bool locked_parse_number(struct locked_bytes text, int64_t minimum, int64_t maximum,
                         int64_t *number) {
    char digits[19]; /* 18 digits cannot overflow an int64_t */
    if (text.size == 0 || text.size >= sizeof digits)
        return false;
    memcpy(digits, text.data, text.size);
    digits[text.size] = '\0';
    *number = strtoll(digits, nullptr, 10);
    return strspn(digits, DIGITS) == text.size && *number >= minimum && *number <= maximum;
}

static const char *find_authority(const char *text) {
    return strstr(text, "://") + strlen("://");
}

/* Rejects characters whose meaning in the URL `text` is ambiguous. */
static bool check_characters(const char *text, struct error *error) {
    for (const char *cursor = text; *cursor != '\0'; cursor++) {
        if ((unsigned char)*cursor < ' ' || *cursor == '\x7f')
            return FAIL_INVALID_URL(error, "it has a line break or control character inside");
        if (*cursor == '%' && strspn(cursor + 1, DIGITS "abcdefABCDEF") < 2)
            return FAIL_INVALID_URL(error, "write %% as %%25");
    }
    if (strstr(text, "%00") != nullptr)
        return FAIL_INVALID_URL(error, "%%00 cannot be part of it");
    if (strchr(text, '#') != nullptr)
        return FAIL_INVALID_URL(error, "write # as %%23");
    return true;
}

/* Checks the delimiters of the authority and path of the URL `text`. */
static bool check_location(const char *text, const struct scheme *scheme, struct error *error) {
    const char *authority = find_authority(text);
    if (scheme->location == LOCATION_NONE) {
        const char *query = authority + strspn(authority, "/");
        return *query == '\0' || *query == '?' ||
               FAIL_INVALID_URL(error,
                                "%s takes no host, credentials or path; to separate two sets of "
                                "keys, use prefix=",
                                scheme->prefix);
    }
    bool is_unix = scheme->location == LOCATION_SOCKET;
    const char *rest = authority + strcspn(authority, "/?");
    if (strchr(rest, '@') != nullptr && (!is_unix || rest != authority))
        return FAIL_INVALID_URL(
            error, "in a password write / as %%2F and ? as %%3F, and in a setting write "
                   "@ as %%40");
    if (is_unix && (*rest != '/' || (rest != authority && rest[-1] != '@')))
        return FAIL_INVALID_URL(error,
                                "a socket needs its absolute path, as in unix:///run/redis.sock");
    return true;
}

static char *percent_encode(char *out, const char *start, const char *end,
                            const char *extra_characters) {
    for (; start < end; start++) {
        unsigned char byte = (unsigned char)*start;
        if (byte >= 0x80 || strchr(" \"<>\\^`{|}", byte) != nullptr ||
            strchr(extra_characters, byte) != nullptr)
            out += snprintf(out, sizeof "%00", "%%%02X", byte);
        else
            *out++ = *start;
    }
    *out = '\0';
    return out;
}

/* Percent-encodes the unambiguous characters that RFC 3986 forbids, as in `prefix=app:{x}`. */
static char *encode_url(const char *text) {
    char *encoded = malloc(3 * strlen(text) + 1);
    if (encoded == nullptr)
        return nullptr;
    const char *authority = find_authority(text);
    const char *rest = authority + strcspn(authority, "/?");
    const char *last_at = memrchr(authority, '@', (size_t)(rest - authority));
    const char *host = last_at != nullptr ? last_at : authority;
    char *out = percent_encode(encoded, text, host, "@[]");
    out = percent_encode(out, host, rest, "");
    percent_encode(out, rest, rest + strlen(rest), "[]");
    return encoded;
}

static bool percent_decode(const char *start, const char *end, char **text, struct error *error) {
    *text = strndup(start, (size_t)(end - start));
    if (*text == nullptr)
        return locked_fail_no_memory(error);
    uriUnescapeInPlaceA(*text);
    return true;
}

static bool parse_uri(const char *encoded, enum store_type store_type, UriUriA *uri,
                      struct error *error) {
    int error_number = uriParseSingleUriA(uri, encoded, nullptr);
    if (error_number == URI_ERROR_MALLOC)
        return locked_fail_no_memory(error);
    return error_number == URI_SUCCESS || fail_invalid_address(store_type, error);
}

static bool parse_host(const UriUriA *uri, enum store_type store_type, struct address *address,
                       struct error *error) {
    if (uri->hostText.first == uri->hostText.afterLast)
        return FAIL_INVALID_URL(error, "it names no host");
    if (!percent_decode(uri->hostText.first, uri->hostText.afterLast, &address->host, error))
        return false;
    if (uri->hostData.ip6 == nullptr &&
        address->host[strspn(address->host, HOST_CHARACTERS)] != '\0')
        return fail_invalid_address(store_type, error);
    int64_t port = PORT_UNSPECIFIED;
    struct locked_bytes digits = {uri->portText.first,
                                  (size_t)(uri->portText.afterLast - uri->portText.first)};
    if (digits.data != nullptr && !locked_parse_number(digits, 1, UINT16_MAX, &port))
        return fail_invalid_address(store_type, error);
    address->port = (int)port;
    return true;
}

bool locked_url_check_printable(const char *text, struct error *error) {
    return strcasestr(text, "password=") == nullptr ||
           FAIL_INVALID_URL(error,
                            "password= is inside a path or another setting; start the settings "
                            "with ? and join them with &");
}

static bool check_socket(const struct address *address, struct error *error) {
    if (!locked_url_check_printable(address->host, error))
        return false;
    if (strlen(address->host) >= SOCKET_PATH_SIZE)
        return FAIL_INVALID_URL(error, "a socket's path has at most %zu bytes",
                                SOCKET_PATH_SIZE - 1);
    return strcmp(address->host, "/") != 0 || FAIL_INVALID_URL(error, "it names no socket");
}

static bool parse_credentials(UriTextRangeA text, struct url *url, struct error *error) {
    if (text.first == text.afterLast)
        return true;
    const char *colon = memchr(text.first, ':', (size_t)(text.afterLast - text.first));
    if (colon == nullptr)
        return percent_decode(text.first, text.afterLast, &url->user, error);
    return (colon == text.first || percent_decode(text.first, colon, &url->user, error)) &&
           percent_decode(colon + 1, text.afterLast, &url->password, error);
}

/* The path is a socket path for LOCATION_SOCKET, and a database or chroot for LOCATION_HOST. */
static bool parse_location(const char *encoded, const UriUriA *uri, struct url *url,
                           struct error *error) {
    if (url->scheme->location == LOCATION_NONE)
        return true;
    const char *authority = find_authority(encoded);
    const char *path = authority + strcspn(authority, "/?");
    const char *end = path + strcspn(path, "?");
    while (end > path + 1 && end[-1] == '/')
        end--;
    if (url->scheme->location == LOCATION_SOCKET)
        return percent_decode(path, end, &url->address.host, error) &&
               check_socket(&url->address, error);
    return parse_host(uri, url->scheme->store_type, &url->address, error) &&
           (end <= path + 1 || percent_decode(path + 1, end, &url->path, error));
}

static bool parse_query(UriTextRangeA text, struct url *url, struct error *error) {
    return text.first == nullptr ||
           uriDissectQueryMallocExA(&url->query, nullptr, text.first, text.afterLast, URI_FALSE,
                                    URI_BR_DONT_TOUCH) == URI_SUCCESS ||
           locked_fail_no_memory(error);
}

static bool parse_encoded(const char *encoded, struct url *url, struct error *error) {
    UriUriA uri;
    if (!parse_uri(encoded, url->scheme->store_type, &uri, error))
        return false;
    bool parsed = parse_credentials(uri.userInfo, url, error) &&
                  parse_location(encoded, &uri, url, error) && parse_query(uri.query, url, error);
    uriFreeUriMembersA(&uri);
    return parsed;
}

static bool fail_unknown_scheme(const char *text, struct error *error) {
    const char *equivalent = locked_get_equivalent_url(text);
    return FAIL_INVALID_URL(error, "it must start with %s%s%s", locked_list_schemes().text,
                            equivalent != nullptr ? "; write this one as " : "",
                            equivalent != nullptr ? equivalent : "");
}

static bool parse_trimmed(const char *text, struct url *url, struct error *error) {
    url->scheme = locked_find_scheme(text);
    if (url->scheme == nullptr)
        return fail_unknown_scheme(text, error);
    if (!check_characters(text, error) || !check_location(text, url->scheme, error))
        return false;
    char *encoded = encode_url(text);
    bool parsed =
        encoded != nullptr ? parse_encoded(encoded, url, error) : locked_fail_no_memory(error);
    free(encoded);
    return parsed;
}

bool locked_url_parse(const char *text, struct url *url, struct error *error) {
    *url = (struct url){};
    if (text == nullptr)
        return FAIL_INVALID_URL(error, "it is NULL");
    if (strnlen(text, URL_MAX_SIZE + 1) > URL_MAX_SIZE)
        return FAIL_INVALID_URL(error, "it has more than %d bytes", URL_MAX_SIZE);
    text += strspn(text, URL_WHITESPACE);
    size_t size = strlen(text);
    while (size > 0 && strchr(URL_WHITESPACE, text[size - 1]) != nullptr)
        size--;
    char *trimmed = strndup(text, size);
    bool parsed =
        trimmed != nullptr ? parse_trimmed(trimmed, url, error) : locked_fail_no_memory(error);
    free(trimmed);
    return parsed;
}

void locked_url_free(struct url *url) {
    free(url->user);
    free(url->password);
    free(url->address.host);
    free(url->path);
    uriFreeQueryListA(url->query);
}

bool locked_url_parse_address(const char *text, enum store_type store_type, struct address *address,
                              struct error *error) {
    *address = (struct address){};
    if (text[0] == '/') {
        address->host = strdup(text);
        return address->host != nullptr ? check_socket(address, error)
                                        : locked_fail_no_memory(error);
    }
    char reference[320];
    if (strpbrk(text, "/?#@%") != nullptr ||
        snprintf(reference, sizeof reference, "//%s", text) >= (int)sizeof reference)
        return fail_invalid_address(store_type, error);
    UriUriA uri;
    if (!parse_uri(reference, store_type, &uri, error))
        return false;
    bool parsed = parse_host(&uri, store_type, address, error);
    uriFreeUriMembersA(&uri);
    return parsed;
}
