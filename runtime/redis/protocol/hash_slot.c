#include "redis/protocol/hash_slot.h"

#include <pthread.h>
#include <stdio.h>

/* CRC-16/XMODEM, a byte at a time. */
static unsigned compute_crc16(const unsigned char *data, size_t size) {
    unsigned crc = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned top = (crc >> 8) ^ data[i];
        top ^= top >> 4;
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & UINT16_MAX;
    }
    return crc;
}

struct locked_bytes locked_redis_get_hash_tag(struct locked_bytes key) {
    const unsigned char *data = key.data;
    const unsigned char *open = key.size > 0 ? memchr(data, '{', key.size) : nullptr;
    const unsigned char *close =
        open != nullptr ? memchr(open, '}', key.size - (size_t)(open - data)) : nullptr;
    bool tagged = close != nullptr && close > open + 1;
    return tagged ? (struct locked_bytes){open + 1, (size_t)(close - open - 1)} : key;
}

unsigned locked_redis_get_slot(struct locked_bytes key) {
    struct locked_bytes tag = locked_redis_get_hash_tag(key);
    return compute_crc16(tag.data, tag.size) % SLOT_COUNT;
}

/* For each slot, one more than the smallest number that hashes to it. */
static uint32_t slot_tags[SLOT_COUNT];

static void init_slot_tags(void) {
    for (uint32_t number = 0, missing_count = SLOT_COUNT; missing_count > 0; number++) {
        char digits[DECIMAL_SIZE];
        uint32_t *tag = &slot_tags[locked_redis_get_slot(format_unsigned(number, digits))];
        if (*tag == 0) {
            *tag = number + 1;
            missing_count--;
        }
    }
}

size_t locked_redis_move_to_slot(char *key, size_t size, struct locked_bytes name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    unsigned slot = locked_redis_get_slot(name);
    if (locked_redis_get_slot((struct locked_bytes){key, size}) == slot)
        return size;
    pthread_once(&once, init_slot_tags);
    char prefix[sizeof SLOT_PREFIX_START + DECIMAL_SIZE];
    size_t prefix_size =
        (size_t)snprintf(prefix, sizeof prefix, SLOT_PREFIX_START "%u}:", slot_tags[slot] - 1);
    memmove(key + prefix_size, key, size);
    memcpy(key, prefix, prefix_size);
    return prefix_size + size;
}

struct locked_bytes locked_redis_strip_slot_prefix(struct locked_bytes key) {
    size_t start_size = strlen(SLOT_PREFIX_START);
    if (key.size < start_size || memcmp(key.data, SLOT_PREFIX_START, start_size) != 0)
        return key;
    const char *end = memmem(key.data, key.size, "}:", 2);
    if (end == nullptr)
        return key;
    return (struct locked_bytes){end + 2, key.size - (size_t)(end + 2 - (const char *)key.data)};
}
