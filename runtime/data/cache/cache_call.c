#include "data/cache/cache_call.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "data/cache/memory/memory_backend.h"
#include "data/cache/redis/redis_backend.h"
#include "guard/key_format.h"

struct cache_extension {
    struct session_extension extension;
    struct cache_backend *backend;
};

static struct cache_backend *get_extension_backend(struct session_extension *extension) {
    return CONTAINER_OF(extension, struct cache_extension, extension)->backend;
}

static bool flush_extension(struct session_extension *extension, nanos deadline,
                            struct error *error) {
    struct cache_backend *backend = get_extension_backend(extension);
    return backend->operations->flush(backend, deadline, error);
}

static void retire_extension(struct session_extension *extension) {
    struct cache_backend *backend = get_extension_backend(extension);
    if (backend->operations->retire == nullptr)
        return;
    struct data_call call = {};
    bool has_pending = !backend->operations->flush(backend, 0, &call.error);
    backend->operations->retire(backend,
                                has_pending ? locked_cache_begin_call(&call, nullptr) : nullptr);
    locked_data_release_session(&call);
}

static void close_extension(struct session_extension *extension) {
    struct cache_backend *backend = get_extension_backend(extension);
    backend->operations->close(backend);
    free(CONTAINER_OF(extension, struct cache_extension, extension));
}

static struct cache_backend *open_backend(struct session *session, struct error *error) {
    const struct settings *settings = locked_session_get_settings(session);
    return settings->store_type == STORE_MEMORY
               ? locked_memory_cache_open(locked_session_get_clock(session), error)
               : locked_redis_cache_open(locked_session_get_redis(session), settings, error);
}

static struct session_extension *create_extension(struct session *session, struct error *error) {
    struct cache_extension *created = malloc(sizeof *created);
    if (created == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    *created = (struct cache_extension){
        {.flush = flush_extension, .retire = retire_extension, .close = close_extension},
        open_backend(session, error)};
    if (created->backend != nullptr)
        return &created->extension;
    free(created);
    return nullptr;
}

struct cache_backend *locked_cache_get_backend(struct data_call *call) {
    struct session_extension *_Atomic *slot = locked_session_get_extension_slot(call->session);
    struct session_extension *extension = atomic_load(slot);
    if (extension == nullptr) {
        struct session_extension *created = create_extension(call->session, &call->error);
        if (created == nullptr)
            return nullptr;
        if (atomic_compare_exchange_strong(slot, &extension, created))
            extension = created;
        else
            created->close(created);
    }
    return get_extension_backend(extension);
}

struct cache_backend *locked_cache_begin_call(struct data_call *call,
                                              struct locked_client *client) {
    return locked_data_begin(call, DATA_CACHE, client) ? locked_cache_get_backend(call) : nullptr;
}

bool locked_cache_build_names_in(struct data_call *call, const char *key_namespace,
                                 const struct locked_part *parts, size_t part_count,
                                 struct key_list *keys) {
    locked_keys_reset(keys, to_bytes(locked_session_get_settings(call->session)->prefix),
                      to_bytes(key_namespace), 0);
    return locked_keys_from_parts(keys, parts, part_count, &call->error) &&
           locked_keys_finish(keys, &call->error);
}
