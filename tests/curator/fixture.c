/* Runs every test group against Curator. argv[1] is an optional pattern of test names. */
#include "curator/fixture.h"

#include <poll.h>
#include <stdlib.h>

#include "peers/curator.h"

struct zookeeper_ensemble *ensemble;
struct peer jvm;

void connect_java(struct peer *peer, int session_timeout_ms, const char *credentials) {
    peer_send(peer, "main connect %s" CHROOT " %d %s", ensemble->hosts, session_timeout_ms,
              credentials);
    REQUIRE(strcmp(peer_receive(peer), "true") == 0);
}

char *format_url(const char *credentials) {
    return format_string("zookeeper://%s%s%s" CHROOT, credentials, *credentials ? "@" : "",
                         ensemble->hosts);
}

void begin_java_acquire(struct peer *peer, const char *thread, const char *kind, const char *key,
                        int wait_ms) {
    peer_send(peer, "%s acquire %s /" PREFIX "%s %d", thread, kind, key, wait_ms);
}

const char *acquire_in_java(const char *kind, const char *key, int wait_ms) {
    begin_java_acquire(&jvm, "main", kind, key, wait_ms);
    return peer_receive(&jvm);
}

void release_in_java(const char *kind, const char *key) {
    peer_send(&jvm, "main release %s /" PREFIX "%s", kind, key);
    assert_string_equal(peer_receive(&jvm), "true");
}

struct locked_options make_options(enum locked_mode mode, int64_t wait_ms) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.mode = mode;
    options.wait = wait_ms;
    return options;
}

static int run_c_waiter(void *argument, int) {
    struct c_waiter *waiter = argument;
    enum locked_status status = locked_lock(waiter->key, &waiter->options);
    waiter->has_entered = status == LOCKED_OK;
    return (int)(status == LOCKED_OK ? locked_unlock(waiter->key, &waiter->options) : status);
}

struct task *start_c_waiter(struct c_waiter *waiter) {
    return task_start(run_c_waiter, waiter, 0);
}

int count_queue_nodes(const char *key) {
    char *path = format_string(CHROOT "/" PREFIX "%s", key);
    int count = ensemble_count_nodes(ensemble, path);
    free(path);
    return count;
}

bool has_reply(const struct peer *peer) {
    return poll(&(struct pollfd){.fd = fileno(peer->output), .events = POLLIN}, 1, 0) > 0;
}

bool is_watched(const char *text) {
    char *watched_paths = ensemble_run_command(ensemble, 0, "wchp");
    bool is_found = strstr(watched_paths, text) != nullptr;
    free(watched_paths);
    return is_found;
}

void wait_for_queue(const char *key, int node_count) {
    assert_becomes_true(count_queue_nodes(key) == node_count && is_watched(key));
}

const char *make_unique_key(void) {
    static char keys[200][16];
    static size_t key_count;
    REQUIRE(key_count < COUNT_OF(keys));
    snprintf(keys[key_count], sizeof keys[key_count], "order:%03zu", key_count);
    return keys[key_count++];
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    jvm = curator_start("CuratorRemote");
    ensemble = ensemble_start(nullptr);
    ensemble_create_node(ensemble, CHROOT);
    char *url = format_url("");
    set_locked_url(url, nullptr);
    free(url);
    connect_java(&jvm, TEST_TIMEOUT_MS, "");
    int failure_count = run_exclusion_tests() + run_queue_tests() + run_contention_tests() +
                        run_authentication_tests();
    peer_stop(&jvm);
    enum locked_status status = locked_shutdown(TEST_TIMEOUT_MS);
    ensemble_stop(ensemble);
    return failure_count > 0 || status != LOCKED_OK;
}
