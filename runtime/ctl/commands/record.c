/* lockedctl record and clear: show and remove the IDEMPOTENT record of one key. */
#include <locked/client.h>

#include "core/bytes.h"
#include "ctl/inspect/record_format.h"
#include "ctl/target.h"
#include "data/cache/record_access.h"

typedef int record_action(const struct arguments *arguments,
                          const struct idempotency_record *record);

static int run_with_record(const struct arguments *arguments, record_action *action) {
    int exit_code = configure_default_client(arguments);
    if (exit_code != EXIT_OK)
        return exit_code;
    struct idempotency_record record = {};
    bool is_read =
        locked_read_idempotency_record(to_bytes(arguments->operand), nullptr, &record) == LOCKED_OK;
    exit_code = is_read ? action(arguments, &record) : report_last_error();
    locked_value_free(&record.result);
    locked_shutdown(0);
    return exit_code;
}

static int show_record(const struct arguments *arguments, const struct idempotency_record *record) {
    if (arguments->json) {
        print_json(record_to_json(to_bytes(arguments->operand), record));
        putchar('\n');
    } else {
        print_record(stdout, to_bytes(arguments->operand), record);
    }
    return record->state == IDEMPOTENCY_ABSENT ? EXIT_NEGATIVE : EXIT_OK;
}

/* The store refuses if the record has changed during the prompt. */
static int confirm_and_clear(const struct arguments *arguments,
                             const struct idempotency_record *record) {
    struct locked_bytes key = to_bytes(arguments->operand);
    if (record->state == IDEMPOTENCY_ABSENT)
        return print_error(EXIT_NEGATIVE, "%s has no record", locked_quote_key(key).text);
    if (!arguments->yes && record->state != IDEMPOTENCY_RUNNING) {
        print_record(stderr, key, record);
        int exit_code = ask_for_confirmation("The next call will run the body again. Clear it?");
        if (exit_code != EXIT_OK)
            return exit_code;
    }
    return locked_clear_idempotency_record(key, nullptr, record) == LOCKED_OK ? EXIT_OK
                                                                              : report_last_error();
}

static int clear_record(const struct arguments *arguments,
                        const struct idempotency_record *record) {
    struct locked_bytes key = to_bytes(arguments->operand);
    int exit_code = confirm_and_clear(arguments, record);
    if (arguments->json && exit_code <= EXIT_NEGATIVE) {
        json_t *result = record_to_json(key, record);
        json_object_set_new(result, "cleared", json_boolean(exit_code == EXIT_OK));
        print_json(result);
        putchar('\n');
    } else if (exit_code == EXIT_OK) {
        printf("cleared %s\n", locked_quote_key(key).text);
    }
    return exit_code;
}

int execute_record(const struct arguments *arguments) {
    return run_with_record(arguments, show_record);
}

int execute_clear(const struct arguments *arguments) {
    return run_with_record(arguments, clear_record);
}
