#include "store/memory/counted_queue.h"

#include <utlist.h>

/* A rate's retry time allows for this many of the waiters before the request. */
#define MAX_RATE_LOOKAHEAD 128

static int64_t get_limit(const struct transition *transition) {
    enum store_kind kind = transition->request->kind;
    return kind == STORE_LIMIT || kind == STORE_RATE ? transition->parameters->limit : 0;
}

/* A transition whose owner is the client's entry. A counting semaphore has one for each amount. */
static struct transition select_entry(const struct transition *transition) {
    struct transition selected = *transition;
    selected.owner.serial =
        transition->request->kind == STORE_SEMAPHORE ? (uint64_t)transition->parameters->amount : 0;
    return selected;
}

static struct record *find_own_waiter(const struct transition *transition) {
    struct transition selected = select_entry(transition);
    return uses_client_queue(transition->request)
               ? find_own_record(&selected, RECORD_COUNTED_WAITER)
               : nullptr;
}

/* False if the waiter's client has no subscription. */
static bool notify_waiter(const struct transition *transition, const struct record *waiter,
                          bool is_probe) {
    const struct memory_context *context = transition->context;
    struct memory_notification notification = {
        .name = get_entry_name(transition->entry),
        .waiter = {waiter->owner.client_id, STORE_QUEUED_CLIENT},
        .is_probe = is_probe};
    return context->notify != nullptr && context->notify(context->argument, &notification) > 0;
}

/* Gives the waiter its turn if it fits in `free_count`. False if it is dead. */
static bool update_waiter(const struct transition *transition, struct record *waiter,
                          int64_t free_count) {
    if (waiter->value.has_turn)
        return true;
    bool fits = waiter->value.amount <= free_count;
    if (!notify_waiter(transition, waiter, !fits))
        return false;
    if (fits) {
        waiter->value.has_turn = true;
        locked_memory_set_expiry(transition->state, waiter,
                                 add_ms(transition->context->now, STORE_RESERVATION_MS));
    }
    return true;
}

struct withholding {
    int64_t amount;
    nanos first_expiry;
};

/* Notifies the waiters before `own` that fit. It stops once nothing is left, unless it has counted
 * fewer than `min_count` waiters. With `takes_withheld`, only the waiters that fit count. */
static struct withholding serve_waiters(const struct transition *transition, int64_t free_count,
                                        const struct record *own, int min_count,
                                        bool takes_withheld) {
    struct withholding withheld = {0, NEVER};
    struct record *waiter, *next;
    DL_FOREACH_SAFE(transition->entry->records[RECORD_COUNTED_WAITER], waiter, next) {
        if (waiter == own || (withheld.amount >= free_count && min_count <= 0))
            break;
        int64_t limit_difference = waiter->value.limit - get_limit(transition);
        if (!update_waiter(transition, waiter, free_count - withheld.amount + limit_difference)) {
            locked_memory_remove_record(transition->state, waiter);
        } else if (waiter->value.has_turn ||
                   (!waiter->value.is_oversized && limit_difference >= 0 && !takes_withheld)) {
            withheld.amount += waiter->value.amount;
            withheld.first_expiry = min_i64(withheld.first_expiry, get_expiry(waiter));
            min_count--;
        }
    }
    return withheld;
}

/* If memory runs out, the client waits without a position. */
static void enqueue_client(const struct transition *transition) {
    struct transition selected = select_entry(transition);
    int64_t amount = get_amount(transition->request);
    struct record *waiter = locked_memory_put_record(&selected, RECORD_COUNTED_WAITER,
                                                     transition->parameters->waiter_ttl_ms);
    if (waiter != nullptr)
        waiter->value = (struct record_value){
            .amount = amount,
            .limit = get_limit(transition),
            .is_oversized = transition->request->kind == STORE_SEMAPHORE &&
                            (transition->parameters->withholds_nothing ||
                             amount > max_i64(transition->entry->value.capacity, 1))};
}

int64_t locked_memory_admit_request(const struct transition *transition, int64_t free_count) {
    const struct store_request *request = transition->request;
    int64_t amount = get_amount(request);
    struct record *own = find_own_waiter(transition);
    bool has_turn = own != nullptr && own->value.has_turn && own->value.amount == amount;
    struct withholding withheld = {0, NEVER};
    if (!has_turn && !request->parameters.overtakes_waiters)
        withheld = serve_waiters(transition, free_count, own,
                                 request->kind == STORE_RATE ? MAX_RATE_LOOKAHEAD : 0,
                                 is_last_semaphore_attempt(request));
    int64_t left = free_count - withheld.amount - amount;
    if (left < 0) {
        if (uses_client_queue(request) && request->parameters.waiter_ttl_ms != 0)
            enqueue_client(transition);
        locked_memory_reject_until(transition, withheld.first_expiry);
    }
    if (left < 0 || own == nullptr)
        return left;
    locked_memory_remove_record(transition->state, own);
    left = free_count - amount;
    if (has_turn)
        return transition->entry->records[RECORD_COUNTED_WAITER] == nullptr ? left : 0;
    return max_i64(left - serve_waiters(transition, left, nullptr, 0, false).amount, 0);
}

void locked_memory_announce_permits(const struct transition *transition, int64_t free_count) {
    const struct store_request *request = transition->request;
    bool uses_queue = request->kind != STORE_LIMIT || uses_client_queue(request);
    if (uses_queue)
        serve_waiters(transition, free_count, nullptr, 0, false);
    if (uses_queue && transition->entry->records[RECORD_COUNTED_WAITER] != nullptr)
        transition->result->is_reserved = request->operation == STORE_RELEASE;
    else
        locked_memory_notify(transition, nullptr);
}

void locked_memory_leave_counted_queue(const struct transition *transition) {
    struct record *waiter =
        leaves_client_queue(transition->request) ? find_own_waiter(transition) : nullptr;
    if (waiter == nullptr)
        return;
    /* Another call of the client may have begun to wait under the entry. */
    notify_waiter(transition, waiter, false);
    do {
        struct record *next = waiter->next;
        locked_memory_remove_record(transition->state, waiter);
        waiter = next;
    } while (waiter != nullptr && !notify_waiter(transition, waiter, false));
}
