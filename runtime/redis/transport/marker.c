/* Unlike SHA1(), SHA1_*() has no global state, so it works after fork() and OPENSSL_cleanup(). */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "redis/transport/marker.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdarg.h>
#include <stdio.h>

#define SCRIPT_START "return 1 -- locked: "

struct marker locked_marker_format(const char *format, ...) {
    struct marker marker = {SCRIPT_START};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(marker.script + strlen(SCRIPT_START),
                    sizeof marker.script - strlen(SCRIPT_START), format, arguments);
    va_end(arguments);
    return marker;
}

void locked_marker_encode_set(struct stream *stream, const struct marker *marker) {
    ENCODE_COMMAND(&stream->out, "EVAL", marker->script, "0");
}

void locked_marker_encode_test(struct stream *stream, const struct marker *marker) {
    unsigned char digest[SHA_DIGEST_LENGTH] = {};
    char hexadecimal[2 * SHA_DIGEST_LENGTH + 1] = "";
    SHA_CTX hash;
    SHA1_Init(&hash);
    SHA1_Update(&hash, marker->script, strlen(marker->script));
    SHA1_Final(digest, &hash);
    OPENSSL_buf2hexstr_ex(hexadecimal, sizeof hexadecimal, nullptr, digest, sizeof digest, '\0');
    ENCODE_COMMAND(&stream->out, "EVALSHA", hexadecimal, "0");
}

struct marker locked_marker_format_uptime(const struct settings *settings) {
    return locked_marker_format("uptime >= %" PRId64 " ms", settings->restart_grace_ms);
}
