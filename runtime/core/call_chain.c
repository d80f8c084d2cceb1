#include "core/call_chain.h"

#include <signal.h>
#include <stdlib.h>

#include "core/stack.h"
#include "core/stack_bounds.h"

#define CHAIN_CACHE_BITS 6
#define MAX_CHAIN_LENGTH 24

/* Beyond this depth, a walk for a stack id ends at ANCHOR_LENGTH frames of the previous walk. */
#define MIN_ANCHOR_DEPTH 64
#define ANCHOR_LENGTH 8

/* The return addresses between locked_stack_has_caller() and one of its callers. Each determines
 * the size of the next stack frame, so a chain whose slots all match is the same chain. */
struct chain {
    uintptr_t distance;    /* from the origin to the address that was looked for */
    uintptr_t instruction; /* that was looked for; 0 if unused */
    size_t length;
    uint32_t slot_offsets[MAX_CHAIN_LENGTH];
    uintptr_t return_addresses[MAX_CHAIN_LENGTH];
};

struct chain_cache {
    struct chain chains[1 << CHAIN_CACHE_BITS];
    struct chain latest_native; /* of the latest walk that identified the thread's own stack */
};

struct search {
    uintptr_t origin, address, return_address;
    struct chain chain;
    bool is_cacheable;
    bool is_found;
};

/* A chain is cached only where each return address is the top word of its frame, as on x86-64. */
static void extend_chain(struct search *search, const struct stack_frame *frame) {
    struct chain *chain = &search->chain;
    uintptr_t slot = frame->high - sizeof(uintptr_t);
    search->is_cacheable = search->is_cacheable && chain->length < MAX_CHAIN_LENGTH &&
                           slot - search->origin <= UINT32_MAX &&
                           load_stack_word(slot) == frame->return_address;
    if (!search->is_cacheable)
        return;
    chain->slot_offsets[chain->length] = (uint32_t)(slot - search->origin);
    chain->return_addresses[chain->length++] = frame->return_address;
}

static bool search_frame(const struct stack_frame *frame, void *context) {
    struct search *search = context;
    if (frame->high <= search->origin)
        return true;
    extend_chain(search, frame);
    if (search->address >= frame->high)
        return true;
    search->is_found = search->address >= frame->low &&
                       frame->return_address == search->return_address &&
                       locked_is_same_function(frame->instruction, search->chain.instruction);
    return false;
}

/* The address of the first slot that holds another return address, or 0. */
static uintptr_t find_changed_slot(const struct chain *chain, uintptr_t origin) {
    for (size_t i = 0; i < chain->length; i++)
        if (load_stack_word(origin + chain->slot_offsets[i]) != chain->return_addresses[i])
            return origin + chain->slot_offsets[i];
    return 0;
}

static bool matches_chain(const struct chain *chain, uintptr_t origin, uintptr_t address,
                          uintptr_t instruction, uintptr_t return_address) {
    return chain->instruction == instruction && chain->distance == address - origin &&
           chain->return_addresses[chain->length - 1] == return_address &&
           find_changed_slot(chain, origin) == 0;
}

/* Two slots for each hash, so that two chains of equal size do not evict each other. */
static struct chain *get_chain_pair(struct chain_cache *cache, uintptr_t distance,
                                    uintptr_t code_hash) {
    uint64_t hash = (distance * 31 + code_hash) * UINT64_C(0x9e3779b97f4a7c15);
    return &cache->chains[hash >> (64 - CHAIN_CACHE_BITS) & ~UINT64_C(1)];
}

static void insert_chain(struct chain *pair, const struct chain *chain) {
    pair[1] = pair[0];
    pair[0] = *chain;
}

static bool allocate_cache(struct chain_cache **cache) {
    return *cache != nullptr || (*cache = calloc(1, sizeof **cache)) != nullptr;
}

[[gnu::noinline]] bool locked_stack_has_caller(struct chain_cache **cache, uintptr_t address,
                                               uintptr_t instruction, uintptr_t return_address) {
    uintptr_t origin = (uintptr_t)__builtin_frame_address(0);
    if (address < origin || !allocate_cache(cache))
        return false;
    struct chain *pair = get_chain_pair(*cache, address - origin, return_address + instruction);
    if (matches_chain(&pair[0], origin, address, instruction, return_address) ||
        matches_chain(&pair[1], origin, address, instruction, return_address))
        return true;
    struct search search = {origin,
                            address,
                            return_address,
                            {.distance = address - origin, .instruction = instruction},
                            .is_cacheable = true};
    locked_stack_walk(search_frame, &search);
    if (search.is_found && search.is_cacheable)
        insert_chain(pair, &search.chain);
    return search.is_found;
}

struct id_search {
    struct search search; /* `address` is the end of the outermost frame */
    bool is_in_bounds;    /* of the thread's stack, as the frames so far are */
    size_t depth;
    const struct chain *latest_native; /* or nullptr */
    bool has_anchor, has_ended_early;
};

static bool is_on_signal_stack(uintptr_t address) {
    stack_t stack;
    return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) &&
           address - (uintptr_t)stack.ss_sp < stack.ss_size;
}

/* Whether `frame` and its callers are the last ANCHOR_LENGTH frames of `chain`. */
static bool is_anchor(const struct chain *chain, const struct stack_frame *frame) {
    size_t index = MAX_CHAIN_LENGTH - ANCHOR_LENGTH;
    if (chain == nullptr || chain->length < MAX_CHAIN_LENGTH ||
        chain->distance + chain->slot_offsets[index] != frame->high - sizeof(uintptr_t))
        return false;
    uintptr_t origin = chain->distance;
    while (index < chain->length &&
           load_stack_word(origin + chain->slot_offsets[index]) == chain->return_addresses[index])
        index++;
    return index == chain->length;
}

/* A signal handler belongs to the stack that it interrupted. The unwind table of a coroutine's
 * entry function can lead to the thread's stack too, which does not count. */
static bool search_stack_end(const struct stack_frame *frame, void *context) {
    struct id_search *id_search = context;
    struct search *search = &id_search->search;
    if (locked_stack_contains(frame->high) != id_search->is_in_bounds) {
        if (!is_on_signal_stack(frame->low))
            return false;
        id_search->is_in_bounds = !id_search->is_in_bounds;
        search->is_cacheable = false;
    }
    if (frame->high > search->origin)
        extend_chain(search, frame);
    search->address = frame->high;
    id_search->has_anchor = id_search->has_anchor || is_anchor(id_search->latest_native, frame);
    id_search->has_ended_early = ++id_search->depth >= MIN_ANCHOR_DEPTH && id_search->has_anchor;
    return !id_search->has_ended_early;
}

/* A coroutine's stack can be an array on the thread's. makecontext() gives its entry function a
 * return address that no call has: the first instruction of a function. */
static bool is_coroutine_stack(bool is_in_bounds, const struct stack_end *end) {
    return (locked_stack_has_bounds() && !is_in_bounds) ||
           locked_is_function_start(end->instruction);
}

[[gnu::noinline]] static uintptr_t find_stack_id(struct chain_cache *cache, uintptr_t origin,
                                                 uintptr_t key) {
    if (!locked_stack_contains(origin))
        locked_stack_update_bounds();
    struct id_search id_search = {.search = {.origin = origin,
                                             .address = origin,
                                             .chain = {.distance = origin, .instruction = key},
                                             .is_cacheable = true},
                                  .is_in_bounds = locked_stack_contains(origin),
                                  .latest_native =
                                      cache != nullptr ? &cache->latest_native : nullptr};
    struct stack_end end = locked_stack_walk_checked(search_stack_end, &id_search);
    if (!id_search.has_ended_early && is_coroutine_stack(id_search.is_in_bounds, &end))
        return id_search.search.address;
    /* Only the thread's own stack is certain to stay mapped. */
    if (cache != nullptr && locked_stack_contains(origin)) {
        cache->latest_native = id_search.search.chain;
        insert_chain(get_chain_pair(cache, origin, key), &cache->latest_native);
    }
    return NATIVE_STACK_ID;
}

/* A chain on the thread's own stack is cached with its innermost return addresses, under its
 * absolute origin. One that differs from the cached chain has a key derived from the difference, so
 * the callers of one wrapper do not evict each other. */
[[gnu::noinline]] uintptr_t locked_stack_get_id(struct chain_cache **cache, uintptr_t call_site) {
    uintptr_t origin = (uintptr_t)__builtin_frame_address(0);
    if (!allocate_cache(cache))
        return find_stack_id(nullptr, origin, call_site);
    for (uintptr_t key = call_site;;) {
        struct chain *pair = get_chain_pair(*cache, origin, key);
        const struct chain *chain = &pair[pair[0].distance != origin || pair[0].instruction != key];
        if (chain->distance != origin || chain->instruction != key)
            return find_stack_id(*cache, origin, key);
        uintptr_t slot = find_changed_slot(chain, origin);
        if (slot == 0)
            return NATIVE_STACK_ID;
        key = key * 31 + load_stack_word(slot);
    }
}
