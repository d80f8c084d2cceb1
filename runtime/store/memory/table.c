#include "store/memory/table.h"

#include <utlist.h>
#include <xxhash.h>

#include "core/bytes.h"

struct name_entry *locked_memory_open_entry(struct memory_state *state, struct locked_bytes name,
                                            uint64_t scope) {
    uint64_t hash = XXH3_64bits_withSeed(name.data, name.size, scope);
    for (struct hash_node *node = locked_hash_index_get_chain(&state->entry_index, hash);
         node != nullptr; node = node->next) {
        struct name_entry *entry = CONTAINER_OF(node, struct name_entry, index_node);
        if (node->hash == hash && entry->scope == scope && bytes_equal(get_entry_name(entry), name))
            return entry;
    }
    size_t size = sizeof(struct name_entry) + name.size;
    struct name_entry *entry = free_list_allocate(&state->free_entries, &size);
    if (entry == nullptr)
        return nullptr;
    *entry = (struct name_entry){.allocation_size = size, .scope = scope, .name_size = name.size};
    memcpy(entry->name, name.data, name.size);
    locked_hash_index_insert(&state->entry_index, &entry->index_node, hash);
    DL_APPEND(state->entries, entry);
    return entry;
}

void locked_memory_close_entry(struct memory_state *state, struct name_entry *entry) {
    if (entry->value.is_persistent || entry->grant_count > 0)
        return;
    entry->value = (struct name_value){};
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++)
        if (entry->records[type] != nullptr)
            return;
    locked_hash_index_remove(&state->entry_index, &entry->index_node);
    DL_DELETE(state->entries, entry);
    free_list_release(&state->free_entries, entry, entry->allocation_size);
}

static uint64_t hash_record(const struct name_entry *entry, struct memory_owner owner) {
    const uint64_t words[] = {entry->index_node.hash, owner.client_id, owner.serial};
    return XXH3_64bits(words, sizeof words);
}

struct record *locked_memory_find_record(const struct memory_state *state,
                                         const struct name_entry *entry, enum record_type type,
                                         struct memory_owner owner) {
    if (entry->records[type] == nullptr)
        return nullptr;
    for (struct hash_node *node =
             locked_hash_index_get_chain(&state->record_index, hash_record(entry, owner));
         node != nullptr; node = node->next) {
        struct record *record = CONTAINER_OF(node, struct record, index_node);
        if (record->entry == entry && record->type == type &&
            record->owner.client_id == owner.client_id && record->owner.serial == owner.serial)
            return record;
    }
    return nullptr;
}

struct record *locked_memory_add_record(struct memory_state *state, struct name_entry *entry,
                                        enum record_type type, struct memory_owner owner,
                                        nanos expiry) {
    struct record *record = free_list_allocate(&state->free_records, &(size_t){sizeof *record});
    if (record == nullptr)
        return nullptr;
    *record = (struct record){.entry = entry, .owner = owner, .type = type};
    locked_hash_index_insert(&state->record_index, &record->index_node, hash_record(entry, owner));
    DL_APPEND(entry->records[type], record);
    entry->grant_count += type == RECORD_GRANT;
    locked_memory_set_expiry(state, record, expiry);
    return record;
}

void locked_memory_set_expiry(struct memory_state *state, struct record *record, nanos expiry) {
    locked_heap_insert(&state->records_by_expiry, &record->expiry_node, expiry);
    if (record->type == RECORD_GRANT)
        locked_heap_insert(&record->entry->grants_by_expiry, &record->grant_node, expiry);
}

bool locked_memory_set_record_text(struct record *record, struct locked_bytes text) {
    void *copy = realloc((void *)record->text.data, text.size + 1);
    if (copy != nullptr)
        record->text = (struct locked_bytes){memcpy(copy, text.data, text.size), text.size};
    return copy != nullptr;
}

void locked_memory_clear_record_text(struct record *record) {
    free((void *)record->text.data);
    record->text = (struct locked_bytes){};
}

void locked_memory_remove_record(struct memory_state *state, struct record *record) {
    if (record->text.data != nullptr)
        locked_memory_clear_record_text(record);
    struct name_entry *entry = record->entry;
    locked_heap_remove(&state->records_by_expiry, &record->expiry_node);
    locked_heap_remove(&entry->grants_by_expiry, &record->grant_node);
    locked_hash_index_remove(&state->record_index, &record->index_node);
    DL_DELETE(entry->records[record->type], record);
    entry->grant_count -= record->type == RECORD_GRANT;
    entry->value.extra_unit_count -= record->value.extra_unit_count;
    free_list_release(&state->free_records, record, sizeof *record);
}

void locked_memory_remove_records(struct memory_state *state, struct name_entry *entry,
                                  enum record_type type) {
    while (entry->records[type] != nullptr)
        locked_memory_remove_record(state, entry->records[type]);
}
