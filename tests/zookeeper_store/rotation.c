/* A password that changes while clients hold keys. */
#include "zookeeper_store/fixture.h"

/* The ACL ids of app:old and app:new. */
#define OLD_ID "app:NXSyuZZQeiIPi9Pa8KiXbN+97DE="
#define NEW_ID "app:F6NZvpKMHZsgQ+kj6xE/hKLA8/8="
#define ADMIN_ID "admin:F6NZvpKMHZsgQ+kj6xE/hKLA8/8="

#define SET_CHROOT_IDS(...) \
    ensemble_set_digest_acl(ensemble, chroot_path, (const char *[]){__VA_ARGS__, nullptr})

static char password_path[256];

/* Its password file has "old". */
static struct locked_client *open_rotating_client(const char *settings) {
    char *directory = create_temporary_directory();
    (void)snprintf(password_path, sizeof password_path, "%s/password", directory);
    free(directory);
    file_write(password_path, "old\n");
    char *query = format_string("timeout=20000&password_file=%s&%s", password_path, settings);
    struct locked_client *client = open_client(proxy_get_port(proxy), "app@", query);
    free(query);
    return client;
}

static struct locked_client *open_fixed_client(const char *credentials) {
    return open_client(ensemble->servers[0].port, credentials, "timeout=20000");
}

/* At the root, so that no other test's chroot gets a restricted parent. */
static void use_private_chroot(void) {
    *strrchr(chroot_path, '/') = '-';
}

static bool can_lock(struct locked_client *client, const char *key) {
    return locked_lock(key, OPTIONS(client)) == LOCKED_OK &&
           locked_unlock(key, OPTIONS(client)) == LOCKED_OK;
}

TEST(rotation_keeps_a_hold_and_moves_access_to_the_new_password) {
    use_private_chroot();
    struct locked_client *client = open_rotating_client("");
    struct locked_client *old_client = open_fixed_client("app:old@");
    assert_ok(locked_lock("held", OPTIONS(client)));
    SET_CHROOT_IDS(OLD_ID, NEW_ID);
    file_write(password_path, "new\n");
    SET_CHROOT_IDS(NEW_ID);
    assert_becomes_true(can_lock(client, "free"));
    assert_becomes_true(locked_try_lock("held", OPTIONS(old_client)) == LOCKED_UNAVAILABLE);
    proxy_close_connections(proxy);
    assert_becomes_true(can_lock(client, "after-reconnection"));
    assert_ok(locked_unlock("held", OPTIONS(client)));
}

TEST(rotation_lets_clients_with_either_password_exclude_each_other) {
    use_private_chroot();
    struct locked_client *old_client = open_fixed_client("app:old@");
    struct locked_client *new_client = open_fixed_client("app:new@");
    assert_ok(locked_lock("old", OPTIONS(old_client)));
    SET_CHROOT_IDS(OLD_ID, NEW_ID);
    assert_becomes_true(locked_try_lock("old", OPTIONS(new_client)) == LOCKED_BUSY);
    struct locked_holder holder;
    assert_becomes_true(locked_get_holder("old", OPTIONS(new_client), &holder) == LOCKED_OK);
    assert_ok(locked_lock("new", OPTIONS(new_client)));
    assert_status(locked_try_lock("new", OPTIONS(old_client)), LOCKED_BUSY);
    assert_status(locked_try_lock("new", OPTIONS(open_fixed_client("app:wrong@"))),
                  LOCKED_UNAVAILABLE);
    assert_ok(locked_unlock("old", OPTIONS(old_client)));
    assert_ok(locked_unlock("new", OPTIONS(new_client)));
}

TEST(rotation_revokes_the_old_password_if_the_chroot_has_entries_for_other_users) {
    use_private_chroot();
    struct locked_client *client = open_rotating_client("");
    struct locked_client *old_client = open_fixed_client("app:old@");
    assert_ok(locked_lock("held", OPTIONS(client)));
    file_write(password_path, "new\n");
    SET_CHROOT_IDS(NEW_ID, ADMIN_ID, "anyone");
    assert_becomes_true(can_lock(client, "free"));
    assert_becomes_true(locked_try_lock("held", OPTIONS(old_client)) == LOCKED_UNAVAILABLE);
    assert_ok(locked_unlock("held", OPTIONS(client)));
}

TEST(rotation_keeps_a_client_with_a_revoked_password_from_changing_acls) {
    use_private_chroot();
    ensemble_create_node(ensemble, chroot_path);
    SET_CHROOT_IDS(OLD_ID, NEW_ID);
    struct locked_client *old_client = open_fixed_client("app:old@");
    assert_true(can_lock(old_client, "first"));
    assert_ok(locked_lock("held", OPTIONS(old_client)));
    SET_CHROOT_IDS(NEW_ID, "anyone");
    sleep_ms(1100); /* two reads of the chroot's ACL, which must have no effect */
    assert_status(locked_try_lock("held", OPTIONS(open_fixed_client("app:new@"))), LOCKED_BUSY);
    locked_unlock("held", OPTIONS(old_client));
}

struct load {
    struct locked_client *client;
    atomic_bool is_stopped;
    atomic_int thread_count, failure_count;
};

static void *lock_repeatedly(void *argument) {
    struct load *load = argument;
    char *key = format_string("load-%d", load->thread_count++);
    while (!load->is_stopped)
        load->failure_count += !can_lock(load->client, key);
    free(key);
    return nullptr;
}

/* Under an open chroot, only the holder's own login gives the new password access to its key. */
TEST(rotation_under_load_logs_in_again_and_fails_no_call) {
    use_private_chroot();
    ensemble_create_node(ensemble, chroot_path);
    struct locked_client *client = open_rotating_client("");
    struct locked_client *new_client = open_fixed_client("app:new@");
    assert_ok(locked_lock("held", OPTIONS(client)));
    assert_status(locked_try_lock("held", OPTIONS(new_client)), LOCKED_UNAVAILABLE);
    static struct load load;
    load.client = client;
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(pthread_create(&threads[i], nullptr, lock_repeatedly, &load) == 0);
    file_write(password_path, "new\n");
    WAIT_UNTIL(locked_try_lock("held", OPTIONS(new_client)) == LOCKED_BUSY);
    load.is_stopped = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], nullptr);
    assert_int_equal(load.failure_count, 0);
    assert_ok(locked_unlock("held", OPTIONS(client)));
}

TEST(rotation_gives_a_new_session_the_latest_and_the_previous_password) {
    use_private_chroot();
    ensemble_create_node(ensemble, chroot_path);
    const char *const ids[] = {OLD_ID, NEW_ID};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        SET_CHROOT_IDS(ids[i]);
        struct locked_client *client = open_rotating_client("");
        file_write(password_path, "new\n");
        assert_true(can_lock(client, ids[i]));
    }
}
