#include "data/transaction/read_write_set.h"

#include <stdlib.h>

struct transaction_object *locked_read_write_set_get_object(struct read_write_set *set,
                                                            const char *name) {
    size_t size = strlen(name);
    struct transaction_object *object;
    HASH_FIND(hh, set->objects, name, (unsigned)size, object);
    if (object || !(object = calloc(1, sizeof *object + size + 1)))
        return object;
    memcpy(object->name, name, size + 1);
    HASH_ADD_KEYPTR(hh, set->objects, object->name, (unsigned)size, object);
    if (object->hh.tbl)
        return object;
    free(object);
    return nullptr;
}

struct transaction_item *locked_read_write_set_get_item(struct read_write_set *set,
                                                        struct transaction_object *object,
                                                        struct locked_bytes field) {
    struct transaction_item *item;
    HASH_FIND(hh, object->items, get_nonnull_data(field), (unsigned)field.size, item);
    if (item || !(item = calloc(1, sizeof *item + field.size)))
        return item;
    memcpy(item->field, get_nonnull_data(field), field.size);
    item->ttl_ms = LOCKED_KEEP_TTL;
    HASH_ADD_KEYPTR(hh, object->items, item->field, (unsigned)field.size, item);
    if (!item->hh.tbl) {
        free(item);
        return nullptr;
    }
    set->item_count++;
    return item;
}

static void free_object(struct transaction_object *object) {
    struct transaction_item *item = object->items;
    HASH_CLEAR(hh, object->items);
    for (struct transaction_item *next; item; item = next) {
        next = item->hh.next;
        locked_value_free(&item->read);
        locked_value_free(&item->value);
        free(item);
    }
    free(object);
}

void locked_read_write_set_free(struct read_write_set *set) {
    struct transaction_object *object = set->objects;
    HASH_CLEAR(hh, set->objects);
    for (struct transaction_object *next; object; object = next) {
        next = object->hh.next;
        free_object(object);
    }
}
