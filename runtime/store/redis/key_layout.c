#include "store/redis/key_layout.h"

#include <assert.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "redis/protocol/hash_slot.h"

void locked_format_permit_id(const struct client_id *client, uint64_t serial,
                             char text[2 * PERMIT_ID_SIZE + 1]) {
    (void)snprintf(text, 2 * PERMIT_ID_SIZE + 1, "%016" PRIx64 "%016" PRIx64,
                   be64toh(client->random), be64toh(serial));
}

/* The 8 bytes that 16 hexadecimal digits encode, in memory order. */
static uint64_t parse_hex_u64(const char *text) {
    char digits[PERMIT_ID_SIZE + 1] = {0};
    memcpy(digits, text, PERMIT_ID_SIZE);
    return htobe64(strtoull(digits, nullptr, 16));
}

bool locked_parse_permit_id(const char *text, unsigned char id[PERMIT_ID_SIZE]) {
    const size_t length = 2 * (size_t)PERMIT_ID_SIZE;
    if (strnlen(text, length + 1) != length || strspn(text, "0123456789abcdefABCDEF") != length)
        return false;
    const uint64_t halves[] = {parse_hex_u64(text), parse_hex_u64(text + PERMIT_ID_SIZE)};
    memcpy(id, halves, sizeof halves);
    return true;
}

static char *append_bytes(char *out, struct locked_bytes bytes) {
    return mempcpy(out, bytes.data, bytes.size);
}

static char *append_number(char *out, uint64_t number) {
    char digits[DECIMAL_SIZE];
    return append_bytes(out, format_unsigned(number, digits));
}

static char *append_hash_tag(char *out, struct locked_bytes name) {
    if (memchr(name.data, '{', name.size) != nullptr)
        return append_bytes(out, name);
    *out++ = '{';
    out = append_bytes(out, name);
    *out++ = '}';
    return out;
}

static char *append_placeholder(char *out, char letter,
                                const struct template_arguments *arguments) {
    switch (letter) {
    case 'N':
        return append_bytes(out, arguments->name);
    case 'T':
        return append_hash_tag(out, arguments->name);
    case 'C':
        return mempcpy(out, arguments->client->text, arguments->client->size);
    case 'O':
        out = mempcpy(out, arguments->client->text, arguments->client->size);
        *out++ = ':';
        return append_number(out, arguments->serial);
    case 'P':
        out = mempcpy(out, &arguments->client->random, sizeof arguments->client->random);
        return mempcpy(out, &arguments->serial, sizeof arguments->serial);
    default:
        assert(letter == 'R');
        return append_number(out, arguments->deduplication_id);
    }
}

struct locked_bytes locked_expand_template(const char *name_template,
                                           const struct template_arguments *arguments,
                                           char *buffer) {
    char *out = buffer;
    while (*name_template != '\0') {
        if (*name_template == '%') {
            out = append_placeholder(out, name_template[1], arguments);
            name_template += 2;
        } else {
            const char *end = strchrnul(name_template, '%');
            out = mempcpy(out, name_template, (size_t)(end - name_template));
            name_template = end;
        }
    }
    size_t size = (size_t)(out - buffer);
    if (arguments->needs_same_slot)
        size = locked_redis_move_to_slot(buffer, size, arguments->name);
    return (struct locked_bytes){buffer, size};
}

struct locked_bytes locked_get_semaphore_name(struct locked_bytes key) {
    key = locked_redis_strip_slot_prefix(key);
    const char *text = key.data;
    size_t suffix_size = strlen(HELD_PERMITS_SUFFIX);
    if (key.size < suffix_size + 2)
        return key;
    size_t size = key.size - suffix_size;
    if (memcmp(text + size, HELD_PERMITS_SUFFIX, suffix_size) != 0 ||
        memchr(text, '{', size) == nullptr)
        return key;
    bool has_added_braces =
        text[0] == '{' && text[size - 1] == '}' && memchr(text + 1, '{', size - 1) == nullptr;
    return has_added_braces ? (struct locked_bytes){text + 1, size - 2}
                            : (struct locked_bytes){text, size};
}
