/* Pops on a primary whose replica does not acknowledge them. */
#include "fixture.h"

static const struct locked_object object = {.name = "object"};

static struct test_server *get_primary(void) {
    return deployment->nodes[0];
}

static struct test_server *get_replica(void) {
    return deployment->nodes[1];
}

/* WAIT lasts a sixth of `timeout`. */
static int connect_client(void **) {
    server_resume(get_replica());
    server_execute(get_primary(), "ACL SETUSER default +@all");
    server_execute(get_primary(), "FLUSHALL");
    reconfigure_client(get_primary()->url, "timeout=1800");
    WAIT_UNTIL(locked_object_delete(object, nullptr) == LOCKED_OK);
    return 0;
}

typedef enum locked_status pop_function(struct locked_object object, struct locked_value *element);

static enum locked_status pop_lowest(struct locked_object set, struct locked_value *member) {
    return locked_sorted_pop_first(set, member, nullptr);
}

static enum locked_status take_last(struct locked_object deque, struct locked_value *element) {
    return locked_deque_take_last(deque, 0, element);
}

/* Leaves the replica paused. */
static void assert_returned(pop_function *pop, const char *fill_command, const char *expected) {
    connect_client(nullptr);
    server_pause(get_replica());
    server_execute(get_primary(), fill_command, nullptr);
    struct locked_value element;
    assert_ok(pop(object, &element));
    assert_true(locked_write_uncertain());
    assert_true(compare_and_free_value(&element, expected));
}

static void an_unacknowledged_pop_returns_its_element_as_uncertain(void **) {
    assert_returned(take_last, "RPUSH object a b", "b");
    assert_string_equal(server_get_text(get_primary(), "LRANGE object 0 -1"), "a");
    assert_returned(locked_set_pop, "SADD object a", "a");
    assert_returned(pop_lowest, "ZADD object 1.5 a 2 b", "a");
}

static void later_pops_remove_nothing_until_the_replica_acknowledges(void **) {
    assert_returned(locked_queue_poll, "RPUSH object a b c", "a");
    long long pop_count = server_count_commands(get_primary(), "lpop");
    struct locked_value element;
    assert_status(locked_queue_poll(object, &element), LOCKED_UNAVAILABLE);
    assert_false(locked_write_uncertain());
    assert_int_equal(server_count_commands(get_primary(), "lpop"), pop_count);
    server_resume(get_replica());
    assert_becomes_true(locked_queue_poll(object, &element) == LOCKED_OK);
    assert_true(compare_and_free_value(&element, "b"));
    assert_becomes_true(server_get_integer(get_replica(), "LLEN object") == 1);
}

static bool is_take_uncertain;

static int take_element(void *element, int) {
    enum locked_status status = locked_queue_take(object, TEST_TIMEOUT_MS, element);
    is_take_uncertain = locked_write_uncertain();
    return (int)status;
}

static enum locked_status offer_to_blocked_consumer(struct locked_value *element) {
    long long blpop_count = server_count_commands(get_primary(), "blpop");
    struct task *consumer = task_start(take_element, element, 0);
    WAIT_UNTIL(server_count_commands(get_primary(), "blpop") > blpop_count);
    server_execute(get_primary(), "RPUSH object a");
    return (enum locked_status)task_join(consumer);
}

static void assert_blocking_pop_is_uncertain(void) {
    struct locked_value element;
    assert_ok(offer_to_blocked_consumer(&element));
    assert_true(is_take_uncertain);
    assert_true(compare_and_free_value(&element, "a"));
    assert_int_equal(server_get_integer(get_primary(), "EXISTS object"), 0);
}

static void an_unacknowledged_blocking_pop_is_uncertain(void **) {
    server_pause(get_replica());
    assert_blocking_pop_is_uncertain();
}

static void an_acknowledged_blocking_pop_succeeds(void **) {
    reconfigure_client(get_primary()->url, nullptr);
    struct locked_value element;
    assert_ok(offer_to_blocked_consumer(&element));
    assert_false(is_take_uncertain);
    assert_true(compare_and_free_value(&element, "a"));
    assert_int_equal(server_get_integer(get_replica(), "EXISTS object"), 0);
}

static void a_blocking_pop_without_permission_to_confirm_is_uncertain(void **) {
    server_execute(get_primary(), "ACL SETUSER default -lpush");
    assert_blocking_pop_is_uncertain();
}

static void a_pop_without_replicas_is_one_command(void **) {
    struct test_server *server = server_start(nullptr);
    reconfigure_client(server->url, nullptr);
    assert_ok(locked_object_delete(object, nullptr));
    long long ping_count = server_count_commands(server, "ping");
    int64_t start_ms = get_time_ms();
    for (int i = 0; i < 100; i++) {
        assert_ok(locked_queue_offer(object, T("a")));
        assert_value(locked_queue_poll(object, &value), "a");
    }
    /* The replicas are counted once a second. */
    assert_in_range(server_count_commands(server, "ping") - ping_count, 0,
                    1 + (get_time_ms() - start_ms) / 1000);
    reconfigure_client(get_primary()->url, nullptr);
    server_stop(server);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_unacknowledged_blocking_pop_is_uncertain, connect_client),
        cmocka_unit_test_setup(an_acknowledged_blocking_pop_succeeds, connect_client),
        cmocka_unit_test(an_unacknowledged_pop_returns_its_element_as_uncertain),
        cmocka_unit_test(later_pops_remove_nothing_until_the_replica_acknowledges),
        cmocka_unit_test_setup(a_blocking_pop_without_permission_to_confirm_is_uncertain,
                               connect_client),
        cmocka_unit_test(a_pop_without_replicas_is_one_command),
    };
    child_dispatch(argc, argv);
    deployment = deployment_start(DEPLOY_REPLICATED, nullptr);
    export_deployment_url(nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
