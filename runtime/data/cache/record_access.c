#include "data/cache/record_access.h"

#include <locked/idempotent.h>

#include "data/cache/cache_call.h"
#include "sync/context/options.h"

/* Returns nullptr on failure. The caller frees `keys` and ends `call` in both cases. */
static struct cache_backend *begin_access(struct data_call *call, struct locked_bytes key,
                                          struct locked_client *client, struct key_list *keys) {
    struct locked_part part = {.type = LOCKED_PART_BYTES, .data = key.data, .size = key.size};
    return locked_data_begin(call, DATA_IDEMPOTENCY, client) &&
                   locked_cache_build_names_in(call, IDEMPOTENCY_NAMESPACE, &part, 1, keys)
               ? locked_cache_get_backend(call)
               : nullptr;
}

enum locked_status locked_read_idempotency_record(struct locked_bytes key,
                                                  struct locked_client *client,
                                                  struct idempotency_record *record) {
    struct data_call call = {};
    struct key_list keys = {};
    struct cache_backend *backend = begin_access(&call, key, client, &keys);
    if (backend != nullptr)
        backend->operations->idempotency->read(backend, get_store_name(keys.ids), record,
                                               &call.error);
    locked_keys_free(&keys);
    return locked_data_end(&call);
}

enum locked_status locked_clear_idempotency_record(struct locked_bytes key,
                                                   struct locked_client *client,
                                                   const struct idempotency_record *record) {
    struct data_call call = {};
    struct key_list keys = {};
    struct cache_backend *backend = begin_access(&call, key, client, &keys);
    if (backend != nullptr && record->state == IDEMPOTENCY_RUNNING)
        locked_fail(&call.error, LOCKED_BUSY, "%s is still running, so it was not cleared",
                    locked_quote_key(key).text);
    else if (backend != nullptr)
        backend->operations->idempotency->clear(backend, get_store_name(keys.ids), record,
                                                &call.error);
    locked_keys_free(&keys);
    return locked_data_end(&call);
}

/* It reads first, so that a late or repeated request cannot remove the record of a later call. */
enum locked_status locked_clear_idempotent(const char *key, const struct locked_options *options) {
    struct data_call call = {};
    struct locked_options resolved;
    if (!locked_options_read(options, &resolved, &call.error))
        return locked_data_end(&call);
    struct locked_bytes key_bytes = {key, key != nullptr ? strlen(key) : 0};
    struct idempotency_record record = {};
    enum locked_status status = locked_read_idempotency_record(key_bytes, resolved.client, &record);
    locked_value_free(&record.result);
    return status == LOCKED_OK && record.state != IDEMPOTENCY_ABSENT
               ? locked_clear_idempotency_record(key_bytes, resolved.client, &record)
               : status;
}
