/* One edge of the wait-for graph, as a wait record in the store. It is attached to a grant, and
 * says that a blocked call keeps that grant until it has acquired another name. */
#ifndef LOCKED_SYNC_ENGINE_WAIT_EDGE_H
#define LOCKED_SYNC_ENGINE_WAIT_EDGE_H

#include "store/store.h"

/* These values are in the store, so they never change. */
enum hold_type : uint8_t {
    HOLD_EXCLUSIVE,
    HOLD_READ,
    HOLD_READER_BLOCK, /* a waiting writer keeps new readers out */
    HOLD_PERMITS,
    HOLD_TYPE_COUNT
};

static inline enum hold_type get_hold_type(enum store_kind kind) {
    return kind == STORE_LIMIT ? HOLD_PERMITS : kind == STORE_READ ? HOLD_READ : HOLD_EXCLUSIVE;
}

/* One call's wait for one name, during which its edges do not change. */
struct wait {
    char id[STORE_PERMIT_ID_SIZE]; /* unique among all clients */
    int64_t priority;              /* selects the victim of a cycle */
    enum hold_type requested_type;
    int64_t max_held_permits; /* HOLD_PERMITS: it is blocked while more are held */
    struct locked_bytes name;
    size_t key_offset;            /* of the user's key in `name` */
    struct locked_bytes function; /* empty for a plain call */
};

static inline struct locked_bytes get_awaited_key(const struct wait *wait) {
    return (struct locked_bytes){(const char *)wait->name.data + wait->key_offset,
                                 wait->name.size - wait->key_offset};
}

struct wait_edge {
    struct wait wait;
    int64_t sequence; /* rises each time that the store has acknowledged all edges of the wait */
    enum hold_type held_type;
    int64_t held_permits;
    struct locked_bytes holding_function;
};

/* The caller frees the result's data, which is NULL if memory ran out. */
struct locked_bytes locked_encode_wait_edge(const struct wait_edge *edge);

/* Changes an encoded edge in place. */
void locked_set_edge_sequence(struct locked_bytes record, int64_t sequence);

/* `edge` then points into `record`. False if that is malformed, or of an unknown version. */
bool locked_decode_wait_edge(struct locked_bytes record, struct wait_edge *edge);

#endif
