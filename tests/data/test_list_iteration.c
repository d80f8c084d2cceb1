/* locked_list_each() while the list changes. */
#include "fixture.h"

#include <stdlib.h>

constexpr size_t MAX_SNAPSHOT_COUNT = 25000;

static const struct locked_object list = {.name = "list"};

/* Each element starts with its initial index. */
static void fill_list(size_t element_count, size_t element_size) {
    char *data = calloc(element_count, element_size);
    struct locked_bytes *elements = calloc(element_count, sizeof *elements);
    REQUIRE(data != nullptr && elements != nullptr);
    for (size_t i = 0; i < element_count; i++)
        elements[i] = locked_binary(memcpy(data + i * element_size, &i, sizeof i), element_size);
    assert_ok(locked_list_add_all(list, elements, element_count, nullptr));
    free(elements);
    free(data);
}

/* 300 elements that exceed the byte limit of a snapshot within the first page. */
constexpr size_t PAGED_ELEMENT_COUNT = 300;

static void fill_paged_list(void) {
    fill_list(PAGED_ELEMENT_COUNT, (size_t)64 << 10);
}

struct iteration {
    void (*change_list)(void); /* runs in the first callback */
    size_t visit_count;
};

static bool check_element(struct locked_bytes element, void *context) {
    struct iteration *iteration = context;
    assert_memory_equal(element.data, &iteration->visit_count, sizeof iteration->visit_count);
    if (iteration->visit_count++ == 0)
        iteration->change_list();
    return true;
}

static void remove_first(void) {
    assert_ok(locked_list_trim(list, 1, -1));
}

static void insert_first(void) {
    assert_ok(locked_deque_offer_first(list, T("inserted")));
}

static void append_element(void) {
    int64_t size;
    assert_ok(locked_list_size(list, &size));
    size_t index = (size_t)size;
    assert_ok(locked_list_add(list, locked_binary(&index, sizeof index), nullptr));
}

static void delete_list(void) {
    assert_ok(locked_object_delete(list, nullptr));
}

static void (*const index_changes[])(void) = {remove_first, insert_first, delete_list};

static void a_snapshot_is_unaffected_by_changes(void **) {
    for (size_t i = 0; i < COUNT_OF(index_changes); i++) {
        delete_list();
        fill_list(MAX_SNAPSHOT_COUNT, sizeof(size_t));
        struct iteration iteration = {.change_list = index_changes[i]};
        assert_ok(locked_list_each(list, check_element, &iteration));
        assert_int_equal(iteration.visit_count, MAX_SNAPSHOT_COUNT);
    }
}

static void a_paged_iteration_fails_when_indexes_change(void **) {
    for (size_t i = 0; i < COUNT_OF(index_changes); i++) {
        delete_list();
        fill_paged_list();
        struct iteration iteration = {.change_list = index_changes[i]};
        assert_status(locked_list_each(list, check_element, &iteration), LOCKED_BUSY);
        assert_contains(locked_last_error(), "changed during the iteration");
    }
}

static void a_paged_iteration_ignores_appended_elements(void **) {
    fill_paged_list();
    struct iteration iteration = {.change_list = append_element};
    assert_ok(locked_list_each(list, check_element, &iteration));
    assert_int_equal(iteration.visit_count, PAGED_ELEMENT_COUNT);
}

static bool remove_once(struct locked_bytes, void *visit_count) {
    if (++*(size_t *)visit_count == 1)
        remove_first();
    return true;
}

static void a_removal_is_detected_among_equal_elements_above_the_snapshot_limit(void **) {
    static struct locked_bytes elements[2 * MAX_SNAPSHOT_COUNT];
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        elements[i] = T("x");
    assert_ok(locked_list_add_all(list, elements, COUNT_OF(elements), nullptr));
    assert_status(locked_list_each(list, remove_once, &(size_t){}), LOCKED_BUSY);
}

static void overwrite_first(void) {
    assert_ok(locked_list_set(list, 0, T("visited")));
}

static void a_visited_element_may_be_overwritten(void **) {
    fill_list(MAX_SNAPSHOT_COUNT + 200, sizeof(size_t));
    struct iteration iteration = {.change_list = overwrite_first};
    assert_ok(locked_list_each(list, check_element, &iteration));
    assert_int_equal(iteration.visit_count, MAX_SNAPSHOT_COUNT + 200);
}

constexpr size_t REPEATED_ELEMENT_COUNT = 2 * MAX_SNAPSHOT_COUNT;

/* Moves every element, and keeps the length. */
static bool rotate_once(struct locked_bytes, void *visit_count) {
    if (++*(size_t *)visit_count == 1) {
        remove_first();
        assert_ok(locked_list_add(list, T("x"), nullptr));
    }
    return true;
}

static void a_shift_is_detected_among_repeated_elements(void **) {
    static struct locked_bytes elements[REPEATED_ELEMENT_COUNT];
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        elements[i] = i == REPEATED_ELEMENT_COUNT - 10 ? T("y") : T("x");
    assert_ok(locked_list_add_all(list, elements, COUNT_OF(elements), nullptr));
    assert_status(locked_list_each(list, rotate_once, &(size_t){}), LOCKED_BUSY);
}

static void a_list_above_the_length_limit_is_refused(void **) {
    static const char fill_script[] =
        "local batch = {} for i = 1, 1000 do batch[i] = '' end "
        "for _ = 1, 1001 do redis.call('rpush', KEYS[1], unpack(batch)) end";
    append_element();
    server_execute(find_server_of_key(list.name), "EVAL %s 1 list", fill_script);
    assert_refused(locked_list_each(list, rotate_once, &(size_t){}), "too large");
}

static void a_list_above_the_byte_limit_is_refused(void **) {
    static const char fill_script[] =
        "local element = string.rep('x', 65536) "
        "for _ = 1, 1100 do redis.call('rpush', KEYS[1], element) end";
    append_element();
    server_execute(find_server_of_key(list.name), "EVAL %s 1 list", fill_script);
    assert_refused(locked_list_each(list, rotate_once, &(size_t){}), "bytes");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_snapshot_is_unaffected_by_changes),
        DATA_TEST(a_paged_iteration_fails_when_indexes_change),
        DATA_TEST(a_paged_iteration_ignores_appended_elements),
        DATA_TEST(a_removal_is_detected_among_equal_elements_above_the_snapshot_limit),
        DATA_TEST(a_visited_element_may_be_overwritten),
        DATA_TEST(a_shift_is_detected_among_repeated_elements),
        DATA_TEST(a_list_above_the_length_limit_is_refused),
        DATA_TEST(a_list_above_the_byte_limit_is_refused),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
