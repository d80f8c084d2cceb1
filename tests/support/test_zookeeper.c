/* The faults that the ZooKeeper suites rely on do what they say. */
#include "support/test.h"
#include "support/zookeeper.h"

#include <stdlib.h>
#include <zookeeper/zookeeper.h>

static struct zookeeper_ensemble *ensemble;

static void test_nodes_are_listed_and_deleted(void **) {
    ensemble_create_node(ensemble, "/a");
    ensemble_create_node(ensemble, "/a/c");
    ensemble_create_node(ensemble, "/a/b");
    char *paths = ensemble_list_nodes(ensemble, "/");
    assert_string_equal(paths, "/a/b\n/a/c\n/a\n");
    free(paths);
    ensemble_delete_nodes(ensemble, "/a");
    assert_int_equal(ensemble_count_nodes(ensemble, "/"), 0);
}

static void test_proxy_drops_the_reply_of_an_executed_request(void **) {
    struct fault_proxy *proxy = ensemble->servers[0].proxy;
    char *host = format_string("127.0.0.1:%d", proxy_get_port(proxy));
    zoo_set_debug_level(0);
    zhandle_t *session = zookeeper_init(host, nullptr, TEST_TIMEOUT_MS, nullptr, nullptr, 0);
    ensemble_create_node(ensemble, "/first");
    ensemble_create_node(ensemble, "/second");
    proxy_drop_reply(proxy, "/second");
    assert_int_equal(zoo_delete(session, "/first", -1), ZOK);
    assert_int_equal(zoo_delete(session, "/second", -1), ZCONNECTIONLOSS);
    assert_becomes_true(ensemble_count_nodes(ensemble, "/") == 0);
    zookeeper_close(session);
    free(host);
}

static void test_isolated_leader_is_replaced(void **) {
    int leader = ensemble_find_leader(ensemble);
    ensemble_isolate(ensemble, leader);
    assert_becomes_true(!ensemble_is_serving(ensemble, leader));
    assert_int_not_equal(ensemble_find_leader(ensemble), leader);
    ensemble_heal(ensemble);
    ensemble_await_serving(ensemble);
}

static void test_data_survives_a_killed_leader(void **) {
    int leader = ensemble_find_leader(ensemble);
    ensemble_create_node(ensemble, "/kept");
    ensemble_kill(ensemble, leader);
    assert_int_not_equal(ensemble_find_leader(ensemble), leader);
    assert_int_equal(ensemble_count_nodes(ensemble, "/"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nodes_are_listed_and_deleted),
        cmocka_unit_test(test_proxy_drops_the_reply_of_an_executed_request),
        cmocka_unit_test(test_isolated_leader_is_replaced),
        cmocka_unit_test(test_data_survives_a_killed_leader),
    };
    ensemble = ensemble_start(&(struct zookeeper_options){.is_replicated = true});
    int failure_count = cmocka_run_group_tests(tests, nullptr, nullptr);
    ensemble_stop(ensemble);
    return failure_count;
}
