/* The names of keys, channels and hash fields in Redis. Redisson uses the same names, except for
 * the last group. Other processes and later releases depend on them.
 *
 * Each is a template for locked_expand_template():
 *   %N  the name, including the prefix
 *   %T  the name as a cluster hash tag: in braces, unless it contains a `{`
 *   %C  the client id
 *   %O  the owner id: the client id, a colon and a serial number
 *   %P  the owner id in binary, as the 16 bytes of a permit id
 *   %R  the deduplication id */
#ifndef LOCKED_STORE_REDIS_KEY_LAYOUT_H
#define LOCKED_STORE_REDIS_KEY_LAYOUT_H

#include <locked/base.h>

#include "store/client_id.h"

#define LOCK_CHANNEL_TEMPLATE "redisson_lock__channel:%T"
#define TOKEN_COUNTER_TEMPLATE "redisson_lock_token:%T"

#define FAIR_QUEUE_TEMPLATE "redisson_lock_queue:%T"
#define FAIR_DEADLINES_TEMPLATE "redisson_lock_timeout:%T"
#define FAIR_LIVENESS_TEMPLATE "redisson_lock_alive:%T"
#define FAIR_CHANNEL_TEMPLATE LOCK_CHANNEL_TEMPLATE ":%O"

#define READ_WRITE_CHANNEL_TEMPLATE "redisson_rwlock:%T"
#define READER_LEASE_TEMPLATE "%T:%O:rwlock_timeout:1"
#define WRITER_FIELD_TEMPLATE "%O:write"
#define KEPT_SUFFIX ":kept" /* of the field of a sole holder, after a release with keep_ms */

#define SEMAPHORE_CHANNEL_TEMPLATE "redisson_sc:%T"
#define HELD_PERMITS_SUFFIX ":timeout"
#define HELD_PERMITS_TEMPLATE "%T" HELD_PERMITS_SUFFIX
#define LATCH_CHANNEL_TEMPLATE "redisson_countdownlatch__channel__{%N}"
#define RATE_AVAILABLE_TEMPLATE "%T:value"
#define RATE_GRANTS_TEMPLATE "%T:permits"

#define READER_DEADLINES_TEMPLATE "%T:readers"
#define RESTORING_LEASE_TEMPLATE "%T:%O:restoring:rwlock_timeout:1"
#define WAITING_WRITER_TEMPLATE "%T:waiting_writer"
#define DEDUPLICATION_RECORD_TEMPLATE "%T:receipt:%C:%R"
#define KIND_MARKER_TEMPLATE "%T:kind"
#define LATCH_MARKER_TEMPLATE "%T:awaited:%C"
#define CLIENT_QUEUE_TEMPLATE "%T:waiting_clients"
#define COUNTED_QUEUE_TEMPLATE "%T:demands"
#define CAPACITY_TEMPLATE "%T:capacity"
#define OPEN_TURN_TEMPLATE "%T:open_turn"
#define HOLDER_RECORDS_TEMPLATE "%T:holder_records"
#define WAIT_RECORDS_TEMPLATE "%T:wait_records"
#define WAIT_FIELD_TEMPLATE "%C:%R"
#define FAIR_CLIENT_CHANNEL_TEMPLATE LOCK_CHANNEL_TEMPLATE ":%C"
/* It matches the channel pattern of an ACL that allows Redisson's channels. */
#define QUEUE_CHANNEL_TEMPLATE "redisson_client_queue:%T"
#define QUEUED_CLIENT_CHANNEL_TEMPLATE QUEUE_CHANNEL_TEMPLATE ":%C"

#define PERMIT_ID_SIZE 16

/* Writes the %P of `client` and `serial` in hexadecimal, with a NUL. */
void locked_format_permit_id(const struct client_id *client, uint64_t serial,
                             char text[2 * PERMIT_ID_SIZE + 1]);

/* Decodes a permit id of 32 hexadecimal digits. False for any other text. */
bool locked_parse_permit_id(const char *text, unsigned char id[PERMIT_ID_SIZE]);

/* The values of the placeholders. Only those that a template uses need to be set. */
struct template_arguments {
    struct locked_bytes name;
    const struct client_id *client;
    uint64_t serial;
    uint64_t deduplication_id;
    /* For a key in a cluster: it gets a slot prefix (hash_slot.h) if a stray brace in the name
     * would put it in another slot than the name. Neither Redisson nor an earlier release can use
     * such a key there. */
    bool needs_same_slot;
};

/* No expansion is longer than the name plus this many bytes. */
#define MAX_TEMPLATE_OVERHEAD (CLIENT_ID_SIZE + 80)

/* Writes the expansion to `buffer`, without a NUL, and returns it. */
struct locked_bytes locked_expand_template(const char *name_template,
                                           const struct template_arguments *arguments,
                                           char *buffer);

/* The name for which HELD_PERMITS_TEMPLATE expands to `key`, or else `key`. Points into `key`. */
struct locked_bytes locked_get_semaphore_name(struct locked_bytes key);

#endif
