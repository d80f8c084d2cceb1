#include "java.h"

#include <stdlib.h>
#include <time.h>

#define OBSERVATION_MS 100
#define MAX_WAKEUP_DELAY_US 50000
#define MAX_SCRIPTS_WHILE_BLOCKED 2 /* a waiter retries after it has subscribed */

static struct peer jvm;

struct peer start_jvm(const char *config) {
    struct peer peer = java_is_previous_version ? redisson_start_previous("Remote", config)
                                                : redisson_start("Remote", config);
    REQUIRE(strcmp(peer_receive(&peer), "ready") == 0);
    return peer;
}

void java_start(void) {
    jvm = start_jvm(java_config);
}

void java_stop(void) {
    peer_stop(&jvm);
}

void java_begin(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    peer_send(&jvm, "%s", line);
}

const char *java_finish(int64_t *at_us) {
    char *result;
    int64_t at_ns = strtoll(peer_receive(&jvm), &result, 10);
    /* System.nanoTime() stops during a system suspend and get_time_us() does not, so convert by the
     * age of the timestamp. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (at_us)
        *at_us = get_time_us() - (now.tv_sec * 1000000000LL + now.tv_nsec - at_ns) / 1000;
    return result + 1;
}

long long count_channels(const char *subcommand, const char *name) {
    long long count = 0;
    for (int i = 0; i < deployment->node_count; i++)
        count += server_get_integer(deployment->nodes[i], "PUBSUB %s *%s*", subcommand, name);
    return count;
}

static bool has_subscriber(const char *name) {
    return count_channels("CHANNELS", name) > 0 ||
           (java_is_sharded && count_channels("SHARDCHANNELS", name) > 0);
}

static long long count_scripts(void) {
    long long count = 0;
    for (int i = 0; i < deployment->node_count; i++)
        count += server_count_scripts(deployment->nodes[i]);
    return count;
}

long long wait_for_blocked_waiter(const char *name) {
    assert_becomes_true(has_subscriber(name));
    long long before = count_scripts();
    sleep_ms(OBSERVATION_MS);
    return count_scripts() - before;
}

void assert_woken_by_message(const struct handoff handoffs[HANDOFF_COUNT]) {
    int fast_count = 0;
    for (const struct handoff *handoff = handoffs; handoff < handoffs + HANDOFF_COUNT; handoff++) {
        assert_true(handoff->delay_us > 0); /* otherwise the waiter acquired before the release */
        fast_count += handoff->delay_us <= MAX_WAKEUP_DELAY_US &&
                      handoff->scripts_while_blocked <= MAX_SCRIPTS_WHILE_BLOCKED;
    }
    if (fast_count > HANDOFF_COUNT / 2)
        return;
    for (const struct handoff *handoff = handoffs; handoff < handoffs + HANDOFF_COUNT; handoff++)
        print_error("woken after %lld us, with %lld scripts while blocked\n",
                    (long long)handoff->delay_us, handoff->scripts_while_blocked);
    fail();
}

const char *make_unique_name(void) {
    static char names[1000][8];
    static size_t used;
    REQUIRE(used < COUNT_OF(names));
    snprintf(names[used], sizeof names[used], "n%03zu_", used);
    return names[used++];
}

struct locked_options make_waiting_options(void) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = TEST_TIMEOUT_MS;
    return options;
}
