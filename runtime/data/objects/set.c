#include <locked/data/set.h>

#include "data/command/bulk.h"
#include "data/command/pop.h"
#include "data/command/scan.h"

enum locked_status locked_set_add(struct locked_object set, struct locked_bytes member,
                                  bool *added) {
    return locked_data_run(DATA_SET, set, WRITE("SADD", KEY, member), as_flag(added));
}

enum locked_status locked_set_remove(struct locked_object set, struct locked_bytes member,
                                     bool *removed) {
    return locked_data_run(DATA_SET, set, WRITE("SREM", KEY, member), as_flag(removed));
}

enum locked_status locked_set_contains(struct locked_object set, struct locked_bytes member,
                                       bool *found) {
    return locked_data_run(DATA_SET, set, READ("SISMEMBER", KEY, member), as_flag(found));
}

enum locked_status locked_set_size(struct locked_object set, int64_t *size) {
    return locked_data_run(DATA_SET, set, READ("SCARD", KEY), as_integer(size));
}

enum locked_status locked_set_pop(struct locked_object set, struct locked_value *member) {
    return locked_data_run_pop(
        DATA_SET, &(struct pop){.step = {set, WRITE("SPOP", KEY), locked_as_value(member)},
                                .element = member});
}

enum locked_status locked_set_add_all(struct locked_object set, const struct locked_bytes *members,
                                      size_t count, int64_t *added) {
    return locked_data_run_bulk(DATA_SET, set, make_bulk_write("SADD", members, count),
                                as_integer(added));
}

enum locked_status locked_set_remove_all(struct locked_object set,
                                         const struct locked_bytes *members, size_t count,
                                         int64_t *removed) {
    return locked_data_run_bulk(DATA_SET, set, make_bulk_write("SREM", members, count),
                                as_integer(removed));
}

struct set_scan {
    struct scan scan;
    locked_visit_fn *visit;
    void *context;
};

static bool visit_member(const struct scan *scan, struct redisReply *const *strings) {
    const struct set_scan *iteration = CONTAINER_OF(scan, struct set_scan, scan);
    return iteration->visit(locked_reply_get_bytes(strings[0]), iteration->context);
}

enum locked_status locked_set_each(struct locked_object set, locked_visit_fn *visit,
                                   void *context) {
    struct set_scan iteration = {{"SSCAN", 1, visit_member}, visit, context};
    return visit ? locked_data_scan(DATA_SET, set, &iteration.scan)
                 : locked_data_refuse(set, MESSAGE_NULL_CALLBACK);
}
