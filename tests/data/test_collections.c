/* Maps, sets, sorted sets, lists and geo indexes. */
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LARGE_COUNT = 2000
};

static const struct locked_object it = {"it", nullptr};

/* "00000" and upwards. */
static const struct locked_bytes *make_numbered_texts(void) {
    static char digits[LARGE_COUNT][8];
    static struct locked_bytes texts[LARGE_COUNT];
    for (int i = 0; i < LARGE_COUNT; i++) {
        snprintf(digits[i], sizeof digits[i], "%05d", i);
        texts[i] = T(digits[i]);
    }
    return texts;
}

struct counters {
    int count, stop_at;
    int order[LARGE_COUNT];
    bool seen[LARGE_COUNT];
    bool removing;
};

static bool record_element(struct locked_bytes element, void *context) {
    struct counters *counters = context;
    int number = (int)strtol(element.data, nullptr, 10);
    assert_false(counters->seen[number]);
    counters->seen[number] = true;
    counters->order[counters->count++] = number;
    return counters->count != counters->stop_at;
}

static bool record_entry(struct locked_entry entry, void *context) {
    assert_string_equal(entry.field.data, entry.value.data);
    /* A callback's own calls must not become the iteration's status. */
    assert_refused(locked_map_size(locked_named(""), nullptr), "name");
    return record_element(entry.field, context);
}

static bool record_scored(struct locked_scored scored, void *context) {
    if (((struct counters *)context)->removing)
        assert_flag(locked_sorted_remove(it, scored.member, &flag), true);
    return record_element(scored.member, context);
}

static void assert_sequence(const struct counters *counters, int first, int last) {
    assert_int_equal(counters->count, abs(last - first) + 1);
    for (int i = 0; i < counters->count; i++)
        assert_int_equal(counters->order[i], first < last ? first + i : first - i);
}

static void a_map_is_a_hash(void **) {
    assert_flag(locked_map_put(it, T("a"), T("1"), &flag), true);
    assert_flag(locked_map_put(it, T("a"), T("2"), &flag), false);
    assert_flag(locked_map_put_if_absent(it, T("a"), T("3"), &flag), false);
    assert_flag(locked_map_put_if_absent(it, T("b"), T("x"), &flag), true);
    assert_flag(locked_map_compare_and_set(it, T("b"), T("y"), T("z"), &flag), false);
    assert_flag(locked_map_compare_and_set(it, T("b"), T("x"), T("y"), &flag), true);
    assert_number(locked_map_add(it, T("a"), -7, &number), -5);
    assert_refused(locked_map_add(it, T("b"), 1, nullptr), "not a 64-bit integer");
    assert_stored("it", "a -5 b y", "HGETALL it");
    assert_value(locked_map_get(it, T("b"), &value), "y");
    assert_value(locked_map_get(it, locked_binary("b", 2), &value), nullptr);
    struct locked_value values[2];
    assert_ok(locked_map_get_all(it, (struct locked_bytes[]){T("none"), T("a")}, 2, values));
    assert_true(compare_and_free_value(&values[0], nullptr) &&
                compare_and_free_value(&values[1], "-5"));
    assert_flag(locked_map_contains(it, T("a"), &flag), true);
    assert_flag(locked_map_remove(it, T("a"), &flag), true);
    assert_flag(locked_map_contains(it, T("a"), &flag), false);
    assert_number(locked_map_size(it, &number), 1);
    assert_flag(locked_object_delete(it, &flag), true);
}

static void a_large_map_is_iterated_in_pages(void **) {
    static struct locked_entry entries[LARGE_COUNT];
    const struct locked_bytes *texts = make_numbered_texts();
    for (int i = 0; i < LARGE_COUNT; i++)
        entries[i] = (struct locked_entry){texts[i], texts[i]};
    assert_ok(locked_map_put_all(it, entries, LARGE_COUNT));
    long long before = server_count_commands(find_server_of_key("it"), "hscan");
    struct counters all = {0}, some = {.stop_at = 3};
    assert_ok(locked_map_each(it, record_entry, &all));
    assert_int_equal(locked_last_status(), LOCKED_OK);
    assert_int_equal(all.count, LARGE_COUNT);
    assert_in_range(server_count_commands(find_server_of_key("it"), "hscan") - before, 10, 40);
    assert_ok(locked_map_each(it, record_entry, &some));
    assert_int_equal(some.count, 3);
    assert_number(locked_map_remove_all(it, texts + 1, LARGE_COUNT - 1, &number), LARGE_COUNT - 1);
    assert_number(locked_map_remove_all(it, nullptr, 0, &number), 0);
    assert_stored("it", "00000", "HKEYS it");
}

static void a_set_has_distinct_members(void **) {
    assert_flag(locked_set_add(it, T("00007"), &flag), true);
    assert_flag(locked_set_add(it, T("00007"), &flag), false);
    assert_number(locked_set_add_all(it, make_numbered_texts(), LARGE_COUNT, &number),
                  LARGE_COUNT - 1);
    assert_number(locked_set_size(it, &number), LARGE_COUNT);
    struct counters all = {0};
    assert_ok(locked_set_each(it, record_element, &all));
    assert_int_equal(all.count, LARGE_COUNT);
    assert_flag(locked_set_contains(it, T("00001"), &flag), true);
    assert_flag(locked_set_remove(it, T("00001"), &flag), true);
    assert_flag(locked_set_contains(it, T("00001"), &flag), false);
    assert_number(locked_set_remove_all(it, make_numbered_texts(), LARGE_COUNT - 1, &number),
                  LARGE_COUNT - 2);
    assert_value(locked_set_pop(it, &value), "01999");
    assert_value(locked_set_pop(it, &value), nullptr);
}

static void scores_round_trip_exactly(void **) {
    static const double scores[] = {0,      -3,         0.1,      1.0 / 3,  1e15,
                                    -1e300, 0x1p53 + 2, INFINITY, -INFINITY};
    double score;
    for (size_t i = 0; i < COUNT_OF(scores); i++) {
        assert_flag(locked_sorted_add(it, T("m"), scores[i], &flag), i == 0);
        assert_ok(locked_sorted_score(it, T("m"), &score));
        assert_true(score == scores[i]);
    }
    assert_refused(locked_sorted_add_score(it, T("m"), INFINITY, nullptr), "NaN");
    assert_refused(locked_sorted_add(it, T("m"), NAN, nullptr), "NaN");
    assert_refused(locked_sorted_count(it, 0, NAN, nullptr), "NaN");
    assert_refused(
        locked_sorted_add_all(it, (struct locked_scored[]){{T("n"), 1}, {T("o"), NAN}}, 2, nullptr),
        "NaN");
    assert_ok(locked_sorted_score(it, T("n"), &score));
    assert_true(isnan(score));
}

static void a_sorted_set_keeps_its_order(void **) {
    struct locked_scored members[] = {{T("a"), 1}, {T("b"), 2}, {T("c"), 3}, {T("d"), 4}};
    double score;
    assert_number(locked_sorted_add_all(it, members, 4, &number), 4);
    assert_ok(locked_sorted_add_score(it, T("a"), 1.5, &score));
    assert_true(score == 2.5);
    assert_stored("it", "b a c d", "ZRANGE it 0 -1");
    assert_number(locked_sorted_rank(it, T("a"), &number), 1);
    assert_number(locked_sorted_rank(it, T("z"), &number), -1);
    assert_number(locked_sorted_count(it, 2, 3, &number), 3);
    assert_value(locked_sorted_pop_first(it, &value, &score), "b");
    assert_true(score == 2);
    assert_value(locked_sorted_pop_last(it, &value, nullptr), "d");
    assert_number(locked_sorted_size(it, &number), 2);
    assert_number(locked_sorted_remove_range(it, -INFINITY, 3, &number), 2);
    assert_value(locked_sorted_pop_first(it, &value, &score), nullptr);
}

static void sorted_iteration_handles_ties_and_removals(void **) {
    static struct locked_scored members[LARGE_COUNT];
    const struct locked_bytes *texts = make_numbered_texts();
    for (int i = 0; i < LARGE_COUNT; i++)
        members[i] = (struct locked_scored){texts[i], floor(i / 500.0) / 10};
    for (int removing = 0; removing <= 1; removing++) {
        struct counters up = {.removing = removing}, down = up;
        assert_ok(locked_sorted_add_all(it, members, LARGE_COUNT, nullptr));
        assert_ok(locked_sorted_each(it, 0.1, 0.2, record_scored, &up));
        assert_sequence(&up, 500, 1499);
        assert_ok(locked_sorted_add_all(it, members, LARGE_COUNT, nullptr));
        assert_ok(locked_sorted_each_reversed(it, -INFINITY, 0.25, record_scored, &down));
        assert_sequence(&down, 1499, 0);
    }
    struct counters top = {.stop_at = 10};
    assert_ok(locked_sorted_each_reversed(it, -INFINITY, INFINITY, record_scored, &top));
    assert_sequence(&top, 1999, 1990);
}

static void a_list_is_accessed_by_index(void **) {
    assert_refused(locked_list_set(it, 0, T("x")), "outside the list");
    assert_number(locked_list_add_all(it, make_numbered_texts(), LARGE_COUNT, &number),
                  LARGE_COUNT);
    assert_number(locked_list_add_all(it, nullptr, 0, &number), LARGE_COUNT);
    struct counters all = {0};
    assert_ok(locked_list_each(it, record_element, &all));
    assert_sequence(&all, 0, LARGE_COUNT - 1);
    assert_ok(locked_list_trim(it, 1, 2));
    assert_number(locked_list_add(it, T("x"), &number), 3);
    assert_ok(locked_list_set(it, 0, T("x")));
    assert_refused(locked_list_set(it, 3, T("y")), "outside the list");
    assert_value(locked_list_get(it, -2, &value), "00002");
    assert_value(locked_list_get(it, 3, &value), nullptr);
    assert_flag(locked_list_remove(it, T("x"), &flag), true);
    assert_number(locked_list_index_of(it, T("x"), &number), 1);
    assert_number(locked_list_index_of(it, T("y"), &number), -1);
    assert_number(locked_list_size(it, &number), 2);
}

static void the_front_of_a_queue_is_the_left(void **) {
    assert_ok(locked_queue_offer(it, T("b")));
    assert_ok(locked_queue_offer(it, T("c")));
    assert_ok(locked_deque_offer_first(it, T("a")));
    assert_stored("it", "a b c", "LRANGE it 0 -1");
    assert_value(locked_queue_peek(it, &value), "a");
    assert_value(locked_deque_peek_last(it, &value), "c");
    assert_value(locked_deque_poll_last(it, &value), "c");
    assert_value(locked_queue_poll(it, &value), "a");
    assert_value(locked_queue_poll(it, &value), "b");
    assert_value(locked_queue_poll(it, &value), nullptr);
}

static bool record_place(struct locked_place place, double meters, void *context) {
    char *text = context;
    snprintf(text + strlen(text), 40, "%s %.0f %.1f;", (const char *)place.member.data,
             meters / 1000, place.point.latitude);
    return true;
}

static void places_are_found_nearest_first(void **) {
    struct locked_point equator = {0, 0}, point;
    struct locked_place places[] = {{T("far"), {0, 10}}, {T("near"), {0, -1}}, {T("bad"), {0, 86}}};
    assert_refused(locked_geo_add_all(it, places, 3, nullptr), "latitude");
    assert_refused(locked_geo_add(it, T("bad"), (struct locked_point){NAN, 0}, nullptr),
                   "longitude");
    assert_number(locked_geo_add_all(it, places, 2, &number), 2);
    assert_flag(locked_geo_add(it, T("mid"), (struct locked_point){0.0001, 2.5}, &flag), true);
    assert_ok(locked_geo_position(it, T("mid"), &point));
    assert_true(fabs(point.longitude - 0.0001) < 1e-5 && fabs(point.latitude - 2.5) < 1e-5);
    assert_ok(locked_geo_position(it, T("none"), &point));
    assert_true(isnan(point.latitude));
    double meters;
    assert_ok(locked_geo_distance(it, T("near"), T("far"), &meters));
    assert_true(fabs(meters - 1223490) < 100);
    assert_ok(locked_geo_distance(it, T("near"), T("none"), &meters));
    assert_true(isnan(meters));
    char found[200] = "";
    assert_ok(locked_geo_search(it, equator, 500000, 10, record_place, found));
    assert_ok(locked_geo_search(it, equator, 500000, 1, record_place, found));
    assert_ok(locked_geo_search(locked_named("none"), equator, 1, 1, record_place, found));
    assert_string_equal(found, "near 111 -1.0;mid 278 2.5;near 111 -1.0;");
    assert_refused(locked_geo_search(it, equator, -1, 1, record_place, found), "radius");
    assert_refused(locked_geo_search(it, equator, 1, 0, record_place, found), "limit");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_map_is_a_hash),
        DATA_TEST(a_large_map_is_iterated_in_pages),
        DATA_TEST(a_set_has_distinct_members),
        DATA_TEST(scores_round_trip_exactly),
        DATA_TEST(a_sorted_set_keeps_its_order),
        DATA_TEST(sorted_iteration_handles_ties_and_removals),
        DATA_TEST(a_list_is_accessed_by_index),
        DATA_TEST(the_front_of_a_queue_is_the_left),
        DATA_TEST(places_are_found_nearest_first),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
