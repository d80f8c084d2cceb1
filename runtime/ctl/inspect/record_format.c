#include "ctl/inspect/record_format.h"

#include <inttypes.h>

#include "core/bytes.h"

static const char *const state_names[] = {[IDEMPOTENCY_ABSENT] = "absent",
                                          [IDEMPOTENCY_RUNNING] = "running",
                                          [IDEMPOTENCY_INCOMPLETE] = "incomplete",
                                          [IDEMPOTENCY_COMPLETED] = "completed"};

json_t *record_to_json(struct locked_bytes key, const struct idempotency_record *record) {
    json_t *object = check_allocation(
        json_pack("{so ss}", "key", bytes_to_json(key), "state", state_names[record->state]));
    if (record->state != IDEMPOTENCY_ABSENT) {
        json_object_set_new(object, "function", bytes_to_json(to_bytes(record->function)));
        json_object_set_new(object, "age_ms", json_integer(record->age_ms));
    }
    if (record->state == IDEMPOTENCY_COMPLETED) {
        json_object_set_new(object, "ttl_ms", json_integer(record->ttl_ms));
        json_object_set_new(object, "result_size", json_integer((json_int_t)record->result.size));
    }
    return object;
}

void print_record(FILE *out, struct locked_bytes key, const struct idempotency_record *record) {
    print_bytes(out, key);
    fprintf(out, ": %s", state_names[record->state]);
    if (record->state != IDEMPOTENCY_ABSENT)
        fprintf(out, ", began %" PRId64 " s ago", record->age_ms / 1000);
    if (record->function[0] != '\0') {
        fputs(" in ", out);
        print_bytes(out, to_bytes(record->function));
        fputs("()", out);
    }
    if (record->state == IDEMPOTENCY_COMPLETED)
        fprintf(out, ", result of %zu bytes, expires in %" PRId64 " s", record->result.size,
                record->ttl_ms / 1000);
    fputc('\n', out);
}
