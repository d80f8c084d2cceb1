#include "sync/context/key_list.h"

#include <stdlib.h>

#include <xxhash.h>

#include "core/bytes.h"

void locked_keys_reset(struct key_list *keys, struct locked_bytes prefix,
                       struct locked_bytes key_namespace, uint64_t tag) {
    keys->prefix = prefix;
    keys->key_namespace = key_namespace;
    keys->tag = tag;
    keys->count = keys->size = 0;
}

void locked_keys_free(struct key_list *keys) {
    free(keys->text);
    free(keys->ids);
}

/* Growth is out of line, so that building a key in a reused list saves no registers. */
[[gnu::cold, gnu::noinline]] static bool grow_text(struct key_list *keys, size_t needed,
                                                   struct error *error) {
    char *text = realloc(keys->text, 2 * needed + 128);
    if (text == nullptr)
        return locked_fail_no_memory(error);
    keys->text = text;
    keys->text_capacity = 2 * needed + 128;
    return true;
}

/* Reserves the suffix too, so that ending a key cannot fail. */
static bool reserve_text(struct key_list *keys, size_t added_size, struct error *error) {
    size_t needed = keys->size + added_size + LOCK_KEY_SUFFIX_SIZE;
    return needed <= keys->text_capacity || grow_text(keys, needed, error);
}

static bool reserve_id(struct key_list *keys, struct error *error) {
    if (keys->count == LOCKED_MAX_KEYS)
        return locked_fail(error, LOCKED_INVALID, "a call takes at most %d keys", LOCKED_MAX_KEYS);
    if (keys->count < keys->id_capacity)
        return true;
    struct lock_key *ids = reallocarray(keys->ids, 2 * keys->count + 4, sizeof *ids);
    if (ids == nullptr)
        return locked_fail_no_memory(error);
    keys->ids = ids;
    keys->id_capacity = 2 * keys->count + 4;
    return true;
}

bool locked_key_begin(struct key_list *keys, struct error *error) {
    size_t key_offset = keys->prefix.size + keys->key_namespace.size;
    if (!reserve_id(keys, error) || !reserve_text(keys, key_offset, error))
        return false;
    char *output = keys->text + keys->size;
    if (keys->prefix.size != 0)
        memcpy(output, keys->prefix.data, keys->prefix.size);
    if (keys->key_namespace.size != 0)
        memcpy(output + keys->prefix.size, keys->key_namespace.data, keys->key_namespace.size);
    keys->ids[keys->count].key_offset = (uint32_t)key_offset;
    keys->key_start = keys->size += key_offset;
    return true;
}

char *locked_key_extend(struct key_list *keys, size_t size, struct error *error) {
    if (size > LOCKED_MAX_KEY_SIZE - (keys->size - keys->key_start)) {
        locked_fail(error, LOCKED_INVALID, "a key is longer than %d bytes", LOCKED_MAX_KEY_SIZE);
        return nullptr;
    }
    if (!reserve_text(keys, size, error))
        return nullptr;
    keys->size += size;
    return keys->text + keys->size - size;
}

[[gnu::flatten]] bool locked_key_append(struct key_list *keys, struct locked_bytes bytes,
                                        struct error *error) {
    char *output = locked_key_extend(keys, bytes.size, error);
    if (output != nullptr && bytes.size != 0)
        memcpy(output, bytes.data, bytes.size);
    return output != nullptr;
}

void locked_key_end(struct key_list *keys) {
    keys->text[keys->size] = '\0';
    memcpy(keys->text + keys->size + 1, &keys->tag, sizeof keys->tag);
    keys->size += LOCK_KEY_SUFFIX_SIZE;
    struct lock_key *id = &keys->ids[keys->count++];
    id->size = (uint32_t)(keys->size - keys->key_start) + id->key_offset;
}

static bool add_key(struct key_list *keys, struct locked_bytes key, struct error *error) {
    if (key.data == nullptr)
        return locked_fail(error, LOCKED_INVALID, "a key is NULL");
    if (!locked_key_begin(keys, error) || !locked_key_append(keys, key, error))
        return false;
    locked_key_end(keys);
    return true;
}

[[gnu::flatten]] bool locked_keys_add(struct key_list *keys, const struct locked_bytes *list,
                                      size_t count, struct error *error) {
    for (size_t i = 0; list != nullptr && i < count; i++)
        if (!add_key(keys, list[i], error))
            return false;
    return true;
}

[[gnu::flatten]] bool locked_keys_add_strings(struct key_list *keys, const char *const *list,
                                              size_t count, struct error *error) {
    for (size_t i = 0; list != nullptr && i < count; i++) {
        size_t size = list[i] != nullptr ? strnlen(list[i], LOCKED_MAX_KEY_SIZE + 1) : 0;
        if (!add_key(keys, (struct locked_bytes){list[i], size}, error))
            return false;
    }
    return true;
}

static int compare_ids(const void *left, const void *right) {
    struct locked_bytes a = get_store_name(left), b = get_store_name(right);
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

[[gnu::noinline]] static void sort_and_deduplicate(struct key_list *keys) {
    qsort(keys->ids, keys->count, sizeof *keys->ids, compare_ids);
    size_t unique_count = 1;
    for (size_t i = 1; i < keys->count; i++)
        if (compare_ids(&keys->ids[unique_count - 1], &keys->ids[i]) != 0)
            keys->ids[unique_count++] = keys->ids[i];
    keys->count = unique_count;
}

bool locked_keys_finish(struct key_list *keys, struct error *error) {
    if (keys->count == 0)
        return locked_fail(error, LOCKED_INVALID, "the list of keys is empty");
    const char *text = keys->text;
    for (struct lock_key *id = keys->ids; id < keys->ids + keys->count; text += id++->size) {
        id->text = text;
        id->hash = (uint32_t)XXH3_64bits(text, id->size);
    }
    if (keys->count > 1)
        sort_and_deduplicate(keys);
    return true;
}
