/* lockedctl list: prints the locks and limits that are in use. */
#include "core/bytes.h"
#include "ctl/inspect/format.h"
#include "ctl/inspectors.h"
#include "ctl/output.h"

static void print_as_json(const struct key_state_list *states) {
    putchar('[');
    for (size_t i = 0; i < states->count; i++) {
        fputs(i > 0 ? ",\n" : "", stdout);
        print_json(key_state_to_json(&states->items[i]));
    }
    puts("]");
}

static void print_as_table(const struct key_state_list *states) {
    int width = (int)strlen("HOLDER");
    for (size_t i = 0; i < states->count; i++)
        width = (int)max_i64(width, get_holder_column_width(&states->items[i]));
    print_table_header(width);
    for (size_t i = 0; i < states->count; i++)
        print_table_row(&states->items[i], width);
}

static void remove_younger_keys(struct key_state_list *states, int64_t min_age_ms) {
    size_t retained_count = 0;
    for (size_t i = 0; i < states->count; i++) {
        struct key_state *state = &states->items[i];
        size_t index = 0;
        while (index < state->holder_count && !is_holder_older(state, index, min_age_ms))
            index++;
        if (index < state->holder_count)
            states->items[retained_count++] = *state;
        else
            free_key_state(state);
    }
    states->count = retained_count;
}

static int list_keys(const struct target *target, const struct arguments *arguments) {
    struct key_state_list states = {};
    struct error error;
    if (!target->inspector->scan_matching_keys(target, arguments->operand, &states, &error))
        return report_failure(&error);
    bool has_found_keys = states.count > 0;
    if (arguments->min_age_ms >= 0)
        remove_younger_keys(&states, arguments->min_age_ms);
    if (arguments->json)
        print_as_json(&states);
    else if (arguments->min_age_ms >= 0)
        print_age_table(states.items, states.count, arguments->min_age_ms);
    else
        print_as_table(&states);
    if (!has_found_keys)
        print_prefix_hint(target, arguments->operand);
    free_key_states(&states);
    return EXIT_OK;
}

int execute_list(const struct arguments *arguments) {
    return run_with_target(arguments, list_keys);
}
