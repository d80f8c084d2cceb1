/* lockedctl watch: prints changes of key state. It polls, because Redis publishes neither an
 * acquisition nor an expiry. */
#include "core/bytes.h"
#include "ctl/inspect/format.h"
#include "ctl/inspectors.h"
#include "ctl/output.h"

static constexpr int HOLDER_WIDTH = 28;
#define EVENT_PREFIX_FORMAT "%-24s  %-7s  "
#define MIN_SLEEP_TO_SCAN_RATIO 3 /* so that scanning takes at most a quarter of the time */

struct timestamp {
    char text[48];
};

static struct timestamp format_current_time(void) {
    struct timespec now;
    struct tm parts;
    struct timestamp timestamp;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size =
        strftime(timestamp.text, sizeof timestamp.text, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(timestamp.text + size, sizeof timestamp.text - size, ".%03dZ",
             (int)(now.tv_nsec / MILLISECOND));
    return timestamp;
}

static void print_event(const char *event, const struct key_state *state, bool json) {
    struct timestamp timestamp = format_current_time();
    if (json) {
        json_t *line =
            check_allocation(json_pack("{ss ss}", "time", timestamp.text, "event", event));
        json_object_update_new(line, key_state_to_json(state));
        print_json(line);
        putchar('\n');
    } else {
        printf(EVENT_PREFIX_FORMAT, timestamp.text, event);
        print_table_row(state, HOLDER_WIDTH);
    }
}

/* Merges the two sorted lists, and prints an event for each difference. */
static void print_changes(const struct key_state_list *previous, const struct key_state_list *now,
                          bool json) {
    size_t i = 0;
    size_t j = 0;
    while (i < previous->count || j < now->count) {
        int comparison = i == previous->count ? 1
                         : j == now->count ? -1
                                           : compare_key_names(&previous->items[i], &now->items[j]);
        const struct key_state *old_state = comparison <= 0 ? &previous->items[i++] : nullptr;
        const struct key_state *new_state = comparison >= 0 ? &now->items[j++] : nullptr;
        if (comparison < 0) {
            struct key_state freed = *old_state;
            freed.ttl_ms = 0;
            print_event("freed", &freed, json);
        } else if (comparison > 0) {
            print_event("held", new_state, json);
        } else if (compare_key_holders(old_state, new_state) != 0 ||
                   old_state->waiter_count != new_state->waiter_count ||
                   old_state->used != new_state->used) {
            print_event("changed", new_state, json);
        }
    }
}

static void sleep_until_next_poll(nanos scan_start, int64_t interval_ms) {
    nanos scan_duration = read_clock() - scan_start;
    struct timespec time =
        to_timespec(max_i64(interval_ms * MILLISECOND, MIN_SLEEP_TO_SCAN_RATIO * scan_duration));
    nanosleep(&time, nullptr);
}

/* If the first scan fails, returns its error. Later outages are reported once each, and polling
 * continues. */
static int watch_keys(const struct target *target, const struct arguments *arguments) {
    struct key_state_list previous = {};
    struct error error;
    nanos scan_start = read_clock();
    if (!target->inspector->scan_matching_keys(target, arguments->operand, &previous, &error))
        return report_failure(&error);
    if (!arguments->json) {
        printf(EVENT_PREFIX_FORMAT, "TIME", "EVENT");
        print_table_header(HOLDER_WIDTH);
    }
    print_changes(&(struct key_state_list){}, &previous, arguments->json);
    for (bool was_reachable = true; fflush(stdout) == 0;) {
        sleep_until_next_poll(scan_start, arguments->interval_ms);
        scan_start = read_clock();
        struct key_state_list now = {};
        bool is_reachable =
            target->inspector->scan_matching_keys(target, arguments->operand, &now, &error);
        if (is_reachable && !was_reachable)
            print_error(0, "%s is reachable again",
                        locked_get_store_name(target->settings.store_type));
        if (!is_reachable && was_reachable)
            print_error(0, "%s", error.text);
        was_reachable = is_reachable;
        if (is_reachable) {
            print_changes(&previous, &now, arguments->json);
            free_key_states(&previous);
            previous = now;
        }
    }
    free_key_states(&previous);
    return EXIT_OUTPUT;
}

int execute_watch(const struct arguments *arguments) {
    return run_with_target(arguments, watch_keys);
}
