/* lockedctl unlock: force-releases a lock. */
#include <locked/client.h>
#include <locked/lock.h>

#include "core/bytes.h"
#include "ctl/inspect/format.h"
#include "ctl/inspectors.h"
#include "ctl/output.h"

static int prompt_for_confirmation(const struct key_state *state) {
    print_key_details(stderr, state);
    return ask_for_confirmation("Its holder may still be running. Unlock it?");
}

/* The user confirmed for the holders in `confirmed_state`, and the prompt may have been open for
 * minutes. Returns EXIT_OK if they still hold `key`. */
static int check_unchanged(const struct target *target, const char *key,
                           const struct key_state *confirmed_state) {
    struct key_state_list current = {};
    struct error error;
    if (!target->inspector->read_key_state(target, key, &current, &error))
        return report_failure(&error);
    bool unchanged = compare_key_holders(confirmed_state, current.items) == 0;
    free_key_states(&current);
    return unchanged ? EXIT_OK
                     : print_error(EXIT_NEGATIVE, "its holder has changed, so it was not unlocked");
}

static int force_unlock(const struct arguments *arguments) {
    int exit_code = configure_default_client(arguments);
    if (exit_code != EXIT_OK)
        return exit_code;
    bool was_held = false;
    if (locked_force_unlock(arguments->operand, nullptr, &was_held) != LOCKED_OK)
        exit_code = report_last_error();
    else if (!was_held)
        exit_code = print_error(EXIT_NEGATIVE, "it was released in the meantime");
    locked_shutdown(0);
    return exit_code;
}

static int confirm_and_unlock(const struct target *target, const struct arguments *arguments,
                              const struct key_state *state) {
    if (state->kind == KEY_FREE) {
        print_error(0, "%s is not locked", locked_quote_key(state->key).text);
        print_prefix_hint(target, arguments->operand);
        return EXIT_NEGATIVE;
    }
    if (state->kind != KEY_LOCK)
        return print_error(EXIT_USAGE, "%s is not a lock; nothing changed",
                           locked_quote_key(state->name).text);
    int exit_code = arguments->yes ? EXIT_OK : prompt_for_confirmation(state);
    if (exit_code == EXIT_OK && !arguments->yes)
        exit_code = check_unchanged(target, arguments->operand, state);
    return exit_code == EXIT_OK ? force_unlock(arguments) : exit_code;
}

static int unlock_key(const struct target *target, const struct arguments *arguments) {
    struct key_state_list states = {};
    struct error error;
    if (!target->inspector->read_key_state(target, arguments->operand, &states, &error))
        return report_failure(&error);
    int exit_code = confirm_and_unlock(target, arguments, states.items);
    if (arguments->json && exit_code <= EXIT_NEGATIVE) {
        json_t *result = key_state_to_json(states.items);
        json_object_set_new(result, "unlocked", json_boolean(exit_code == EXIT_OK));
        print_json(result);
        putchar('\n');
    } else if (exit_code == EXIT_OK) {
        printf("unlocked %s\n", locked_quote_key(states.items->key).text);
    }
    free_key_states(&states);
    return exit_code;
}

int execute_unlock(const struct arguments *arguments) {
    return run_with_target(arguments, unlock_key);
}
