/* The mapping of keys to the slots of Redis Cluster. */
#ifndef LOCKED_REDIS_PROTOCOL_HASH_SLOT_H
#define LOCKED_REDIS_PROTOCOL_HASH_SLOT_H

#include "core/bytes.h"
#include "core/export.h"

#define SLOT_COUNT 16384

/* The part of `key` that selects its server: its {hash tag}, or else all of it. */
struct locked_bytes locked_redis_get_hash_tag(struct locked_bytes key);

/* The cluster slot of `key`, which honours {hash tags}. */
LOCKED_FOR_DATA unsigned locked_redis_get_slot(struct locked_bytes key);

/* Precedes a key that was moved to another slot, as in "redisson_slot:{17}:<key>". It starts like
 * Redisson's own auxiliary keys, so that the ACL pattern for those covers it. */
#define SLOT_PREFIX_START "redisson_slot:{"
#define MAX_SLOT_PREFIX_SIZE (sizeof SLOT_PREFIX_START "999999}:" - 1)

/* If the `size` bytes at `key` hash to another slot than `name`, inserts a prefix whose hash tag is
 * the smallest decimal number in the slot of `name`. Returns the new size. `key` must have room for
 * MAX_SLOT_PREFIX_SIZE more bytes. Thread-safe. */
LOCKED_FOR_DATA size_t locked_redis_move_to_slot(char *key, size_t size, struct locked_bytes name);

/* `key` without such a prefix. Points into `key`. */
struct locked_bytes locked_redis_strip_slot_prefix(struct locked_bytes key);

#endif
