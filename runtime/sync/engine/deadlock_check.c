#include "sync/engine/deadlock_check.h"

#include "sync/context/thread_state.h"
#include "sync/engine/deadlock_detector.h"
#include "sync/engine/holder_publication.h"
#include "telemetry/log.h"

#define DEADLOCK_TIMEOUT SECOND

/* Of one wait. The newest grants come first. */
#define MAX_EDGE_COUNT 1024

struct edge_list {
    struct session *session;
    struct wait wait;
    struct store_request *commands;
    size_t count;
};

static struct locked_bytes get_function_name(const struct site_metrics *metrics) {
    const struct locked_site *site = locked_get_source_site(metrics);
    return to_bytes(site != nullptr ? site->function : "");
}

/* Without memory it adds nothing, which can only hide a cycle. */
static void add_edge(struct edge_list *list, struct wait_edge edge, enum store_kind kind,
                     struct locked_bytes name, uint64_t serial) {
    edge.wait = list->wait;
    struct locked_bytes record = locked_encode_wait_edge(&edge);
    if (record.data == nullptr)
        return;
    struct command *command = locked_command_create_with_record(list->session, STORE_PUT_WAIT, kind,
                                                                name, serial, record);
    free((void *)record.data);
    if (command == nullptr)
        return;
    command->request.parameters.deduplication_id = allocate_serial(list->session);
    command->request.parameters.blocks_readers = edge.held_type == HOLD_READER_BLOCK;
    push_command(&list->commands, command);
    list->count++;
}

/* Only the waiting thread could change the result, or a loss. A restored grant counts: its callers
 * have lost it, but it excludes others. `is_extended`: the waiting call extends a fixed lease. */
static bool lasts_during_wait(const struct grant *grant, bool is_extended) {
    return grant->lease_state != LEASE_GONE &&
           (is_extended || (is_grant_renewed(grant) && grant->max_end == NEVER));
}

static void add_grant_edge(struct edge_list *list, const struct grant_ref *ref, bool is_extended) {
    const struct grant *grant = ref->grant;
    if (get_grant_session(grant) != list->session)
        return;
    lock_shard(grant->lock->shard);
    /* A re-entry must not count its grant twice. */
    const struct grant_ref *older = ref->sibling;
    while (older != nullptr && older->owner != ref->owner)
        older = older->sibling;
    bool is_edge =
        !is_detached_ref(ref) && older == nullptr && lasts_during_wait(grant, is_extended);
    enum store_kind kind = grant->kind->id;
    locked_unlock_shard(grant->lock->shard);
    if (is_edge)
        add_edge(list,
                 (struct wait_edge){.held_type = get_hold_type(kind),
                                    .held_permits = kind == STORE_LIMIT ? grant->cost : 0,
                                    .holding_function = get_function_name(ref->metrics)},
                 kind, get_lock_name(grant->lock), grant->serial);
}

static void add_owner_edges(struct edge_list *list, const struct locked_owner *owner) {
    for (const struct grant_ref *ref = get_newest_ref(owner);
         ref != nullptr && list->count < MAX_EDGE_COUNT; ref = get_older_ref(ref))
        add_grant_edge(list, ref, false);
}

static struct wait create_wait(const struct acquisition *acquisition, nanos wait_start) {
    const struct call *call = acquisition->call;
    const struct lock_key *key = call->requests[acquisition->next_index].key;
    /* On one host, the victim is the caller that closed the cycle. */
    struct wait wait = {.priority = wait_start,
                        .requested_type = get_hold_type(call->kind->id),
                        .max_held_permits = call->options.permits - call->options.cost,
                        .name = get_store_name(key),
                        .key_offset = key->key_offset,
                        .function = get_function_name(call->metrics)};
    const struct store *store = call->session->store;
    store->operations->format_permit_id(store, allocate_serial(call->session), wait.id);
    return wait;
}

static struct store_request *collect_edges(const struct deadlock_check *check,
                                           const struct acquisition *acquisition) {
    const struct call *call = acquisition->call;
    struct edge_list list = {.session = call->session,
                             .wait = create_wait(acquisition, check->wait_start)};
    for (size_t i = acquisition->next_index; i-- > 0 && list.count < MAX_EDGE_COUNT;)
        if (call->requests[i].state != REQUEST_REENTERED)
            add_grant_edge(&list, call->requests[i].ref, true);
    /* No other thread may use the call's handle, but any may release those of other handles. */
    if (call->options.owner != nullptr)
        add_owner_edges(&list, call->owner);
    add_owner_edges(&list, get_owner(nullptr));
    if (!check->has_reader_block)
        return list.commands;
    /* A session-based store attaches the record to the waiter's own entry. */
    uint64_t waiter_serial = call->requests[acquisition->next_index].serial;
    add_edge(
        &list,
        (struct wait_edge){.held_type = HOLD_READER_BLOCK, .holding_function = list.wait.function},
        call->kind->id, list.wait.name,
        waiter_serial != 0 ? waiter_serial : allocate_serial(call->session));
    return list.commands;
}

/* The serial of the call's last grant of its own, or 0. A rollback always changes it. */
static uint64_t get_previous_serial(const struct acquisition *acquisition) {
    const struct lock_request *requests = acquisition->call->requests;
    for (size_t i = acquisition->next_index; i-- > 0;)
        if (requests[i].state != REQUEST_REENTERED)
            return requests[i].ref->grant->serial;
    return 0;
}

static bool waits_for_holders(const struct acquisition *acquisition) {
    const struct call *call = acquisition->call;
    return call->kind->has_lease && call->session->store->reads_records &&
           acquisition->state == ACQUISITION_READY && acquisition->next_index < call->keys.count;
}

static bool has_holds(const struct acquisition *acquisition) {
    return acquisition->next_index > 0 || acquisition->call->owner->refs != nullptr ||
           get_owner(nullptr)->refs != nullptr;
}

/* A writer that holds nothing ends a cycle by itself, unless it has no timeout. */
static bool has_lasting_reader_block(const struct acquisition *acquisition) {
    return acquisition->call->requests[acquisition->next_index].history.blocks_readers &&
           (acquisition->wait_deadline == NEVER || has_holds(acquisition));
}

static void stop_detector(struct deadlock_check *check) {
    if (check->detector != nullptr)
        locked_detector_stop(check->detector);
    check->detector = nullptr;
    check->has_collected_edges = false;
}

void locked_end_deadlock_check(struct deadlock_check *check) {
    stop_detector(check);
    check->wait_start = 0;
}

/* Stops the detector if its edges are outdated. */
static void update_wait(struct deadlock_check *check, const struct acquisition *acquisition,
                        nanos now) {
    uint64_t previous_serial = get_previous_serial(acquisition);
    bool has_reader_block = has_lasting_reader_block(acquisition);
    bool is_new_wait = check->wait_start == 0 || check->key_index != acquisition->next_index ||
                       check->previous_serial != previous_serial;
    if (is_new_wait || has_reader_block != check->has_reader_block)
        stop_detector(check);
    check->wait_start = is_new_wait ? now : check->wait_start;
    check->key_index = acquisition->next_index;
    check->previous_serial = previous_serial;
    check->has_reader_block = has_reader_block;
}

nanos locked_check_deadlock(struct deadlock_check *check, struct acquisition *acquisition) {
    struct call *call = acquisition->call;
    if (!waits_for_holders(acquisition) ||
        (!has_holds(acquisition) && !has_lasting_reader_block(acquisition))) {
        locked_end_deadlock_check(check);
        return NEVER;
    }
    nanos now = get_session_time(call->session);
    update_wait(check, acquisition, now);
    if (now < check->wait_start + DEADLOCK_TIMEOUT)
        return check->wait_start + DEADLOCK_TIMEOUT;
    if (!check->has_collected_edges) {
        check->has_collected_edges = true;
        struct store_request *edges = collect_edges(check, acquisition);
        if (edges != nullptr)
            check->detector = locked_detector_start(call->session, edges,
                                                    acquisition->wait_deadline, call->waker);
    }
    const struct deadlock_report *report =
        check->detector != nullptr ? locked_detector_get_report(check->detector) : nullptr;
    if (report == nullptr)
        return NEVER;
    locked_fail(&call->error, LOCKED_DEADLOCK, "%s", report->error_text);
    locked_log(LOG_DEADLOCK, "%s", report->log_text);
    return 0;
}
