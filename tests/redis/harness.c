#include "harness.h"

static bool try_open(struct client *client, const char *url, const char *settings,
                     struct error *error) {
    /* A loaded machine can take seconds even to connect. */
    bool timed = settings != nullptr && strstr(settings, "timeout=") != nullptr;
    char *patient = add_url_settings(url, timed ? nullptr : "timeout=30000");
    char *whole = add_url_settings(patient, settings);
    free(patient);
    bool parsed = locked_settings_parse(whole, &client->settings, error);
    free(whole);
    if (!parsed)
        return false;
    client->redis = locked_redis_open(&client->settings, error);
    if (client->redis == nullptr)
        locked_settings_free(&client->settings);
    return client->redis != nullptr;
}

struct client *client_open(const char *url, const char *settings) {
    struct client *client = malloc(sizeof *client);
    struct error error;
    REQUIRE(client != nullptr);
    if (!try_open(client, url, settings, &error))
        exit_with_error("cannot open a client: %s", error.text);
    return client;
}

struct error get_open_error(const char *url, const char *settings) {
    struct client client;
    struct error error;
    REQUIRE(!try_open(&client, url, settings, &error));
    return error;
}

void client_close(struct client *client) {
    locked_redis_close(client->redis);
    locked_settings_free(&client->settings);
    free(client);
}

static void mark_done(struct redis_request *request) {
    struct test_request *call = CONTAINER_OF(request, struct test_request, request);
    REQUIRE(locked_loop_is_current() && !call->done);
    call->done = true;
}

void init_script_request(struct test_request *call, const struct redis_script *script,
                         const char *key, const char *argument, unsigned flags) {
    (void)snprintf(call->key, sizeof call->key, "%s", key);
    call->arguments[0] = to_bytes(call->key);
    call->arguments[1] = to_bytes(argument);
    call->request = (struct redis_request){.script = script,
                                           .keys = &call->arguments[0],
                                           .key_count = 1,
                                           .args = &call->arguments[1],
                                           .arg_count = 1,
                                           .flags = flags};
}

void init_command_request(struct test_request *call, unsigned flags, const char *const *arguments) {
    size_t count = 0;
    for (; arguments[count] != nullptr; count++)
        call->arguments[count] = to_bytes(arguments[count]);
    call->request = (struct redis_request){.keys = &call->arguments[1],
                                           .key_count = count > 1,
                                           .args = call->arguments,
                                           .arg_count = count,
                                           .flags = flags};
}

bool run_request_within(struct client *client, struct test_request *call, int64_t ms) {
    struct redis_request *request = &call->request;
    return locked_redis_call(client->redis, &request, 1, add_ms(read_clock(), ms));
}

bool run_request(struct client *client, struct test_request *call) {
    return run_request_within(client, call, client->settings.timeout_ms);
}

struct submission {
    struct client *client;
    struct test_request *calls;
    size_t count;
};

static void submit_all(void *argument) {
    const struct submission *submission = argument;
    nanos deadline = add_ms(read_clock(), submission->client->settings.timeout_ms);
    for (size_t i = 0; i < submission->count; i++) {
        struct test_request *call = &submission->calls[i];
        call->done = false;
        call->request.done = mark_done;
        locked_redis_submit(submission->client->redis, &call->request, deadline);
        REQUIRE(!call->done);
    }
}

void submit_requests(struct client *client, struct test_request *calls, size_t count) {
    locked_loop_call(submit_all, &(struct submission){client, calls, count});
}

struct redis_request add(struct client *client, const char *key, const char *amount,
                         unsigned flags) {
    struct test_request call;
    init_script_request(&call, &locked_add_lua, key, amount, flags);
    run_request(client, &call);
    call.request.keys = call.request.args = nullptr;
    return call.request;
}

bool succeeded(struct redis_request request) {
    return request.error.status == LOCKED_OK;
}

static void on_event(struct redis_listener *listener, enum listen_event event,
                     struct locked_bytes message) {
    struct test_listener *subscriber = CONTAINER_OF(listener, struct test_listener, listener);
    REQUIRE(locked_loop_is_current() && subscriber->event_counts[LISTEN_CLOSED] == 0);
    if (event != LISTEN_MESSAGE)
        subscriber->active = event == LISTEN_ACTIVE;
    if (event != LISTEN_MESSAGE || bytes_equal(message, to_bytes(subscriber->expected)))
        subscriber->event_counts[event]++;
}

void init_listener(struct test_listener *subscriber, const char *channel, const char *expected) {
    *subscriber = (struct test_listener){
        .listener = {.channel = to_bytes(channel), .on_event = on_event}, .expected = expected};
}

void start_listener(struct client *client, struct test_listener *subscriber) {
    locked_redis_listen(client->redis, &subscriber->listener);
    WAIT_UNTIL(subscriber->active);
}

void close_listener(struct client *client, struct test_listener *subscriber) {
    locked_redis_unlisten(client->redis, &subscriber->listener);
    WAIT_UNTIL(subscriber->event_counts[LISTEN_CLOSED] == 1);
}
