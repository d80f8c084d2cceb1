/* Node names, node data and the session's lease. Needs no server. */
#include "support/test.h"

#include <stdlib.h>

#include "store/zookeeper/node_data.h"
#include "store/zookeeper/node_name.h"
#include "store/zookeeper/session_lease.h"

static void assert_escaped(struct locked_bytes name, const char *expected) {
    char node_name[64], unescaped[64];
    assert_int_equal(locked_zookeeper_escape_name(name, node_name), strlen(expected));
    assert_string_equal(node_name, expected);
    assert_true(bytes_equal(name, (struct locked_bytes){unescaped, locked_zookeeper_unescape_name(
                                                                       node_name, unescaped)}));
}

static void names_escape_only_what_the_server_rejects(void **) {
    static const char *const cases[][2] = {{"lock:order:42 é中", "lock:order:42 é中"},
                                           {"a/b%2F", "a%2Fb%252F"},
                                           {"", "%"},
                                           {"%", "%25"},
                                           {".", "%2E"},
                                           {"..", "%2E."},
                                           {"...", "..."},
                                           {"zookeeper", "%7Aookeeper"},
                                           {"\x7F\xC2\x9F", "%7F%C2%9F"},
                                           {"\xEE\x80\x80", "%EE%80%80"},
                                           {"\xED\xA0\x80", "%ED%A0%80"},
                                           {"\xEF\xBF\xBD", "%EF%BF%BD"},
                                           {"\xC0\xAF\xE4\xB8", "%C0%AF%E4%B8"},
                                           {"\xF0\x9F\x98\x80", "%F0%9F%98%80"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_escaped(to_bytes(cases[i][0]), cases[i][1]);
    assert_escaped((struct locked_bytes){"a\0b", 3}, "a%00b");
}

static void assert_node(struct node_info info, const char *expected, const char *suffix) {
    char node_name[NODE_NAME_SIZE];
    info.client_id = 0xab;
    info.serial = 12;
    info.sequence = 7;
    locked_zookeeper_format_node(&info, node_name);
    assert_string_equal(node_name, expected);
    char *complete_name = format_string("%s%s", node_name, suffix);
    struct node_info parsed = locked_zookeeper_parse_node(complete_name);
    free(complete_name);
    assert_true(parsed.client_id == 0xab && parsed.serial == 12 && parsed.sequence == 7);
    assert_true(parsed.role == info.role && parsed.style == info.style);
    assert_true(parsed.cost == info.cost && parsed.limit == info.limit);
}

static void children_have_the_stored_format(void **) {
    assert_node((struct node_info){.role = ROLE_WRITER, .style = STYLE_MUTEX},
                "00000000000000ab-12-__WRIT__!lock-", "0000000007");
    assert_node((struct node_info){.role = ROLE_WRITER, .style = STYLE_READ_WRITE},
                "00000000000000ab-12-lock-!__WRIT__", "0000000007");
    assert_node((struct node_info){.role = ROLE_READER, .style = STYLE_READ_WRITE},
                "00000000000000ab-12-lock-!__READ__", "0000000007");
    assert_node((struct node_info){.role = ROLE_READER, .style = STYLE_BOTH},
                "00000000000000ab-12-lock-0000000007__READ__0000000007", "");
    assert_node((struct node_info){.role = ROLE_PERMIT, .cost = 2, .limit = 5},
                "00000000000000ab-12-permit-2-of-5-", "0000000007");
}

static void an_unknown_child_is_a_writer_before_all_others(void **) {
    char reader[] = "_c_1f-__READ__0000000003", writer[] = "_c_2e-__WRIT__0000000003",
         mutex[] = "_c_3d-lock-0000000001", unknown[] = "notes";
    struct child_list *list =
        locked_zookeeper_sort_children((char *[]){reader, writer, mutex, unknown}, 4);
    const char *const expected[] = {unknown, mutex, writer, reader};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(list->nodes[i].name, expected[i]);
        assert_int_equal(list->nodes[i].info.role, i == 3 ? ROLE_READER : ROLE_WRITER);
        assert_int_equal(list->nodes[i].info.client_id, 0);
    }
    free(list);
}

static void truncated_data_describes_only_the_owner(void **) {
    static const char data[] = "host/42/00000000000000ab:2\nX0 1:?H1000 16:pay\0pay.c\0"
                               "7\0abc";
    struct locked_holder holder;
    for (size_t size = sizeof "host/42/00000000000000ab:2"; size <= sizeof data; size++) {
        char *copy = memcpy(allocate_zeroed(size), data, size);
        locked_zookeeper_describe_holder((struct locked_bytes){copy, size}, &holder);
        free(copy);
        assert_string_equal(holder.host, "host");
        assert_int_equal(holder.pid, 42);
        assert_string_equal(holder.label, size == sizeof data ? "abc" : "");
    }
    assert_string_equal(holder.function, "pay");
    assert_true(holder.age_ms > 0);
}

#define TIMEOUT (48 * SECOND)
#define DRIFT (TIMEOUT / 100)

static nanos commit_write(struct session_lease *lease, nanos sent_at) {
    record_activity(lease, sent_at, sent_at);
    return get_session_lease_end(lease, sent_at);
}

/* Returns the lease end of the last. */
static nanos send_heartbeats(struct session_lease *lease, nanos duration) {
    nanos lease_end = 0;
    for (nanos end = lease->last_activity + duration; lease->last_activity < end;)
        lease_end = commit_write(lease, lease->last_activity + get_heartbeat_interval(lease));
    return lease_end;
}

static void a_lease_counts_only_activity_that_the_leader_knows(void **) {
    struct session_lease lease = {};
    record_disconnection(&lease, 100 * SECOND);
    record_connection(&lease, TIMEOUT);
    assert_int_equal(send_heartbeats(&lease, 60 * SECOND), 192 * SECOND - DRIFT);

    /* A pause from 160 s to 200 s. */
    assert_int_equal(commit_write(&lease, 200 * SECOND), 160 * SECOND + TIMEOUT - DRIFT);
    assert_int_equal(commit_write(&lease, 206 * SECOND), 160 * SECOND + TIMEOUT - DRIFT);
    assert_int_equal(send_heartbeats(&lease, 12 * SECOND), 250 * SECOND - DRIFT);

    /* The reply to a handshake after 220 s arrives at 260 s. */
    record_disconnection(&lease, 220 * SECOND);
    record_connection(&lease, TIMEOUT);
    assert_int_equal(commit_write(&lease, 260 * SECOND), 220 * SECOND + TIMEOUT - DRIFT);
}

static void a_lease_ignores_heartbeats_that_arrive_with_the_write(void **) {
    struct session_lease lease = {};
    record_disconnection(&lease, 100 * SECOND);
    record_connection(&lease, TIMEOUT);
    send_heartbeats(&lease, 60 * SECOND);
    /* The connection stalls from 160 s to 190 s. */
    for (nanos sent_at = 163 * SECOND; sent_at <= 190 * SECOND; sent_at += 3 * SECOND)
        record_activity(&lease, sent_at, 190 * SECOND);
    assert_int_equal(get_session_lease_end(&lease, 190 * SECOND), 160 * SECOND + TIMEOUT - DRIFT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_escape_only_what_the_server_rejects),
        cmocka_unit_test(children_have_the_stored_format),
        cmocka_unit_test(an_unknown_child_is_a_writer_before_all_others),
        cmocka_unit_test(truncated_data_describes_only_the_owner),
        cmocka_unit_test(a_lease_ignores_heartbeats_that_arrive_with_the_write),
        cmocka_unit_test(a_lease_counts_only_activity_that_the_leader_knows)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
