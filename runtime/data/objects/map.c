#include <locked/data/map.h>

#include "data/command/bulk.h"
#include "data/command/scan.h"
#include "data_scripts.h"

enum locked_status locked_map_get(struct locked_object map, struct locked_bytes field,
                                  struct locked_value *value) {
    return locked_data_run(DATA_MAP, map, READ("HGET", KEY, field), locked_as_value(value));
}

enum locked_status locked_map_put(struct locked_object map, struct locked_bytes field,
                                  struct locked_bytes value, bool *added) {
    return locked_data_run(DATA_MAP, map, WRITE("HSET", KEY, field, value), as_flag(added));
}

enum locked_status locked_map_put_if_absent(struct locked_object map, struct locked_bytes field,
                                            struct locked_bytes value, bool *added) {
    return locked_data_run(DATA_MAP, map, WRITE("HSETNX", KEY, field, value), as_flag(added));
}

enum locked_status locked_map_compare_and_set(struct locked_object map, struct locked_bytes field,
                                              struct locked_bytes expected,
                                              struct locked_bytes value, bool *stored) {
    return locked_data_run(DATA_MAP, map, WRITE_SCRIPT(locked_map_swap_lua, field, expected, value),
                           as_flag(stored));
}

enum locked_status locked_map_add(struct locked_object map, struct locked_bytes field,
                                  int64_t delta, int64_t *sum) {
    return locked_data_run(DATA_MAP, map, WRITE("HINCRBY", KEY, field, INTEGER(delta)),
                           as_integer(sum));
}

enum locked_status locked_map_remove(struct locked_object map, struct locked_bytes field,
                                     bool *removed) {
    return locked_data_run(DATA_MAP, map, WRITE("HDEL", KEY, field), as_flag(removed));
}

enum locked_status locked_map_contains(struct locked_object map, struct locked_bytes field,
                                       bool *found) {
    return locked_data_run(DATA_MAP, map, READ("HEXISTS", KEY, field), as_flag(found));
}

enum locked_status locked_map_size(struct locked_object map, int64_t *size) {
    return locked_data_run(DATA_MAP, map, READ("HLEN", KEY), as_integer(size));
}

enum locked_status locked_map_get_all(struct locked_object map, const struct locked_bytes *fields,
                                      size_t count, struct locked_value *values) {
    return locked_data_run_bulk(DATA_MAP, map,
                                (struct bulk){"HMGET", false, fields, count, 1, nullptr},
                                locked_as_values(values, count));
}

static const char *encode_entry(const struct bulk *bulk, size_t index, struct locked_bytes *args,
                                struct bulk_text *text) {
    (void)text;
    const struct locked_entry *entries = bulk->items;
    args[0] = entries[index].field;
    args[1] = entries[index].value;
    return nullptr;
}

enum locked_status locked_map_put_all(struct locked_object map, const struct locked_entry *entries,
                                      size_t count) {
    return locked_data_run_bulk(DATA_MAP, map,
                                (struct bulk){"HSET", true, entries, count, 2, encode_entry},
                                as_integer(nullptr));
}

enum locked_status locked_map_remove_all(struct locked_object map,
                                         const struct locked_bytes *fields, size_t count,
                                         int64_t *removed) {
    return locked_data_run_bulk(DATA_MAP, map, make_bulk_write("HDEL", fields, count),
                                as_integer(removed));
}

struct map_scan {
    struct scan scan;
    locked_entry_fn *visit;
    void *context;
};

static bool visit_entry(const struct scan *scan, struct redisReply *const *strings) {
    const struct map_scan *iteration = CONTAINER_OF(scan, struct map_scan, scan);
    struct locked_entry entry = {locked_reply_get_bytes(strings[0]),
                                 locked_reply_get_bytes(strings[1])};
    return iteration->visit(entry, iteration->context);
}

enum locked_status locked_map_each(struct locked_object map, locked_entry_fn *visit,
                                   void *context) {
    struct map_scan iteration = {{"HSCAN", 2, visit_entry}, visit, context};
    return visit ? locked_data_scan(DATA_MAP, map, &iteration.scan)
                 : locked_data_refuse(map, MESSAGE_NULL_CALLBACK);
}
