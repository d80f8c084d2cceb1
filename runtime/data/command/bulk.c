#include "data/command/bulk.h"

#include <stdlib.h>

static const char *encode_items(const struct bulk *bulk, struct locked_bytes *args,
                                struct bulk_text *texts) {
    if (!bulk->encode_item) {
        memcpy(args, bulk->items, bulk->count * sizeof *args);
        return nullptr;
    }
    const char *reason = nullptr;
    for (size_t i = 0; !reason && i < bulk->count; i++)
        reason = bulk->encode_item(bulk, i, &args[i * bulk->item_width], &texts[i]);
    return reason;
}

enum locked_status locked_data_run_bulk(enum data_type type, struct locked_object object,
                                        struct bulk bulk, struct data_result result) {
    locked_result_clear(&result);
    const char *reason = locked_data_validate_array(bulk.items, bulk.count);
    if (reason)
        return locked_data_refuse(object, reason);
    if (bulk.count == 0)
        return locked_data_succeed();
    size_t arg_count = 2 + bulk.count * bulk.item_width;
    size_t text_count = bulk.encode_item ? bulk.count : 0;
    struct locked_bytes *args =
        malloc(arg_count * sizeof *args + text_count * sizeof(struct bulk_text));
    if (!args)
        return locked_data_fail_no_memory();
    args[0] = to_bytes(bulk.command_name);
    args[1] = KEY;
    struct data_command command = {.is_write = bulk.is_write, .args = args, .arg_count = arg_count};
    command.refusal_reason = encode_items(&bulk, args + 2, (struct bulk_text *)(args + arg_count));
    enum locked_status status = locked_data_run(type, object, command, result);
    free(args);
    return status;
}
