#include "conformance/harness.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/registry.h"

#define POISON_BYTE 0xA5

struct store_fixture fixture;
struct store *store_a, *store_b;
char name[128];

static struct CMUnitTest tests[128];
static size_t test_count;
static struct settings settings;
static bool uses_submit;
static const char *current_kind_description;

static struct owner owners[8192];
static size_t owner_count;
static struct event_counter event_counters[32];
static size_t event_counter_count;

void change_name(void) {
    static int name_count;
    snprintf(name, sizeof name, "lock:conformance:%d:", ++name_count);
}

bool is_supported(enum store_kind kind) {
    return (fixture.unsupported_kinds & 1U << kind) == 0;
}

bool select_kind(enum store_kind *kind, enum store_kind last) {
    while (*kind <= last && !is_supported(*kind))
        ++*kind;
    change_name();
    current_kind_description = *kind <= last ? get_kind_description(*kind) : "";
    return *kind <= last;
}

struct owner *create_owner(struct store *store, enum store_kind kind) {
    static uint64_t last_serial;
    SKIP_IF(!is_supported(kind));
    REQUIRE(owner_count < COUNT_OF(owners));
    last_serial += 2;
    owners[owner_count] = (struct owner){store, kind, last_serial, .deduplication_id = last_serial};
    return &owners[owner_count++];
}

struct store_request *create_request(const struct owner *owner, enum store_operation operation,
                                     struct store_parameters parameters) {
    struct store_request *request = allocate_zeroed(sizeof *request);
    size_t scratch_size = owner->store->operations->get_scratch_size(owner->store, strlen(name));
    parameters.handle = owner->handle;
    parameters.deduplication_id = owner->kind >= STORE_SEMAPHORE || is_record_operation(operation)
                                      ? owner->deduplication_id
                                      : 0;
    *request = (struct store_request){.operation = operation,
                                      .kind = owner->kind,
                                      .name = {format_string("%s", name), strlen(name)},
                                      .serial = owner->serial,
                                      .parameters = parameters,
                                      .scratch = allocate_zeroed(scratch_size + !scratch_size)};
    memset(request->scratch, POISON_BYTE, scratch_size);
    memset(&request->result, POISON_BYTE, sizeof request->result);
    return request;
}

void free_request(struct store_request *request) {
    free((void *)request->name.data);
    free(request->scratch);
    free(request);
}

struct submission {
    struct store *store;
    struct store_request *requests;
    nanos deadline;
};

static atomic_int pending_count;
static thread_local bool is_submitting;

static void count_completion(struct store_request *) {
    REQUIRE(!is_submitting);
    REQUIRE(pending_count-- > 0);
}

static void submit_requests(void *argument) {
    const struct submission *submission = argument;
    is_submitting = true;
    for (struct store_request *request = submission->requests; request != nullptr;
         request = request->next) {
        pending_count++;
        request->done = count_completion;
        submission->store->operations->submit(submission->store, request, submission->deadline);
    }
    is_submitting = false;
}

void run_requests(struct store *store, struct store_request *requests) {
    nanos deadline = add_ms(get_clock_time(store->clock), TEST_TIMEOUT_MS / 2);
    if (!uses_submit) {
        store->operations->call(store, requests, deadline);
        return;
    }
    call_on_timer_thread(store->clock, submit_requests,
                         &(struct submission){store, requests, deadline});
    WAIT_UNTIL(pending_count == 0);
}

void use_submit(void) {
    uses_submit = true;
}

struct store_result send_request(struct owner *owner, enum store_operation operation,
                                 struct store_parameters parameters) {
    struct store_request *request = create_request(owner, operation, parameters);
    run_requests(owner->store, request);
    struct store_result result = request->result;
    free_request(request);
    assert_int_equal(has_failed(&result), result.error.status != LOCKED_OK);
    if (result.handle != 0 && operation != STORE_RELEASE)
        owner->handle = result.handle;
    return result;
}

struct store_result check_outcome(struct store_result result, enum store_outcome expected,
                                  const char *file, int line) {
    static const char *const outcome_names[] = {"accepted", "rejected", "not applied", "unknown"};
    if (result.outcome != expected)
        fail_msg("%s:%d: %s: the outcome is %s, expected %s. %s", file, line,
                 current_kind_description, outcome_names[result.outcome], outcome_names[expected],
                 has_failed(&result) ? result.error.text : "");
    return result;
}

struct owner *create_holder(struct store *store, enum store_kind kind) {
    struct owner *owner = create_owner(store, kind);
    assert_accepted(SEND(owner, STORE_ACQUIRE));
    return owner;
}

bool can_acquire(enum store_kind kind) {
    struct owner *owner = create_owner(store_b, kind);
    struct store_result result = SEND(owner, STORE_ACQUIRE);
    if (result.outcome != STORE_ACCEPTED)
        assert_rejected(result);
    else if (kind != STORE_LATCH)
        assert_accepted(SEND(owner, STORE_ROLL_BACK));
    owner_count--;
    return result.outcome == STORE_ACCEPTED;
}

static void count_event(struct store_subscription *subscription, const struct store_event *event) {
    struct event_counter *counter = (struct event_counter *)subscription;
    REQUIRE(counter->counts[STORE_EVENT_CLOSED] == 0);
    counter->head_serial = event->head_serial;
    counter->counts[event->type]++;
}

struct event_counter *subscribe(struct store *store, enum store_kind kind, uint64_t waiter_serial) {
    REQUIRE(event_counter_count < COUNT_OF(event_counters));
    struct event_counter *counter = &event_counters[event_counter_count++];
    *counter = (struct event_counter){
        .subscription = {kind, {counter->name, strlen(name)}, waiter_serial, count_event, nullptr},
        .store = store};
    strcpy(counter->name, name);
    assert_true(store->operations->subscribe(store, &counter->subscription));
    assert_becomes_true(fixture.lacks_notifications || counter->counts[STORE_EVENT_ACTIVE] > 0);
    return counter;
}

static struct store *open_store(void) {
    struct error error;
    struct store *store = locked_store_open(&settings, &error);
    if (store == nullptr)
        exit_with_error("cannot open %s: %s", fixture.url, error.text);
    return store;
}

void reopen_store_a(void) {
    store_a->operations->close(store_a);
    store_a = open_store();
}

static int set_up(void **) {
    store_a = open_store();
    store_b = open_store();
    owner_count = event_counter_count = 0;
    current_kind_description = "";
    uses_submit = false;
    change_name();
    return 0;
}

static int set_up_for_submit(void **state) {
    set_up(state);
    use_submit();
    return 0;
}

static int tear_down(void **) {
    if (fixture.set_reachable != nullptr)
        fixture.set_reachable(true);
    store_a->operations->close(store_a);
    store_b->operations->close(store_b);
    for (size_t i = 0; i < event_counter_count; i++)
        REQUIRE(event_counters[i].counts[STORE_EVENT_CLOSED] == 1);
    return 0;
}

void register_test(const char *test_name, CMUnitTestFunction test) {
    REQUIRE(test_count < COUNT_OF(tests));
    tests[test_count++] = (struct CMUnitTest){test_name, test, set_up, tear_down, nullptr};
}

int main(int argc, char **argv) {
    struct error error;
    fixture = start_store_fixture(argc > 1 ? argv[1] : nullptr);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    if (!locked_settings_parse(fixture.url, &settings, &error) || !locked_loop_retain(&error))
        exit_with_error("%s", error.text);
    int failure_count = cmocka_run_group_tests_name("call", tests, nullptr, nullptr);
    for (size_t i = 0; i < test_count; i++)
        tests[i].setup_func = set_up_for_submit;
    failure_count += cmocka_run_group_tests_name("submit", tests, nullptr, nullptr);
    locked_loop_release();
    locked_settings_free(&settings);
    stop_store_fixture();
    return failure_count;
}
