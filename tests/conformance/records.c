/* Holder records and wait records. */
#include "conformance/harness.h"

#include "store/holder_record.h"
#include "store/wait_record.h"

static struct locked_holder get_holder(enum store_kind kind) {
    struct locked_holder holder;
    assert_accepted(SEND(create_owner(store_b, kind), STORE_GET_HOLDER, .holder = &holder));
    return holder;
}

static struct store_result put_holder(struct owner *owner, const char *label, int64_t age_ms) {
    static const struct locked_site site = {.function = "pay", .file = "pay.c", .line = 7};
    char buffer[MAX_HOLDER_RECORD_SIZE];
    return SEND(owner, STORE_PUT_HOLDER, .record = encode_holder_record(&site, label, buffer),
                .age_ms = age_ms);
}

static constexpr char wait_data[] = "1 2\0\n";
#define WAIT_DATA .record = {wait_data, sizeof wait_data}

static int count_waits(int64_t limit) {
    struct wait_record *records = assert_accepted(SEND(create_owner(store_b, STORE_EXCLUSIVE),
                                                       STORE_LIST_WAITS, .limit = limit))
                                      .wait_records;
    int count = 0;
    for (const struct wait_record *record = records; record != nullptr; record = record->next) {
        assert_int_equal(record->size, sizeof wait_data);
        assert_memory_equal(record->data, wait_data, sizeof wait_data);
        count++;
    }
    free_wait_records(&records);
    return count;
}

TEST(a_holder_record_is_returned_only_with_its_grant) {
    SKIP_IF(!store_a->reads_records);
    FOR_EACH_LEASED_KIND(kind) {
        assert_rejected(put_holder(create_owner(store_a, kind), "absent", 0));
        assert_int_equal(get_holder(kind).count, 0);
        struct owner *owner = create_holder(store_a, kind);
        assert_int_equal(get_holder(kind).age_ms, -1);
        assert_accepted(put_holder(owner, "trace 1", 5000));
        struct locked_holder holder = get_holder(kind);
        assert_int_equal(holder.count, 1);
        assert_in_range(holder.age_ms, 5000, 5000 + TEST_TIMEOUT_MS);
        assert_string_equal(holder.function, "pay");
        assert_string_equal(holder.file, "pay.c");
        assert_int_equal(holder.line, 7);
        assert_string_equal(holder.label, "trace 1");

        assert_accepted(SEND(owner, STORE_REMOVE_HOLDER));
        assert_string_equal(get_holder(kind).label, "");
        assert_accepted(put_holder(owner, "trace 1", 5000));
        assert_accepted(SEND(owner, STORE_RELEASE));
        create_holder(store_a, kind);
        assert_string_equal(get_holder(kind).label, "");
    }
}

TEST(the_oldest_holder_is_described) {
    SKIP_IF(!store_a->reads_records);
    create_holder(store_a, STORE_READ);
    assert_accepted(put_holder(create_holder(store_a, STORE_READ), "oldest", 900000));
    assert_accepted(put_holder(create_holder(store_b, STORE_READ), "younger", 1000));
    assert_int_equal(get_holder(STORE_READ).count, 3);
    assert_string_equal(get_holder(STORE_READ).label, "oldest");
}

TEST(a_wait_record_is_listed_only_with_its_grant) {
    SKIP_IF(!store_a->reads_records);
    FOR_EACH_LEASED_KIND(kind) {
        assert_rejected(SEND(create_owner(store_a, kind), STORE_PUT_WAIT, WAIT_DATA));
        struct owner *owner = create_holder(store_a, kind);
        assert_accepted(SEND(owner, STORE_PUT_WAIT, WAIT_DATA));
        assert_accepted(SEND(owner, STORE_PUT_WAIT, WAIT_DATA));
        assert_int_equal(count_waits(8), 1);
        assert_accepted(SEND(owner, STORE_REMOVE_WAIT));
        assert_int_equal(count_waits(8), 0);
        assert_accepted(SEND(owner, STORE_PUT_WAIT, WAIT_DATA));
        assert_accepted(SEND(owner, STORE_RELEASE));
        assert_int_equal(count_waits(8), 0);
    }
}

TEST(wait_records_expire_and_are_listed_up_to_a_limit) {
    SKIP_IF(!store_a->reads_records);
    struct owner *reader = create_holder(store_a, STORE_READ);
    struct owner *writer = create_owner(store_a, STORE_WRITE);
    assert_rejected(SEND(writer, STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS));
    for (int i = 0; i < 2; i++, writer->deduplication_id++)
        assert_accepted(SEND(writer, STORE_PUT_WAIT, WAIT_DATA, .blocks_readers = true));
    assert_int_equal(count_waits(2), 2);
    assert_int_equal(count_waits(1), 0);
    assert_accepted(SEND(reader, STORE_PUT_WAIT, WAIT_DATA, .ttl_ms = SHORT_TTL_MS));
    assert_becomes_true(count_waits(8) == 2);
}
