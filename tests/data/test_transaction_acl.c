/* Transactions of a user whose ACL denies commands. */
#include "fixture.h"

#include <stdlib.h>

static struct test_server *get_server(void) {
    return deployment->nodes[0];
}

/* `multi_rule` is "+multi" or "-multi". */
static void deny_command(const char *command, const char *multi_rule) {
    server_execute(get_server(), "ACL SETUSER limited +@all %s -%s", multi_rule, command);
}

/* Commits one write of each type. */
static enum locked_status commit_writes(size_t value_size) {
    static const char value[40000];
    struct locked_transaction *transaction;
    assert_ok(locked_transaction_begin(nullptr, &transaction));
    locked_transaction_bucket_set(transaction, "bucket", locked_binary(value, value_size),
                                  LOCKED_NO_TTL);
    locked_transaction_map_put(transaction, "map", T("field"), T("value"));
    locked_transaction_set_add(transaction, "set", T("member"));
    locked_transaction_queue_offer(transaction, "queue", T("element"));
    locked_transaction_map_remove(transaction, "old-map", T("field"));
    locked_transaction_set_remove(transaction, "old-set", T("member"));
    locked_transaction_delete(transaction, "deleted");
    return locked_transaction_commit(transaction);
}

static void assert_nothing_written(const char *denied_command, size_t value_size) {
    static const char *const multi_rules[] = {"+multi", "-multi"};
    for (size_t i = 0; i < COUNT_OF(multi_rules); i++) {
        deny_command(denied_command, multi_rules[i]);
        assert_status(commit_writes(value_size), LOCKED_UNAVAILABLE);
        assert_int_equal(server_count_keys(get_server()), 0);
        assert_false(locked_write_uncertain());
        assert_contains(locked_last_error(), denied_command);
    }
}

static void a_denied_write_prevents_every_write(void **) {
    static const char *const commands[] = {"set",  "hset", "sadd",  "rpush",
                                           "hdel", "srem", "unlink"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_nothing_written(commands[i], 1);
        assert_nothing_written(commands[i], 40000);
    }
}

static void a_denied_size_command_prevents_every_write(void **) {
    assert_nothing_written("hlen", 1);
    assert_nothing_written("scard", 1);
}

static void a_commit_is_applied_once_without_the_transaction_commands(void **) {
    static const char *const commands[] = {"multi", "discard", "exec", "watch"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        deny_command(commands[i], "+multi");
        assert_ok(commit_writes(1));
        assert_ok(commit_writes(1));
        assert_int_equal(server_get_integer(get_server(), "LLEN queue"), 2 * (i + 1));
    }
}

static void a_user_without_multi_commits_exactly_its_writes(void **) {
    server_execute(get_server(), "ACL SETUSER limited -@all +@read +@write +@scripting +@pubsub "
                                 "+@connection -@dangerous +time +wait +info");
    server_execute(get_server(), "MSET deleted 1 bucket 1");
    server_execute(get_server(), "HSET old-map field 1 other 2");
    server_execute(get_server(), "RPUSH queue first");
    assert_ok(commit_writes(1));
    assert_int_equal(server_count_keys(get_server()), 5);
    assert_stored("old-map", "other 2", "HGETALL old-map");
    assert_stored("map", "field value", "HGETALL map");
    assert_stored("set", "member", "SMEMBERS set");
    assert_stored("queue", "first element", "LRANGE queue 0 -1");
}

static void a_full_server_refuses_a_user_without_multi(void **) {
    deny_command("multi", "-multi");
    server_execute(get_server(), "SET deleted 1");
    server_execute(get_server(), "CONFIG SET maxmemory 1");
    enum locked_status status = commit_writes(1);
    server_execute(get_server(), "CONFIG SET maxmemory 0");
    assert_int_equal(status, LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "OOM");
    assert_stored("deleted", "deleted", "KEYS *");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_denied_write_prevents_every_write),
        DATA_TEST(a_denied_size_command_prevents_every_write),
        DATA_TEST(a_commit_is_applied_once_without_the_transaction_commands),
        DATA_TEST(a_user_without_multi_commits_exactly_its_writes),
        DATA_TEST(a_full_server_refuses_a_user_without_multi),
    };
    fixture_start(argc, argv, nullptr);
    server_execute(get_server(), "ACL SETUSER limited on >secret ~* +@all");
    char *url = format_string("redis://limited:secret@127.0.0.1:%d", get_server()->port);
    set_locked_url(url, nullptr);
    free(url);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
