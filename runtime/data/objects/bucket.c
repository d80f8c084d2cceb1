#include <locked/data/bucket.h>

#include <stdlib.h>

#include "data/command/command.h"
#include "data_scripts.h"

struct command_buffer {
    struct locked_bytes args[6];
    char ttl[DECIMAL_SIZE];
};

/* `option` is NX or GET. A bare SET would replace a key of another type; GET makes that an
 * error. */
static struct data_command make_set_command(struct command_buffer *buffer,
                                            struct locked_bytes value, int64_t ttl_ms,
                                            struct locked_bytes option) {
    struct locked_bytes *args = buffer->args;
    size_t count = 0;
    args[count++] = LITERAL("SET");
    args[count++] = KEY;
    args[count++] = value;
    args[count++] = option;
    if (ttl_ms == LOCKED_KEEP_TTL) {
        args[count++] = LITERAL("KEEPTTL");
    } else if (ttl_ms != LOCKED_NO_TTL) {
        args[count++] = LITERAL("PX");
        args[count++] = format_signed(ttl_ms, buffer->ttl);
    }
    return (struct data_command){.is_write = true,
                                 .args = args,
                                 .arg_count = count,
                                 .refusal_reason = locked_data_validate_bucket_ttl(ttl_ms)};
}

enum locked_status locked_bucket_get(struct locked_object bucket, struct locked_value *value) {
    return locked_data_run(DATA_BUCKET, bucket, READ("GET", KEY), locked_as_value(value));
}

enum locked_status locked_bucket_set(struct locked_object bucket, struct locked_bytes value,
                                     int64_t ttl_ms) {
    struct command_buffer buffer;
    return locked_data_run(DATA_BUCKET, bucket,
                           make_set_command(&buffer, value, ttl_ms, LITERAL("GET")),
                           locked_as_nothing());
}

enum locked_status locked_bucket_get_and_set(struct locked_object bucket, struct locked_bytes value,
                                             int64_t ttl_ms, struct locked_value *previous) {
    struct command_buffer buffer;
    return locked_data_run(DATA_BUCKET, bucket,
                           make_set_command(&buffer, value, ttl_ms, LITERAL("GET")),
                           locked_as_value(previous));
}

enum locked_status locked_bucket_get_and_delete(struct locked_object bucket,
                                                struct locked_value *previous) {
    return locked_data_run(DATA_BUCKET, bucket, WRITE("GETDEL", KEY), locked_as_value(previous));
}

enum locked_status locked_bucket_set_if_absent(struct locked_object bucket,
                                               struct locked_bytes value, int64_t ttl_ms,
                                               bool *stored) {
    struct command_buffer buffer;
    struct data_step steps[] = {
        {bucket, make_set_command(&buffer, value, ttl_ms, LITERAL("NX")),
         locked_as_present(stored)},
        {bucket, READ("STRLEN", KEY), as_flag(nullptr)}, /* fails on a key of another type */
    };
    return locked_data_run_all(DATA_BUCKET, steps, COUNT_OF(steps));
}

enum locked_status locked_bucket_compare_and_set(struct locked_object bucket,
                                                 struct locked_bytes expected,
                                                 struct locked_bytes value, int64_t ttl_ms,
                                                 bool *stored) {
    struct data_command command =
        WRITE_SCRIPT(locked_bucket_swap_lua, expected, value, INTEGER(ttl_ms));
    command.refusal_reason = locked_data_validate_bucket_ttl(ttl_ms);
    return locked_data_run(DATA_BUCKET, bucket, command, as_flag(stored));
}

enum locked_status locked_bucket_compare_and_delete(struct locked_object bucket,
                                                    struct locked_bytes expected, bool *deleted) {
    return locked_data_run(DATA_BUCKET, bucket,
                           WRITE_SCRIPT(locked_bucket_compare_delete_lua, expected),
                           as_flag(deleted));
}

static const char *validate_buckets(const struct locked_object *buckets, const void *values,
                                    size_t count) {
    const char *reason = locked_data_validate_array(buckets, count);
    if (!reason)
        reason = locked_data_validate_array(values, count);
    for (size_t i = 1; !reason && i < count; i++)
        if (buckets[i].client != buckets[0].client)
            reason = "the buckets of one call must have one client";
    return reason;
}

/* Steps for `count` buckets, and the buffers for their arguments. */
struct batch {
    struct data_step *steps;
    struct command_buffer *buffers;
};

/* False if there is nothing to send. After success, free `batch->steps`. */
static bool start_batch(struct data_call *call, const struct locked_object *buckets,
                        const void *values, size_t count, struct batch *batch) {
    if (!locked_data_check(call, locked_named(nullptr), validate_buckets(buckets, values, count)) ||
        count == 0 || !locked_data_begin(call, DATA_BUCKET, buckets[0].client))
        return false;
    batch->steps = malloc(count * (sizeof *batch->steps + sizeof *batch->buffers));
    if (!batch->steps) {
        locked_fail_no_memory(&call->error);
        return false;
    }
    batch->buffers = (struct command_buffer *)(batch->steps + count);
    return true;
}

static struct data_command make_read_command(struct command_buffer *buffer,
                                             const char *command_name) {
    buffer->args[0] = to_bytes(command_name);
    buffer->args[1] = KEY;
    return (struct data_command){.args = buffer->args, .arg_count = 2};
}

enum locked_status locked_bucket_get_all(const struct locked_object *buckets, size_t count,
                                         struct locked_value *values) {
    struct data_result all = locked_as_values(values, count);
    locked_result_clear(&all);
    struct data_call call = {};
    struct batch batch;
    if (start_batch(&call, buckets, values, count, &batch)) {
        for (size_t i = 0; i < count; i++)
            batch.steps[i] =
                (struct data_step){buckets[i], make_read_command(&batch.buffers[i], "GET"),
                                   locked_as_value(&values[i])};
        locked_data_send(&call, batch.steps, count);
        free(batch.steps);
    }
    return locked_data_end(&call);
}

enum locked_status locked_bucket_set_all(const struct locked_object *buckets,
                                         const struct locked_bytes *values, size_t count,
                                         int64_t ttl_ms) {
    struct data_call call = {};
    struct batch batch;
    if (!start_batch(&call, buckets, values, count, &batch))
        return locked_data_end(&call);
    /* STRLEN detects a key of another type before anything is written. */
    for (size_t i = 0; i < count; i++)
        batch.steps[i] = (struct data_step){
            buckets[i], make_read_command(&batch.buffers[i], "STRLEN"), as_flag(nullptr)};
    if (locked_data_send(&call, batch.steps, count)) {
        for (size_t i = 0; i < count; i++)
            batch.steps[i] = (struct data_step){
                buckets[i], make_set_command(&batch.buffers[i], values[i], ttl_ms, LITERAL("GET")),
                locked_as_nothing()};
        locked_data_send(&call, batch.steps, count);
    }
    free(batch.steps);
    return locked_data_end(&call);
}
