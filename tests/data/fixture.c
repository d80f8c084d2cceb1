#include "fixture.h"

#include <stdlib.h>
#include <unistd.h>

#if defined(__SANITIZE_THREAD__)
#define CAN_FORK false
#elif defined(__has_feature)
#define CAN_FORK (!__has_feature(thread_sanitizer))
#else
#define CAN_FORK true
#endif

struct deployment *deployment;

char *build_test_url(const char *url, const char *settings) {
    char *given_url = add_url_settings(url, settings);
    if (strstr(given_url, "timeout=") != nullptr)
        return given_url;
    char *whole = add_url_settings(given_url, "timeout=20000");
    free(given_url);
    return whole;
}

void export_deployment_url(const char *settings) {
    char *url = build_test_url(deployment->url, settings);
    set_locked_url(url, nullptr);
    free(url);
}

void fixture_start(int argc, char **argv, const struct deployment_options *options) {
    child_dispatch(argc, argv);
    deployment =
        deployment_start(argc > 1 ? parse_deployment_kind(argv[1]) : DEPLOY_SINGLE, options);
    export_deployment_url(nullptr);
}

int fixture_stop(int failures) {
    REQUIRE(locked_shutdown(TEST_TIMEOUT_MS) == LOCKED_OK);
    deployment_stop(deployment);
    return failures;
}

void execute_on_all_servers(const char *command) {
    for (int i = 0; i < deployment->node_count; i++)
        server_execute(deployment->nodes[i], command, nullptr);
}

long long sum_info_field(const char *info_field) {
    long long sum = 0;
    for (int i = 0; i < deployment->node_count; i++)
        sum += server_get_info_integer(deployment->nodes[i], info_field);
    return sum;
}

int flush_servers(void **) {
    execute_on_all_servers("FLUSHALL");
    return 0;
}

struct test_server *find_server_of_key(const char *key) {
    for (int i = 0; i < deployment->node_count - 1; i++) {
        redisReply *reply = server_call(deployment->nodes[i], "EXISTS %s", key);
        bool found = reply && reply->type == REDIS_REPLY_INTEGER && reply->integer == 1;
        freeReplyObject(reply);
        if (found)
            return deployment->nodes[i];
    }
    return deployment->nodes[deployment->node_count - 1];
}

void reconfigure_client(const char *url, const char *settings) {
    char *whole = build_test_url(url, settings);
    REQUIRE(locked_shutdown(TEST_TIMEOUT_MS) == LOCKED_OK);
    REQUIRE(locked_configure(whole) == LOCKED_OK);
    free(whole);
}

void skip_unless_forkable(void) {
    if (!CAN_FORK)
        skip();
}

int run_forked(int (*function)(void *argument), void *argument) {
    pid_t child = process_fork();
    if (child == 0)
        _exit(function(argument));
    return process_wait(child);
}

bool compare_and_free_value(struct locked_value *value, const char *text) {
    bool same = text ? value->data && value->size == strlen(text) && strcmp(value->data, text) == 0
                     : !value->data && value->size == 0;
    locked_value_free(value);
    return same;
}
