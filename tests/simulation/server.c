#include "simulation/server.h"

#include "core/bytes.h"
#include "simulation/network.h"
#include "simulation/trace.h"
#include "store/memory/state.h"
#include "store/memory/table.h"

#include <assert.h>
#include <inttypes.h>

struct name {
    char text[48];
    size_t size;
    enum store_kind kind;
    uint64_t grant_count;
    nanos conflict_expiry; /* to which the latest rejected restoration extended the name's grants */
    bool is_released;
};

static struct server {
    struct memory_state *state;
    struct memory_state *replica; /* nullptr unless replication is delayed */
    int64_t deduplication_ttl_ms;
    int drift_per_mille;
    bool is_running;
    uint64_t run_id;
    nanos grace_end, data_loss_time, erasure_time;
    struct name names[MAX_NAMES];
    int name_count;
} server;

/* Names */

int get_name_index(struct locked_bytes name) {
    int index = 0;
    while (index < server.name_count && !bytes_equal(get_name(index), name))
        index++;
    return index;
}

struct locked_bytes get_name(int name_index) {
    return (struct locked_bytes){server.names[name_index].text, server.names[name_index].size};
}

enum store_kind get_name_kind(int name_index) {
    return server.names[name_index].kind;
}

struct locked_bytes intern_name(struct locked_bytes name, enum store_kind kind) {
    int index = get_name_index(name);
    if (index == server.name_count) {
        assert(index < MAX_NAMES - 1 && name.size < sizeof server.names[0].text);
        server.names[server.name_count++] = (struct name){.size = name.size, .kind = kind};
        memcpy(server.names[index].text, name.data, name.size);
    }
    return get_name(index);
}

const char *describe_request(const struct store_request *request) {
    static const char *const operations[] = {
        "ACQUIRE",      "RELEASE",    "ROLL_BACK",      "RENEW",       "VERIFY",
        "RESTORE",      "DOWNGRADE",  "DRAW_TOKEN",     "RAISE_TOKEN", "GET_REMAINING",
        "FORCE_UNLOCK", "PUT_HOLDER", "REMOVE_HOLDER",  "GET_HOLDER",  "PUT_WAIT",
        "REMOVE_WAIT",  "LIST_WAITS", "COUNTER_CREATE", "COUNTER_GET", "COUNTER_ADD"};
    static const char *const kinds[] = {"exclusive", "fair", "read",     "write",
                                        "limit",     "rate", "semaphore"};
    assert(request->operation < COUNT_OF(operations) && request->kind < COUNT_OF(kinds));
    static char text[128];
    snprintf(text, sizeof text, "%s %s %.*s #%" PRIu64, operations[request->operation],
             kinds[request->kind], (int)request->name.size, (const char *)request->name.data,
             request->serial);
    return text;
}

/* Requests */

static nanos get_server_time(void) {
    nanos now = get_virtual_time();
    return now + (now - START_TIME) * server.drift_per_mille / 1000;
}

static uint64_t get_client_id(int client) {
    return (uint64_t)client + 1;
}

static int64_t forward_notification(void *, const struct memory_notification *notification) {
    if (notification->is_expiry)
        return 0;
    return publish_change(notification, (int)notification->waiter.client_id - 1);
}

static void replicate_state(void) {
    locked_memory_state_free(server.replica);
    server.replica = locked_memory_state_copy(server.state);
    assert(server.replica != nullptr);
}

static void note_accepted_request(const struct store_request *request) {
    enum store_operation operation = request->operation;
    bool is_grant = operation == STORE_ACQUIRE || request->result.successor_serial != 0;
    struct name *name = &server.names[get_name_index(request->name)];
    name->grant_count += is_grant;
    name->is_released = is_lock_free(request->name);
    if (operation == STORE_VERIFY)
        return;
    invalidate_name(request->name);
    if (server.replica != nullptr && (operation != STORE_RELEASE || is_grant))
        replicate_state();
}

void execute_request(int client, struct store_request *request) {
    static const char *const outcomes[] = {"accepted", "rejected", "refused"};
    struct store_result *result = &request->result;
    if (request->operation == STORE_ACQUIRE && get_virtual_time() < server.grace_end) {
        *result =
            (struct store_result){.outcome = STORE_NOT_APPLIED, .grace_end = server.grace_end};
        locked_fail_outage(&result->error, "restart_grace has not ended");
    } else {
        struct memory_context context = {.now = get_server_time(),
                                         .client_id = get_client_id(client),
                                         .deduplication_ttl_ms = server.deduplication_ttl_ms,
                                         .notify = forward_notification};
        locked_memory_state_apply(server.state, &context, request, result);
        result->server_run_id = server.run_id;
    }
    if (result->outcome == STORE_ACCEPTED)
        note_accepted_request(request);
    else if (request->operation == STORE_RESTORE && result->outcome == STORE_REJECTED)
        server.names[get_name_index(request->name)].conflict_expiry =
            add_ms(get_server_time(), request->parameters.waiter_ttl_ms);
    add_to_trace_hash(request->serial << 16 | (uint64_t)request->operation << 8 | result->outcome);
    TRACE("server: client %d %s: %s", client, describe_request(request), outcomes[result->outcome]);
}

/* Lifecycle and faults */

void start_server(const struct settings *settings, int drift_per_mille) {
    server = (struct server){.state = locked_memory_state_create(),
                             .deduplication_ttl_ms = get_deduplication_ttl_ms(settings),
                             .drift_per_mille = drift_per_mille,
                             .is_running = true,
                             .run_id = 1};
    assert(server.state != nullptr);
}

void stop_server(void) {
    locked_memory_state_free(server.state);
    server.is_running = false;
}

bool is_server_running(void) {
    return server.is_running;
}

uint64_t get_server_run_id(void) {
    return server.run_id;
}

void delay_replication(void) {
    replicate_state();
}

struct memory_state *take_snapshot(void) {
    struct memory_state *snapshot = locked_memory_state_copy(server.state);
    assert(snapshot != nullptr);
    return snapshot;
}

void load_snapshot(struct memory_state *snapshot) {
    locked_memory_state_free(server.state);
    server.state = snapshot;
    server.data_loss_time = get_virtual_time();
}

void crash_server(void) {
    if (server.replica != nullptr) {
        locked_memory_state_free(server.state);
        server.state = server.replica;
        server.replica = nullptr;
    }
    server.is_running = false;
    reset_connections();
}

void restart_server(nanos grace_period) {
    server.is_running = true;
    server.run_id++;
    server.grace_end = max_i64(server.grace_end, get_virtual_time() + grace_period);
    reset_connections();
}

void erase_server_data(void) {
    locked_memory_state_clear(server.state);
    if (server.replica != nullptr)
        replicate_state();
    server.data_loss_time = server.erasure_time = get_virtual_time();
    invalidate_name((struct locked_bytes){"", 0});
}

nanos get_data_loss_time(void) {
    return server.data_loss_time;
}

nanos get_erasure_time(void) {
    return server.erasure_time;
}

/* Queries, which change nothing */

static const struct name_entry *find_entry(struct locked_bytes name) {
    const struct name_entry *entry = server.state->entries;
    while (entry != nullptr && !bytes_equal(get_entry_name(entry), name))
        entry = entry->next;
    return entry;
}

/* Counts the unexpired records of `client`, or if that is -1 of any client and also kept ones. */
static int count_records(const struct record *record, int client) {
    int count = 0;
    for (; record != nullptr; record = record->next)
        count += get_expiry(record) > get_server_time() &&
                 (client < 0 ||
                  (record->owner.client_id == get_client_id(client) && !record->value.is_kept));
    return count;
}

bool has_grant(int client, struct locked_bytes name, bool is_exclusive) {
    const struct name_entry *entry = find_entry(name);
    return entry != nullptr && !(is_exclusive && entry->value.type == OBJECT_READ_LOCK) &&
           count_records(entry->records[RECORD_GRANT], client) > 0;
}

bool is_lock_free(struct locked_bytes name) {
    const struct name_entry *entry = find_entry(name);
    return entry == nullptr || count_records(entry->records[RECORD_GRANT], -1) == 0;
}

bool is_lock_released(struct locked_bytes name) {
    return server.names[get_name_index(name)].is_released;
}

uint64_t get_grant_count(struct locked_bytes name) {
    return server.names[get_name_index(name)].grant_count;
}

/* A client retries a release only until its own lease ends, and cannot know of such an extension.
 */
static bool is_extended_by_restoration(const struct name_entry *entry) {
    const struct record *grant = entry->records[RECORD_GRANT];
    return grant != nullptr &&
           get_expiry(grant) == server.names[get_name_index(get_entry_name(entry))].conflict_expiry;
}

int count_client_records(int client) {
    int count = 0;
    for (const struct name_entry *entry = server.state->entries; entry != nullptr;
         entry = entry->next)
        if (entry->value.type != OBJECT_RATE_LIMIT && !is_extended_by_restoration(entry))
            count += count_records(entry->records[RECORD_GRANT], client) +
                     count_records(entry->records[RECORD_WAITER], client) +
                     count_records(entry->records[RECORD_READER_BLOCK], client);
    return count;
}
