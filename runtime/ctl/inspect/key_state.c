#include "ctl/inspect/key_state.h"

#include <stdlib.h>

#include "core/bytes.h"
#include "core/clock.h"
#include "ctl/output.h"

static const char *const kind_names[] = {[KEY_LOCK] = "lock", [KEY_PERMITS] = "permits",
                                         [KEY_RATE] = "rate", [KEY_COUNTER] = "count",
                                         [KEY_FREE] = "free", [KEY_OTHER] = "other"};

struct key_state *append_key_state(struct key_state_list *states, struct locked_bytes name,
                                   size_t prefix_size) {
    char *copy = copy_bytes(name);
    states->items = reserve_item(states->items, states->count, sizeof *states->items);
    states->items[states->count] = (struct key_state){
        .name = {copy, name.size}, .key = {copy + prefix_size, name.size - prefix_size}};
    return &states->items[states->count++];
}

void free_key_state(struct key_state *state) {
    for (size_t i = 0; i < state->holder_count; i++)
        free((void *)state->holders[i].id.data);
    free(state->holders);
    free((void *)state->name.data);
    *state = (struct key_state){};
}

void free_key_states(struct key_state_list *states) {
    for (size_t i = 0; i < states->count; i++)
        free_key_state(&states->items[i]);
    free(states->items);
    *states = (struct key_state_list){};
}

void remove_unused_keys(struct key_state_list *states, size_t first) {
    size_t retained_count = first;
    for (size_t i = first; i < states->count; i++) {
        if (states->items[i].kind > KEY_RATE)
            free_key_state(&states->items[i]);
        else
            states->items[retained_count++] = states->items[i];
    }
    states->count = retained_count;
}

void set_mode(struct key_state *state, const char *lock_mode) {
    snprintf(state->mode, sizeof state->mode, "%s",
             state->kind == KEY_LOCK ? lock_mode : get_kind_name(state));
}

struct holder *append_holder(struct key_state *state, struct locked_bytes id) {
    state->holders = reserve_item(state->holders, state->holder_count, sizeof *state->holders);
    state->holders[state->holder_count] =
        (struct holder){.id = {copy_bytes(id), id.size}, .description.age_ms = -1};
    return &state->holders[state->holder_count++];
}

bool is_holder_older(const struct key_state *state, size_t index, int64_t min_age_ms) {
    return max_i64(state->holders[index].description.age_ms, 0) >= min_age_ms;
}

const char *get_kind_name(const struct key_state *state) {
    return kind_names[state->kind];
}

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int compare_bytes(struct locked_bytes a, struct locked_bytes b) {
    int comparison = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return comparison != 0 ? comparison : compare_sizes(a.size, b.size);
}

int compare_key_names(const struct key_state *a, const struct key_state *b) {
    return compare_bytes(a->name, b->name);
}

int compare_key_holders(const struct key_state *a, const struct key_state *b) {
    int comparison = a->kind != b->kind ? compare_sizes(a->kind, b->kind)
                                        : compare_sizes(a->holder_count, b->holder_count);
    for (size_t i = 0; comparison == 0 && i < a->holder_count; i++)
        comparison = compare_bytes(a->holders[i].id, b->holders[i].id);
    return comparison;
}
