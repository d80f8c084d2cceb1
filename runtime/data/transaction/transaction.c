#include <locked/data/transaction.h>

#include <stdlib.h>

#include "data/command/value.h"
#include "data/transaction/commit.h"
#include "redis/dedicated_connection.h"

struct locked_transaction {
    struct locked_client *client;
    bool is_cluster;
    size_t step_count;
    struct read_write_set set;
    struct data_call call; /* keeps the first failure */
};

static bool has_transaction_failed(const struct locked_transaction *transaction) {
    return !transaction || transaction->call.error.status != LOCKED_OK;
}

static enum locked_status end_step(struct locked_transaction *transaction) {
    return transaction ? locked_data_end(&transaction->call)
                       : locked_data_refuse(locked_named(nullptr), "the transaction is NULL");
}

static bool check_step(struct locked_transaction *transaction, const char *name,
                       const char *reason) {
    return !has_transaction_failed(transaction) &&
           locked_data_check(&transaction->call, locked_named(name), reason);
}

enum locked_status locked_transaction_begin(struct locked_client *client,
                                            struct locked_transaction **transaction) {
    if (!transaction)
        return locked_data_refuse(locked_named(nullptr), MESSAGE_NULL_RESULT);
    *transaction = nullptr;
    struct data_call call = {};
    bool is_cluster;
    if (locked_data_begin(&call, DATA_TRANSACTION, client) &&
        locked_redis_is_cluster(locked_session_get_redis(call.session), &is_cluster,
                                locked_data_get_deadline(&call), &call.error)) {
        *transaction = malloc(sizeof **transaction);
        if (*transaction)
            **transaction = (struct locked_transaction){.client = client, .is_cluster = is_cluster};
        else
            locked_fail_no_memory(&call.error);
    }
    return locked_data_end(&call);
}

void locked_transaction_rollback(struct locked_transaction *transaction) {
    if (transaction)
        locked_read_write_set_free(&transaction->set);
    free(transaction);
}

enum locked_status locked_transaction_commit(struct locked_transaction *transaction) {
    if (!has_transaction_failed(transaction) && transaction->set.objects &&
        locked_data_begin(&transaction->call, DATA_TRANSACTION, transaction->client))
        locked_read_write_set_commit(&transaction->set, &transaction->call);
    enum locked_status status = end_step(transaction);
    locked_transaction_rollback(transaction);
    return status;
}

static bool check_slot(struct locked_transaction *transaction, const char *name) {
    const struct transaction_object *first = transaction->set.objects;
    if (!transaction->is_cluster || !first ||
        locked_redis_get_slot(to_bytes(first->name)) == locked_redis_get_slot(to_bytes(name)))
        return true;
    return locked_fail(&transaction->call.error, LOCKED_INVALID,
                       "a transaction cannot span cluster slots: give %s and %s one {hash tag}",
                       locked_quote_key(to_bytes(first->name)).text,
                       locked_quote_key(to_bytes(name)).text);
}

/* The object that a step uses; NULL if this step or an earlier one failed. */
static struct transaction_object *use_object(struct locked_transaction *transaction,
                                             const char *name, enum object_type type) {
    if (!transaction || !check_step(transaction, name, locked_data_validate_name(name)) ||
        !check_slot(transaction, name))
        return nullptr;
    struct transaction_object *object = locked_read_write_set_get_object(&transaction->set, name);
    if (!object) {
        locked_fail_no_memory(&transaction->call.error);
        return nullptr;
    }
    if (object->type == OBJECT_ANY)
        object->type = type;
    const char *reason = nullptr;
    if (++transaction->step_count > LOCKED_MAX_TRANSACTION_STEPS)
        reason = "the transaction has more than LOCKED_MAX_TRANSACTION_STEPS steps";
    else if (type != OBJECT_ANY && object->is_deleted)
        reason = "the transaction has deleted this object, and cannot use its name again";
    else if (type != OBJECT_ANY && type != object->type)
        reason = "the transaction has used this name for another kind of object";
    return check_step(transaction, name, reason) ? object : nullptr;
}

static struct transaction_item *use_item(struct locked_transaction *transaction, const char *name,
                                         enum object_type type, struct locked_bytes field) {
    struct transaction_object *object = use_object(transaction, name, type);
    if (!object || !check_step(transaction, name, locked_data_validate_bytes(field)))
        return nullptr;
    struct transaction_item *item =
        locked_read_write_set_get_item(&transaction->set, object, field);
    if (!item)
        locked_fail_no_memory(&transaction->call.error);
    return item;
}

/* Replaces `*copy`. */
static bool copy_value(struct locked_transaction *transaction, struct locked_bytes bytes,
                       struct locked_value *copy) {
    struct locked_value replacement;
    if (!locked_value_copy(bytes, &replacement))
        return locked_fail_no_memory(&transaction->call.error);
    locked_value_free(copy);
    *copy = replacement;
    return true;
}

static bool fetch_value(struct locked_transaction *transaction, const char *name,
                        enum object_type type, struct locked_bytes field,
                        struct locked_value *value) {
    const char *command_name = get_redis_type(type).read_command;
    bool is_member = false;
    struct data_step step = {locked_named(name),
                             type == OBJECT_BUCKET ? READ(command_name, KEY)
                                                   : READ(command_name, KEY, field),
                             type == OBJECT_SET ? as_flag(&is_member) : locked_as_value(value)};
    return locked_data_begin(&transaction->call, DATA_TRANSACTION, transaction->client) &&
           locked_data_send(&transaction->call, &step, 1) &&
           (!is_member || copy_value(transaction, LITERAL(""), value));
}

/* The value as the transaction sees it, borrowed; NULL on failure. */
static const struct locked_value *read_item(struct locked_transaction *transaction,
                                            const char *name, enum object_type type,
                                            struct locked_bytes field) {
    struct transaction_item *item = use_item(transaction, name, type, field);
    if (!item)
        return nullptr;
    if (item->is_written)
        return &item->value;
    item->was_read = item->was_read || fetch_value(transaction, name, type, field, &item->read);
    return item->was_read ? &item->read : nullptr;
}

static enum locked_status get_value(struct locked_transaction *transaction, const char *name,
                                    enum object_type type, struct locked_bytes field,
                                    struct locked_value *value) {
    if (!value) {
        check_step(transaction, name, MESSAGE_NULL_RESULT);
        return end_step(transaction);
    }
    *value = (struct locked_value){};
    const struct locked_value *current = read_item(transaction, name, type, field);
    if (current && current->data)
        copy_value(transaction, locked_binary(current->data, current->size), value);
    return end_step(transaction);
}

/* A NULL `value` removes. */
static enum locked_status put_value(struct locked_transaction *transaction, const char *name,
                                    enum object_type type, struct locked_bytes field,
                                    const struct locked_bytes *value, int64_t ttl_ms) {
    struct transaction_item *item = use_item(transaction, name, type, field);
    if (item && check_step(transaction, name, locked_data_validate_bucket_ttl(ttl_ms))) {
        item->is_written = true;
        if (ttl_ms != LOCKED_KEEP_TTL)
            item->ttl_ms = ttl_ms;
        if (!value)
            locked_value_free(&item->value);
        else if (check_step(transaction, name, locked_data_validate_bytes(*value)))
            copy_value(transaction, *value, &item->value);
    }
    return end_step(transaction);
}

enum locked_status locked_transaction_bucket_get(struct locked_transaction *transaction,
                                                 const char *name, struct locked_value *value) {
    return get_value(transaction, name, OBJECT_BUCKET, LITERAL(""), value);
}

enum locked_status locked_transaction_bucket_set(struct locked_transaction *transaction,
                                                 const char *name, struct locked_bytes value,
                                                 int64_t ttl_ms) {
    return put_value(transaction, name, OBJECT_BUCKET, LITERAL(""), &value, ttl_ms);
}

enum locked_status locked_transaction_atomic_add(struct locked_transaction *transaction,
                                                 const char *name, int64_t delta, int64_t *sum) {
    const struct locked_value *current = read_item(transaction, name, OBJECT_BUCKET, LITERAL(""));
    int64_t total = 0;
    if (current && current->data &&
        !locked_parse_counter(locked_binary(current->data, current->size), &total))
        check_step(transaction, name, MESSAGE_NOT_AN_INTEGER);
    if (__builtin_add_overflow(total, delta, &total))
        check_step(transaction, name, MESSAGE_OVERFLOW);
    enum locked_status status =
        locked_transaction_bucket_set(transaction, name, INTEGER(total), LOCKED_KEEP_TTL);
    if (sum)
        *sum = status == LOCKED_OK ? total : 0;
    return status;
}

enum locked_status locked_transaction_map_get(struct locked_transaction *transaction,
                                              const char *name, struct locked_bytes field,
                                              struct locked_value *value) {
    return get_value(transaction, name, OBJECT_MAP, field, value);
}

enum locked_status locked_transaction_map_put(struct locked_transaction *transaction,
                                              const char *name, struct locked_bytes field,
                                              struct locked_bytes value) {
    return put_value(transaction, name, OBJECT_MAP, field, &value, LOCKED_KEEP_TTL);
}

enum locked_status locked_transaction_map_remove(struct locked_transaction *transaction,
                                                 const char *name, struct locked_bytes field) {
    return put_value(transaction, name, OBJECT_MAP, field, nullptr, LOCKED_KEEP_TTL);
}

enum locked_status locked_transaction_set_contains(struct locked_transaction *transaction,
                                                   const char *name, struct locked_bytes member,
                                                   bool *found) {
    const struct locked_value *current = read_item(transaction, name, OBJECT_SET, member);
    if (found)
        *found = current && current->data;
    return end_step(transaction);
}

enum locked_status locked_transaction_set_add(struct locked_transaction *transaction,
                                              const char *name, struct locked_bytes member) {
    return put_value(transaction, name, OBJECT_SET, member, &LITERAL(""), LOCKED_KEEP_TTL);
}

enum locked_status locked_transaction_set_remove(struct locked_transaction *transaction,
                                                 const char *name, struct locked_bytes member) {
    return put_value(transaction, name, OBJECT_SET, member, nullptr, LOCKED_KEEP_TTL);
}

enum locked_status locked_transaction_queue_offer(struct locked_transaction *transaction,
                                                  const char *name, struct locked_bytes element) {
    int64_t number = transaction ? (int64_t)transaction->step_count : 0;
    return put_value(transaction, name, OBJECT_LIST, INTEGER(number), &element, LOCKED_KEEP_TTL);
}

enum locked_status locked_transaction_delete(struct locked_transaction *transaction,
                                             const char *name) {
    struct transaction_object *object = use_object(transaction, name, OBJECT_ANY);
    if (object)
        object->is_deleted = true;
    return end_step(transaction);
}
