#include "data/transaction/commit.h"

#include <stdlib.h>

#include "data/transaction/multi_exec.h"
#include "data_scripts.h"

/* The script's arguments are rows of an action, a field and a value. See transaction.lua. */
#define ROW_WIDTH 3

static struct locked_bytes *add_row(struct locked_bytes *row, const char *action,
                                    struct locked_bytes field, const struct locked_value *value) {
    row[0] = to_bytes(action);
    row[1] = field;
    row[2] = value ? locked_binary(value->data, value->size) : LITERAL("");
    return row + ROW_WIDTH;
}

static struct locked_bytes *add_object(struct locked_bytes *row,
                                       const struct transaction_object *object) {
    row = add_row(row, "key", to_bytes(get_redis_type(object->type).name), nullptr);
    for (struct transaction_item *item = object->items; item; item = item->hh.next) {
        struct locked_bytes field = object->type == OBJECT_BUCKET
                                        ? format_signed(item->ttl_ms, item->ttl_text)
                                        : get_item_field(item);
        if (item->was_read)
            row = add_row(row, item->read.data ? "was" : "absent", field, &item->read);
        if (item->is_written && !object->is_deleted)
            row = add_row(row, item->value.data ? "put" : "remove", field, &item->value);
    }
    return object->is_deleted ? add_row(row, "delete", LITERAL(""), nullptr) : row;
}

static bool commit_with_script(struct read_write_set *set, bool needs_probes,
                               struct data_call *call) {
    size_t key_count = HASH_COUNT(set->objects);
    struct locked_bytes *keys = malloc(
        (key_count + ROW_WIDTH + 2 * ROW_WIDTH * (key_count + set->item_count)) * sizeof *keys);
    if (!keys)
        return locked_fail_no_memory(&call->error);
    struct locked_bytes *key = keys, *args = keys + key_count, *row = args;
    if (needs_probes)
        row = add_row(row, "probe", LITERAL(""), nullptr);
    for (const struct transaction_object *object = set->objects; object; object = object->hh.next) {
        *key++ = to_bytes(object->name);
        row = add_object(row, object);
    }
    int64_t changed;
    struct data_step step = {locked_named(set->objects->name),
                             {.is_write = true,
                              .script = &locked_transaction_lua,
                              .args = args,
                              .arg_count = (size_t)(row - args),
                              .keys = keys,
                              .key_count = key_count},
                             as_integer(&changed)};
    bool succeeded = locked_data_send(call, &step, 1);
    size_t key_index = (size_t)(changed < 0 ? -(changed + 1) : changed - 1);
    if (succeeded && changed != 0) {
        struct quoted_key name = locked_quote_key(keys[key_index < key_count ? key_index : 0]);
        succeeded =
            changed > 0
                ? locked_fail(&call->error, LOCKED_BUSY,
                              "conflict: %s changed after the transaction read it", name.text)
                : locked_fail(&call->error, LOCKED_INVALID, "%s: " MESSAGE_WRONG_TYPE, name.text);
    }
    free(keys);
    return succeeded;
}

/* From about this size, the values cost more in Lua than a round trip does. */
#define LARGE_VALUE_BYTES 32768

static size_t count_value_bytes(const struct read_write_set *set) {
    size_t bytes = 0;
    for (const struct transaction_object *object = set->objects; object; object = object->hh.next)
        for (const struct transaction_item *item = object->items; item; item = item->hh.next)
            bytes += item->read.size + item->value.size;
    return bytes;
}

void locked_read_write_set_commit(struct read_write_set *set, struct data_call *call) {
    if (count_value_bytes(set) >= LARGE_VALUE_BYTES && locked_commit_with_multi(set, call))
        return;
    bool needs_probes;
    if (locked_check_acl_with_multi(set, call, &needs_probes))
        commit_with_script(set, needs_probes, call);
}
