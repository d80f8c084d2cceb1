/* Keys as nodes: their names, their number and their removal. */
#include "zookeeper_store/fixture.h"

#include "store/registry.h"
#include "store/zookeeper/state.h"

TEST(any_key_has_a_node_of_its_own_until_it_is_idle) {
    static const char *const texts[] = {
        ".",         "..",  "a/b",          "a%2Fb",        "/",
        "zookeeper", "é中", "\xEF\xBF\xBD", "\xEE\x80\x80", "\xF0\x9F\x98\x80",
        "\xC2\x85"};
    char bytes[UINT8_MAX + 1][2];
    struct locked_bytes keys[COUNT_OF(bytes) + COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        bytes[i][0] = (char)i;
        bytes[i][1] = '\xA9';
        keys[i] = (struct locked_bytes){bytes[i], 2};
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        keys[COUNT_OF(bytes) + i] = to_bytes(texts[i]);
    assert_ok(locked_lock_bytes(keys, COUNT_OF(keys), OPTIONS(client_a)));
    assert_int_equal(count_nodes(), 2 * COUNT_OF(keys));
    for (size_t i = 0; i < COUNT_OF(keys); i += 3)
        assert_status(locked_lock_bytes(&keys[i], 1, OPTIONS(client_b, .wait = 0)), LOCKED_BUSY);
    assert_ok(locked_unlock_bytes(keys, COUNT_OF(keys), OPTIONS(client_a)));
    assert_becomes_true(count_nodes() == 0);
}

TEST(closing_a_client_removes_its_idle_keys) {
    struct locked_client *client;
    assert_ok(locked_client_open(getenv("LOCKED_URL"), &client));
    assert_ok(locked_lock("k", OPTIONS(client)));
    assert_ok(locked_unlock("k", OPTIONS(client)));
    assert_ok(locked_client_close(client, TEST_TIMEOUT_MS));
    assert_becomes_true(count_nodes() == 0);
}

TEST(a_key_above_the_length_limit_is_refused) {
    char key[ZOOKEEPER_MAX_NAME_SIZE + 2] = {};
    memset(key, '/', ZOOKEEPER_MAX_NAME_SIZE);
    assert_ok(locked_lock(key, OPTIONS(client_a)));
    key[ZOOKEEPER_MAX_NAME_SIZE] = '/';
    assert_status(locked_lock(key, OPTIONS(client_a)), LOCKED_INVALID);
    assert_contains(locked_last_error(), "1024");
}

/* Locks keys of `size` bytes in lists of 100, until one fails. Returns how many it holds. */
static int lock_many_keys(int count, int size) {
    enum {
        LIST_SIZE = 100
    };
    int held_count = 0;
    for (bool is_locked = true; is_locked && held_count < count;) {
        char *keys[LIST_SIZE];
        for (int i = 0; i < LIST_SIZE; i++)
            keys[i] = format_string("%0*d", size, held_count + i);
        is_locked = locked_lock_all((const char **)keys, LIST_SIZE, OPTIONS(client_a)) == LOCKED_OK;
        held_count += is_locked ? LIST_SIZE : 0;
        for (int i = 0; i < LIST_SIZE; i++)
            free(keys[i]);
    }
    return held_count;
}

/* Watches for all of them would not fit in the packet that restores them. */
TEST(ten_thousand_holds_survive_a_reconnection) {
    uint64_t mark = locked_mark();
    assert_int_equal(lock_many_keys(10000, 120), 10000);
    /* A hold is watched before it is described. */
    char *last_key = format_string("%0120d", 9999);
    struct locked_holder holder;
    assert_becomes_true(locked_get_holder(last_key, OPTIONS(client_b), &holder) == LOCKED_OK &&
                        holder.age_ms >= 0);
    free(last_key);
    proxy_close_connections(proxy);
    assert_ok(locked_lock("k", OPTIONS(client_a)));
    assert_true(locked_still_held());
    assert_ok(locked_unwind(mark));
}

TEST(a_session_never_has_more_nodes_than_the_server_can_log) {
    assert_int_equal(lock_many_keys(3000, 1000), 1800);
    assert_status(locked_last_status(), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "2000000 bytes");
}

static enum store_outcome send_request(struct store *store, enum store_operation operation,
                                       enum store_kind kind, uint64_t serial) {
    struct operation scratch;
    struct store_request request = {.operation = operation,
                                    .kind = kind,
                                    .name = to_bytes("k"),
                                    .serial = serial,
                                    .parameters.ttl_ms = TEST_TIMEOUT_MS,
                                    .scratch = &scratch};
    store->operations->call(store, &request, add_ms(read_clock(), TEST_TIMEOUT_MS));
    assert_true(!has_failed(&request.result) || request.result.error.transient);
    return request.result.outcome;
}

static struct store *open_store_with_max_sequence(struct settings *settings, int32_t max_sequence) {
    struct error error;
    assert_true(locked_settings_parse(getenv("LOCKED_URL"), settings, &error));
    assert_true(locked_loop_retain(&error));
    struct store *store = locked_store_open(settings, &error);
    CONTAINER_OF(store, struct zookeeper_store, base)->max_sequence = max_sequence;
    return store;
}

static void close_store(struct store *store, struct settings *settings) {
    store->operations->close(store);
    locked_loop_release();
    locked_settings_free(settings);
}

TEST(a_key_is_recreated_before_its_sequence_numbers_end) {
    struct settings settings;
    struct store *store = open_store_with_max_sequence(&settings, 2);
    int failure_count = 0;
    for (uint64_t serial = 1; serial <= 8; serial++) {
        if (send_request(store, STORE_ACQUIRE, STORE_EXCLUSIVE, serial) == STORE_ACCEPTED)
            assert_int_equal(send_request(store, STORE_RELEASE, STORE_EXCLUSIVE, serial),
                             STORE_ACCEPTED);
        else
            failure_count++;
    }
    close_store(store, &settings);
    assert_in_range(failure_count, 1, 2);
}

/* The last reader's attempt deletes the key's node in vain, because the others still hold it. */
TEST(a_key_that_could_not_be_recreated_is_removed_once_it_is_idle) {
    constexpr uint64_t HOLDER_COUNT = 3;
    struct settings settings;
    struct store *store = open_store_with_max_sequence(&settings, HOLDER_COUNT - 1);
    for (uint64_t serial = 1; serial <= HOLDER_COUNT + 1; serial++)
        assert_int_equal(send_request(store, STORE_ACQUIRE, STORE_READ, serial),
                         serial <= HOLDER_COUNT ? STORE_ACCEPTED : STORE_NOT_APPLIED);
    for (uint64_t serial = 1; serial <= HOLDER_COUNT; serial++)
        assert_int_equal(send_request(store, STORE_RELEASE, STORE_READ, serial), STORE_ACCEPTED);
    POLL_UNTIL(count_nodes() == 0, TEST_TIMEOUT_MS, )
    int node_count = count_nodes();
    close_store(store, &settings);
    assert_int_equal(node_count, 0);
}

/* The writer's new node gets the sequence number of the last reader's deleted one. */
static void check_reader_after_recreation(struct store *reader, struct store *writer,
                                          uint64_t reader_count) {
    for (uint64_t serial = 1; serial <= reader_count; serial++)
        assert_int_equal(send_request(reader, STORE_ACQUIRE, STORE_READ, serial), STORE_ACCEPTED);
    ensemble_delete_nodes(ensemble, chroot_path);
    for (uint64_t serial = 1; serial <= reader_count; serial++) {
        assert_int_equal(send_request(writer, STORE_ACQUIRE, STORE_WRITE, serial), STORE_ACCEPTED);
        if (serial < reader_count)
            send_request(writer, STORE_RELEASE, STORE_WRITE, serial);
    }
    assert_int_equal(send_request(reader, STORE_ACQUIRE, STORE_READ, reader_count + 1),
                     STORE_REJECTED);
}

TEST(a_reader_does_not_join_readers_whose_key_was_recreated) {
    struct settings settings;
    struct error error;
    assert_true(locked_settings_parse(getenv("LOCKED_URL"), &settings, &error));
    assert_true(locked_loop_retain(&error));
    /* A listing is sent with each create only while a key has few claims. */
    for (uint64_t reader_count = 1; reader_count <= 20; reader_count += 19) {
        struct store *reader = locked_store_open(&settings, &error);
        struct store *writer = locked_store_open(&settings, &error);
        check_reader_after_recreation(reader, writer, reader_count);
        reader->operations->close(reader);
        writer->operations->close(writer);
        ensemble_delete_nodes(ensemble, chroot_path);
    }
    locked_loop_release();
    locked_settings_free(&settings);
}
