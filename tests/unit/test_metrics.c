#include <semaphore.h>

#include <locked/metrics.h>

#include "telemetry/metrics.h"
#include "unit.h"

#define SITE(name) {.info = {.function = (name), .keys = "order:%ld", .file = "pay.c", .line = 12}}
#define LABELS \
    "{function=\"text\",annotation=\"LOCKED\",keys=\"order:%ld\",file=\"pay.c\",index=\"0\""

static const struct locked_bytes key = {"order:7", 7};

struct search {
    const char *function;
    int matches;
    struct locked_metrics found;
};

static void match(const struct locked_metrics *metrics, void *context) {
    struct search *search = context;
    if (strcmp(metrics->site->function, search->function) == 0) {
        search->found = *metrics;
        search->matches++;
    }
}

static struct locked_metrics get_metrics(const char *function) {
    struct search search = {.function = function};
    locked_metrics_each(match, &search);
    REQUIRE(search.matches == 1);
    return search.found;
}

static void record_one_of_each(struct site_metrics *metrics) {
    locked_record_acquisition(metrics, key, 0, false);
    locked_record_acquisition(metrics, key, MILLISECOND, true);
    locked_record_refusal(metrics, key, MILLISECOND + 1, LOCKED_BUSY);
    locked_record_renewal(metrics, key);
    locked_record_loss(metrics, key);
    locked_record_hold_end(metrics, key, 100 * SECOND, LOCKED_LOST);
}

static int record_repeatedly(void *site, int) {
    for (int i = 0; i < 1000; i++)
        record_one_of_each(locked_get_site_metrics(site));
    return 0;
}

static void counts_are_exact_among_threads(void **) {
    struct locked_call_site site = SITE("exact");
    tasks_run(4, record_repeatedly, &site);
    struct locked_metrics metrics = get_metrics("exact");
    assert_int_equal(metrics.entered, 8000);
    assert_int_equal(metrics.contended, 4000);
    assert_int_equal(metrics.refused[LOCKED_BUSY], 4000);
    assert_int_equal(metrics.refused[LOCKED_UNAVAILABLE], 0);
    assert_int_equal(metrics.lost, 4000);
    assert_int_equal(metrics.renewed, 4000);
    assert_int_equal(metrics.wait.count, 12000);
    assert_int_equal(metrics.wait.sum_ns, 4000 * (2 * MILLISECOND + 1));
    assert_int_equal(metrics.hold.buckets[LOCKED_BUCKET_COUNT - 1], 4000);
}

static void counts_continue_after_a_site_is_reloaded(void **) {
    for (int load = 0; load < 2; load++) {
        char *name = format_string("plugin");
        locked_record_acquisition(locked_get_site_metrics(&(struct locked_call_site)SITE(name)),
                                  key, 0, false);
        free(name);
    }
    assert_int_equal(get_metrics("plugin").entered, 2);
}

static void prometheus_text_is_cumulative_and_has_no_keys(void **) {
    record_one_of_each(locked_get_site_metrics(&(struct locked_call_site)SITE("text")));
    char *text = locked_metrics_prometheus();
    assert_contains(text, "\n# TYPE locked_wait_seconds histogram\n");
    assert_contains(text, "\nlocked_entered_total" LABELS "} 2\n");
    assert_contains(text, "\nlocked_refused_total" LABELS ",cause=\"LOCKED_BUSY\"} 1\n");
    assert_contains(text, "\nlocked_wait_seconds_bucket" LABELS ",le=\"0.00001\"} 1\n");
    assert_contains(text, "\nlocked_wait_seconds_bucket" LABELS ",le=\"0.001\"} 2\n");
    assert_contains(text, "\nlocked_wait_seconds_bucket" LABELS ",le=\"+Inf\"} 3\n");
    assert_contains(text, "\nlocked_wait_seconds_sum" LABELS "} 0.002000001\n");
    assert_contains(text, "\nlocked_hold_seconds_sum" LABELS "} 100.0\n");
    assert_contains(text, "\nlocked_hold_seconds_count" LABELS "} 1\n");
    assert_null(strstr(text, "order:7"));
    free(text);
}

static void labels_ignore_the_line_and_the_directory(void **) {
    const struct locked_site sites[] = {
        {.function = "moved", .keys = "k", .file = "/build/1/pay.c", .line = 12},
        {.function = "moved", .keys = "k", .file = "pay.c", .line = 12, .index = 1},
        {.function = "moved", .keys = "k", .file = "../refund.c", .line = 12},
        {.function = "moved", .keys = "k", .file = "src/pay.c", .line = 40}};
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++)
        record_one_of_each(locked_get_site_metrics(&(struct locked_call_site){.info = sites[i]}));
    char *text = locked_metrics_prometheus();
#define MOVED "{function=\"moved\",annotation=\"LOCKED\",keys=\"k\",file="
    assert_contains(text, "\nlocked_hold_seconds_sum" MOVED "\"pay.c\",index=\"0\"} 200.0\n");
    assert_contains(text, "\nlocked_lost_total" MOVED "\"pay.c\",index=\"0\"} 2\n"
                          "locked_lost_total" MOVED "\"pay.c\",index=\"1\"} 1\n"
                          "locked_lost_total" MOVED "\"refund.c\",index=\"0\"} 1\n");
    free(text);
}

static void labels_are_escaped(void **) {
    locked_get_site_metrics(
        &(struct locked_call_site){.info = {.function = "f", .keys = "\"}\\\n\xff单", .file = ""}});
    char *text = locked_metrics_prometheus();
    assert_contains(text, "keys=\"\\\"}\\\\\\\\x0a\\\\xff单\",");
    free(text);
}

static int count_plain_entries(void) {
    locked_record_acquisition(locked_get_site_metrics(nullptr), key, 0, false);
    return (int)get_metrics("(plain)").entered;
}

static void a_forked_child_counts_from_zero(void **) {
    assert_int_equal(count_plain_entries(), 1);
    assert_int_equal(run_in_forked_child(count_plain_entries), 1);
    assert_int_equal(count_plain_entries(), 2);
}

static void write_event(const struct locked_event *event, void *out) {
    fprintf(out, "%d %s %.*s %lld %s %d\n", event->kind, event->site->function,
            (int)event->key.size, (const char *)event->key.data, (long long)event->duration_ns,
            locked_status_name(event->status), event->contended);
    locked_record_acquisition(locked_get_site_metrics(nullptr), key, 0,
                              false); /* as a hook that locks would */
    locked_report_status(LOCKED_INVALID);
}

static void the_hook_receives_every_event_except_its_own(void **) {
    char text[512];
    FILE *out = fmemopen(text, sizeof text, "w");
    locked_on_event(write_event, out);
    locked_report_status(LOCKED_BUSY);
    record_one_of_each(locked_get_site_metrics(&(struct locked_call_site)SITE("f")));
    assert_int_equal(errno, EBUSY);
    assert_int_equal(locked_last_status(), LOCKED_BUSY);
    locked_on_event(nullptr, nullptr);
    locked_record_loss(locked_get_site_metrics(nullptr), key);
    fclose(out);
    assert_string_equal(text, "0 f order:7 0 LOCKED_OK 0\n"
                              "0 f order:7 1000000 LOCKED_OK 1\n"
                              "1 f order:7 1000001 LOCKED_BUSY 0\n"
                              "3 f order:7 0 LOCKED_OK 0\n"
                              "4 f order:7 0 LOCKED_LOST 0\n"
                              "2 f order:7 100000000000 LOCKED_LOST 0\n");
}

static sem_t hook_may_return;
static atomic_int received[LOCKED_EVENT_LOST + 1];

static void block_in_hook(const struct locked_event *event, void *context) {
    (void)context;
    REQUIRE(!locked_loop_is_current() && *(const char *)event->key.data == 'k');
    sem_wait(&hook_may_return);
    sem_post(&hook_may_return);
    received[event->kind]++;
}

static void record_renewals_then_loss(void *metrics) {
    static char big_key[65536];
    big_key[0] = 'k';
    for (int i = 0; i < 1000; i++)
        locked_record_renewal(metrics, (struct locked_bytes){big_key, sizeof big_key});
    locked_record_loss(metrics, (struct locked_bytes){big_key, 1});
    big_key[0] = 0;
}

static void a_blocked_hook_neither_blocks_the_loop_nor_misses_a_loss(void **) {
    sem_init(&hook_may_return, 0, 0);
    locked_on_event(block_in_hook, nullptr);
    locked_loop_call(record_renewals_then_loss,
                     locked_get_site_metrics(&(struct locked_call_site)SITE("stalled")));
    sem_post(&hook_may_return);
    assert_becomes_true(received[LOCKED_EVENT_LOST] == 1);
    assert_in_range(received[LOCKED_EVENT_RENEWED], 256, 257);
    assert_int_equal(get_metrics("stalled").renewed, 1000);
    locked_on_event(nullptr, nullptr);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_exact_among_threads),
        cmocka_unit_test(counts_continue_after_a_site_is_reloaded),
        cmocka_unit_test(prometheus_text_is_cumulative_and_has_no_keys),
        cmocka_unit_test(labels_ignore_the_line_and_the_directory),
        cmocka_unit_test(labels_are_escaped),
        cmocka_unit_test(a_forked_child_counts_from_zero),
        cmocka_unit_test(the_hook_receives_every_event_except_its_own),
        LOOP_TEST(a_blocked_hook_neither_blocks_the_loop_nor_misses_a_loss),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
