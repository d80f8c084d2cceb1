#include <locked/data/list.h>

#include <hiredis/hiredis.h>

#include "data/command/bulk.h"
#include "data/command/scan.h"
#include "data_scripts.h"

enum locked_status locked_list_add(struct locked_object list, struct locked_bytes element,
                                   int64_t *size) {
    return locked_data_run(DATA_LIST, list, WRITE("RPUSH", KEY, element), as_integer(size));
}

enum locked_status locked_list_add_all(struct locked_object list,
                                       const struct locked_bytes *elements, size_t count,
                                       int64_t *size) {
    if (count == 0)
        return locked_list_size(list, size);
    return locked_data_run_bulk(DATA_LIST, list, make_bulk_write("RPUSH", elements, count),
                                as_integer(size));
}

enum locked_status locked_list_get(struct locked_object list, int64_t index,
                                   struct locked_value *element) {
    return locked_data_run(DATA_LIST, list, READ("LINDEX", KEY, INTEGER(index)),
                           locked_as_value(element));
}

enum locked_status locked_list_set(struct locked_object list, int64_t index,
                                   struct locked_bytes element) {
    return locked_data_run(DATA_LIST, list, WRITE("LSET", KEY, INTEGER(index), element),
                           locked_as_nothing());
}

enum locked_status locked_list_index_of(struct locked_object list, struct locked_bytes element,
                                        int64_t *index) {
    return locked_data_run(DATA_LIST, list, READ("LPOS", KEY, element), locked_as_index(index));
}

enum locked_status locked_list_remove(struct locked_object list, struct locked_bytes element,
                                      bool *removed) {
    return locked_data_run(DATA_LIST, list, WRITE("LREM", KEY, LITERAL("1"), element),
                           as_flag(removed));
}

enum locked_status locked_list_trim(struct locked_object list, int64_t first, int64_t last) {
    return locked_data_run(DATA_LIST, list, WRITE("LTRIM", KEY, INTEGER(first), INTEGER(last)),
                           locked_as_nothing());
}

enum locked_status locked_list_size(struct locked_object list, int64_t *size) {
    return locked_data_run(DATA_LIST, list, READ("LLEN", KEY), as_integer(size));
}

/* A snapshot has the pages that begin within these limits, and only a digest of each other page. */
constexpr int64_t MAX_COPIED_COUNT = 25000;
constexpr int64_t MAX_COPIED_BYTES = 8 << 20;
constexpr size_t PAGE_DIGEST_SIZE = 40;

/* They bound how long the snapshot's script blocks the server. */
constexpr int64_t MAX_ITERATED_COUNT = 1000000;
constexpr int64_t MAX_ITERATED_BYTES = 64 << 20;

/* A reply of list_snapshot.lua. */
struct list_snapshot {
    redisReply *reply;
    size_t copied_count;
    struct locked_bytes digests;
    int64_t length;
};

static bool parse_snapshot(struct list_snapshot *snapshot) {
    const redisReply *reply = snapshot->reply;
    if (reply->elements < 2)
        return false;
    snapshot->copied_count = reply->elements - 2;
    snapshot->digests = locked_reply_get_bytes(reply->element[snapshot->copied_count]);
    if (!locked_parse_counter(locked_reply_get_bytes(reply->element[reply->elements - 1]),
                              &snapshot->length) ||
        snapshot->length < (int64_t)snapshot->copied_count)
        return false;
    size_t other_count = (size_t)snapshot->length - snapshot->copied_count;
    size_t page_count = (other_count + PAGE_ELEMENT_COUNT - 1) / PAGE_ELEMENT_COUNT;
    return snapshot->digests.size == page_count * PAGE_DIGEST_SIZE;
}

/* The caller frees `snapshot->reply`, also after a failure. */
static enum locked_status read_snapshot(struct locked_object list, struct list_snapshot *snapshot) {
    enum locked_status status =
        locked_data_run(DATA_LIST, list,
                        READ_SCRIPT(locked_list_snapshot_lua, INTEGER(PAGE_ELEMENT_COUNT),
                                    INTEGER(MAX_COPIED_COUNT), INTEGER(MAX_COPIED_BYTES),
                                    INTEGER(MAX_ITERATED_COUNT), INTEGER(MAX_ITERATED_BYTES)),
                        locked_as_strings(&snapshot->reply));
    return status != LOCKED_OK || parse_snapshot(snapshot) ? status
                                                           : locked_data_fail_unexpected_reply();
}

/* Reads the page that a digest describes. The caller frees `*page`, also after a failure. */
static enum locked_status read_page(struct locked_object list, const struct list_snapshot *snapshot,
                                    size_t digest_index, redisReply **page) {
    int64_t first = (int64_t)(snapshot->copied_count + digest_index * PAGE_ELEMENT_COUNT);
    int64_t last = min_i64(first + PAGE_ELEMENT_COUNT, snapshot->length) - 1;
    struct locked_bytes digest = {
        (const char *)snapshot->digests.data + digest_index * PAGE_DIGEST_SIZE, PAGE_DIGEST_SIZE};
    enum locked_status status = locked_data_run(
        DATA_LIST, list, READ_SCRIPT(locked_list_page_lua, INTEGER(first), INTEGER(last), digest),
        locked_as_strings(page));
    if (status != LOCKED_OK || (*page)->elements > 0)
        return status;
    struct data_call call = {};
    locked_fail(&call.error, LOCKED_BUSY,
                "conflict: %s changed during the iteration, and is too large for a copy",
                locked_quote_key(to_bytes(list.name)).text);
    return locked_data_end(&call);
}

/* False if the callback ended the iteration. */
static bool visit_elements(const redisReply *reply, size_t count, locked_visit_fn *visit,
                           void *context) {
    for (size_t i = 0; i < count; i++)
        if (!visit(locked_reply_get_bytes(reply->element[i]), context))
            return false;
    return true;
}

enum locked_status locked_list_each(struct locked_object list, locked_visit_fn *visit,
                                    void *context) {
    if (!visit)
        return locked_data_refuse(list, MESSAGE_NULL_CALLBACK);
    struct list_snapshot snapshot = {};
    enum locked_status status = read_snapshot(list, &snapshot);
    bool should_continue = status == LOCKED_OK &&
                           visit_elements(snapshot.reply, snapshot.copied_count, visit, context);
    for (size_t i = 0; should_continue && i < snapshot.digests.size / PAGE_DIGEST_SIZE; i++) {
        redisReply *page;
        status = read_page(list, &snapshot, i, &page);
        should_continue =
            status == LOCKED_OK && visit_elements(page, page->elements, visit, context);
        freeReplyObject(page);
    }
    freeReplyObject(snapshot.reply);
    return status == LOCKED_OK ? locked_data_succeed() : status;
}
