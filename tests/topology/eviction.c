/* A server whose eviction policy changes while a client is connected. */
#include "topology/fixture.h"

static enum locked_status lock_and_unlock(const char *key) {
    enum locked_status status = locked_try_lock(key, WITH());
    return status == LOCKED_OK ? locked_unlock(key, nullptr) : status;
}

TEST(new_locks_are_refused_and_rolled_back_while_held_ones_stay) {
    deploy(DEPLOY_SINGLE, (struct deployment_options){}, "watchdog=120000");
    assert_ok(locked_lock("held", WITH()));
    server_execute(server, "CONFIG SET maxmemory-policy allkeys-lru");
    server_execute(server, "CONFIG SET maxmemory 100mb");
    assert_becomes_true(lock_and_unlock("key") == LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "allow_eviction=true");
    assert_becomes_true(!has_lock(0, "key"));
    assert_true(has_lock(0, "held"));
    assert_ok(locked_unlock("held", nullptr));
    server_execute(server, "CONFIG SET maxmemory 0");
    assert_becomes_true(lock_and_unlock("key") == LOCKED_OK);
}
