#include "data/cache/lookup.h"

#include <assert.h>
#include <locked/lock.h>
#include <utlist.h>

#include "data/cache/poll.h"
#include "data/cache/result.h"
#include "telemetry/log.h"
#include "telemetry/metrics.h"

/* Frequent evictions, or a very short ttl, would otherwise let callers compute only one by one. */
constexpr int MAX_AWAITED_COMPUTATIONS = 2;

/* The entries in ENTRY_COMPUTING on this thread, innermost first. */
static thread_local struct cache_entry *running_computations;

/* The computations of other callers that one call has waited for. */
struct wait_state {
    struct poll_state poll;
    uint64_t token; /* of the latest one */
    int computation_count;
    bool is_counted; /* in GAUGE_WAITING */
};

static bool is_own_computation(uint64_t token) {
    const struct cache_entry *entry;
    LL_SEARCH_SCALAR2(running_computations, entry, ticket.id, token, outer);
    return entry != nullptr;
}

static bool may_wait(const struct wait_state *wait, nanos now) {
    return now < wait->poll.deadline && wait->computation_count <= MAX_AWAITED_COMPUTATIONS &&
           !is_own_computation(wait->token);
}

/* The awaited computation may itself be waiting for a lock that this thread holds. With equal
 * `wait` options, this thread then stops waiting before that computation is refused. */
static int64_t get_wait_ms(const struct cache_entry *entry) {
    int64_t wait_ms = entry->options.wait;
    return wait_ms > 0 && locked_still_held() ? wait_ms / 2 : wait_ms;
}

/* The only transition out of ENTRY_UNCACHED. Frees `reply->value`. */
static void handle_reply(struct cache_entry *entry, const struct locked_lookup *lookup,
                         struct wait_state *wait, struct cache_reply *reply) {
    assert(entry->state == ENTRY_UNCACHED);
    switch (reply->outcome) {
    case CACHE_FOUND:
        if (locked_result_decode(entry->options.codec, &reply->value, lookup))
            entry->state = ENTRY_HIT;
        locked_value_free(&reply->value);
        break;
    case CACHE_TICKET_GRANTED:
        entry->state = ENTRY_COMPUTING;
        entry->ticket = reply->ticket;
        entry->computations = &running_computations;
        LL_PREPEND2(running_computations, entry, outer);
        break;
    case CACHE_TICKET_TAKEN:
        entry->is_contended = true;
        wait->computation_count += reply->ticket.id != wait->token;
        wait->token = reply->ticket.id;
        break;
    case CACHE_ABSENT:
    case CACHE_BYPASSED:
        break;
    }
}

/* `reply` is that of the first read. */
static void request_until_resolved(struct data_call *call, struct cache_backend *backend,
                                   struct cache_entry *entry, const struct locked_lookup *lookup,
                                   struct wait_state *wait, struct cache_reply reply) {
    for (;;) {
        struct ticket_request request = {.may_wait = may_wait(wait, get_clock_time(backend->clock)),
                                         .discards_entry = reply.outcome == CACHE_FOUND};
        reply = (struct cache_reply){};
        if (!backend->operations->request_ticket(backend, &entry->query, request, &reply,
                                                 &call->error))
            return;
        handle_reply(entry, lookup, wait, &reply);
        if (entry->state != ENTRY_UNCACHED)
            return;
        if (!wait->is_counted)
            locked_add_to_counter(entry->metrics, GAUGE_WAITING, 1);
        wait->is_counted = true;
        nanos now = get_clock_time(backend->clock);
        if (may_wait(wait, now) && !locked_sleep_until_next_poll(call, &wait->poll, now))
            return;
    }
}

void locked_cache_find_entry(struct data_call *call, struct cache_backend *backend,
                             struct cache_entry *entry, const struct locked_lookup *lookup) {
    assert(entry->query.keys->count == 1);
    struct wait_state wait = {
        .poll = {.key = get_user_key(entry->query.keys->ids),
                 .ttl_ms = entry->options.ttl,
                 .interrupt_count = locked_session_get_interrupt_count(call->session)}};
    struct cache_reply reply = {};
    if (!backend->operations->get_entry(backend, &entry->query, &reply, &call->error))
        return;
    handle_reply(entry, lookup, &wait, &reply);
    if (entry->state == ENTRY_HIT || reply.outcome == CACHE_BYPASSED)
        return;
    wait.poll.started_at = get_clock_time(backend->clock);
    wait.poll.deadline = add_ms(wait.poll.started_at, get_wait_ms(entry));
    request_until_resolved(call, backend, entry, lookup, &wait, reply);
    if (wait.is_counted)
        locked_add_to_counter(entry->metrics, GAUGE_WAITING, -1);
}

void locked_cache_end_computation(struct cache_entry *entry, enum computation_result result,
                                  struct locked_bytes value) {
    assert(entry->state == ENTRY_COMPUTING);
    struct ticket_release release = {entry->ticket.id, result, value, entry->options.ttl};
    struct data_call call = {};
    struct cache_backend *backend = locked_cache_begin_call(&call, entry->options.client);
    bool is_released = backend != nullptr && backend->operations->release_ticket(
                                                 backend, &entry->query, &release, &call.error);
    locked_block_signals(); /* exit() ends a computation that is still ENTRY_COMPUTING */
    stop_lease(&entry->ticket);
    LL_DELETE2(*entry->computations, entry, outer);
    entry->state = ENTRY_UNCACHED;
    locked_restore_signals();
    if (!is_released)
        locked_log(LOG_OUTAGE, "cannot store a result: %s", call.error.text);
    locked_data_release_session(&call);
}
