#include "suite.h"

#include <locked/testing.h>
#include <stdlib.h>

int suite_reset(void **state) {
    *database = (struct database){.price = 10};
    return is_on_redis() ? flush_servers(state) : (int)locked_test_reset();
}

bool is_on_redis(void) {
    return deployment != nullptr;
}

void restart_client(void) {
    if (is_on_redis()) {
        reconfigure_client(deployment->url, nullptr);
        return;
    }
    REQUIRE(locked_shutdown(TEST_TIMEOUT_MS) == LOCKED_OK);
    REQUIRE(locked_configure(MEMORY_URL) == LOCKED_OK);
}

void start_memory_suite(void) {
    database = shared_allocate(sizeof *database);
    REQUIRE(setenv("LOCKED_URL", MEMORY_URL, true) == 0);
}

void suite_start(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "memory") == 0) {
        start_memory_suite();
        return;
    }
    child_dispatch(argc, argv);
    database = shared_allocate(sizeof *database);
    fixture_start(argc, argv, nullptr);
}

int suite_stop(int failures) {
    shared_free(database);
    if (is_on_redis())
        return fixture_stop(failures);
    REQUIRE(locked_shutdown(TEST_TIMEOUT_MS) == LOCKED_OK);
    return failures;
}

int call_price(void *, int) {
    database->caller_count++;
    return (int)price(1);
}

bool is_ticket_contended(const char *key) {
    char *name = format_string("lock:cached:%s", key);
    redisReply *reply = server_call(find_server_of_key(name), "HVALS %s", name);
    bool is_contended = false;
    for (size_t i = 0; reply != nullptr && i < reply->elements; i++)
        is_contended |= strstr(reply->element[i]->str, ":contended") != nullptr;
    freeReplyObject(reply);
    free(name);
    return is_contended;
}
