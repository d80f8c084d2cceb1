/* Baseline lock: SET NX with hiredis, and one connection per thread. It has no renewal or re-entry,
 * and waiters poll. */
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"

#define RETRY_US 1000

static const char release_script[] =
    "return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1]) or 0";

static thread_local redisContext *redis;
static thread_local redisReply *release_sha;
static thread_local pid_t thread_id;
static thread_local long acquisition_count;

static redisReply *check_reply(redisReply *reply) {
    if (!reply || reply->type == REDIS_REPLY_ERROR)
        driver_fail("hiredis", reply ? reply->str : redis->errstr);
    return reply;
}

static void connect_thread(struct worker *worker) {
    const char *port = strrchr(worker->job->server, ':') + 1;
    thread_id = gettid();
    redis = redisConnect("127.0.0.1", (int)strtol(port, nullptr, 10));
    release_sha = check_reply(redisCommand(redis, "SCRIPT LOAD %s", release_script));
}

static void disconnect_thread(struct worker *) {
    freeReplyObject(release_sha);
    redisFree(redis);
}

static bool try_lock(const char *key, const char *token) {
    redisReply *reply = check_reply(redisCommand(redis, "SET %s %s NX PX 30000", key, token));
    bool granted = reply->type == REDIS_REPLY_STATUS;
    freeReplyObject(reply);
    return granted;
}

static void lock_before(struct worker *worker, int64_t deadline_ns) {
    char key[JOB_TEXT_SIZE];
    char token[64];
    snprintf(key, sizeof key, "%s%ld", worker->job->name, worker->key);
    snprintf(token, sizeof token, "%d:%ld", (int)thread_id, acquisition_count++);
    while (!try_lock(key, token)) {
        if (driver_get_time_ns() >= deadline_ns) {
            worker->refusal_count++;
            return;
        }
        usleep(RETRY_US);
    }
    driver_body(worker);
    freeReplyObject(
        check_reply(redisCommand(redis, "EVALSHA %s 1 %s %s", release_sha->str, key, token)));
}

static void run_lock(struct worker *worker) {
    lock_before(worker, INT64_MAX);
}

static void run_timed_lock(struct worker *worker) {
    lock_before(worker, driver_get_time_ns() + worker->job->wait_ms * 1000000);
}

int main(void) {
    static const struct operation operations[] = {
        {"lock", run_lock, connect_thread, .finish = disconnect_thread},
        {"timed-lock", run_timed_lock, connect_thread, .finish = disconnect_thread},
        {}};
    return driver_serve((const struct operation *const[]){operations, nullptr});
}
