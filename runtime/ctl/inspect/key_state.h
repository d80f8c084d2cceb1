/* The state of one key, in any store. */
#ifndef LOCKED_CTL_INSPECT_KEY_STATE_H
#define LOCKED_CTL_INSPECT_KEY_STATE_H

#include <locked/holder.h>

enum key_kind {
    KEY_LOCK,
    KEY_PERMITS, /* a concurrency limit, or a semaphore whose permits expire */
    KEY_RATE,
    KEY_COUNTER, /* a semaphore or latch with no expirable permit acquired */
    KEY_FREE,
    KEY_OTHER
};

/* The `ttl_ms` of a hold that lasts as long as its holder's session. */
static constexpr int64_t TTL_OF_SESSION = INT64_MIN;

struct holder {
    struct locked_bytes id; /* owned, and followed by a NUL */
    int64_t ttl_ms;
    bool is_retained; /* the holder has released, and `at_least` keeps the key locked */
    /* What the holder has published, and its host and pid if either that or its id tells them. */
    struct locked_holder description;
};

struct key_state {
    struct locked_bytes name; /* the key, including the prefix; owned */
    struct locked_bytes key;  /* `name` without the prefix */
    enum key_kind kind;
    char mode[16];  /* a lock's mode; for other kinds, the name of the kind */
    int64_t ttl_ms; /* negative: no expiry */
    int64_t waiter_count;
    int64_t used, limit, per_ms;
    struct holder *holders; /* owned */
    size_t holder_count;
    size_t agreeing_server_count; /* with topology=quorum, the servers that report this state;
                                     otherwise 0 */
};

/* Sorted by name, without duplicates. Initialize it with `{}`. */
struct key_state_list {
    struct key_state *items;
    size_t count;
};

/* Appends a state with only `name`, which it copies, and `key` set. */
struct key_state *append_key_state(struct key_state_list *states, struct locked_bytes name,
                                   size_t prefix_size);
void free_key_state(struct key_state *state);
void free_key_states(struct key_state_list *states);

/* Removes the states from index `first` on that are not a lock or limit in use. */
void remove_unused_keys(struct key_state_list *states, size_t first);

/* Call it once `state->kind` is set. Other kinds than KEY_LOCK ignore `lock_mode`. */
void set_mode(struct key_state *state, const char *lock_mode);

/* Appends a holder with a copy of `id` and no description. */
struct holder *append_holder(struct key_state *state, struct locked_bytes id);

/* A holder without a description counts as 0 ms old. */
bool is_holder_older(const struct key_state *state, size_t index, int64_t min_age_ms);

const char *get_kind_name(const struct key_state *state);

/* Both return what strcmp() would. The second compares the kind and the holder ids. */
int compare_key_names(const struct key_state *a, const struct key_state *b);
int compare_key_holders(const struct key_state *a, const struct key_state *b);

#endif
