/* lockedctl show: prints the state of one key. */
#include "ctl/inspect/format.h"
#include "ctl/inspectors.h"
#include "ctl/output.h"

static int show_key(const struct target *target, const struct arguments *arguments) {
    struct key_state_list states = {};
    struct error error;
    if (!target->inspector->read_key_state(target, arguments->operand, &states, &error))
        return report_failure(&error);
    const struct key_state *state = states.items;
    int exit_code = state->kind == KEY_FREE ? EXIT_NEGATIVE : EXIT_OK;
    if (state->kind == KEY_OTHER) {
        exit_code = print_error(EXIT_USAGE, "%s is not a lock or a synchronizer",
                                locked_quote_key(state->name).text);
    } else if (arguments->json) {
        print_json(key_state_to_json(state));
        putchar('\n');
    } else {
        print_key_details(stdout, state);
    }
    if (state->kind == KEY_FREE)
        print_prefix_hint(target, arguments->operand);
    free_key_states(&states);
    return exit_code;
}

int execute_show(const struct arguments *arguments) {
    return run_with_target(arguments, show_key);
}
