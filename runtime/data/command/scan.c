#include "data/command/scan.h"

#include <hiredis/hiredis.h>

static bool is_page(const redisReply *page, size_t item_width) {
    return page->elements == 2 && page->element[0]->type == REDIS_REPLY_STRING &&
           locked_reply_is_string_array(page->element[1], item_width);
}

enum locked_status locked_data_scan(enum data_type type, struct locked_object object,
                                    const struct scan *scan) {
    redisReply *page = nullptr;
    struct locked_bytes cursor = LITERAL("0");
    bool has_more = true;
    while (has_more) {
        redisReply *previous = page; /* owns the cursor's text */
        enum locked_status status = locked_data_run(
            type, object,
            READ(scan->command_name, KEY, cursor, LITERAL("COUNT"), INTEGER(PAGE_ELEMENT_COUNT)),
            locked_as_array(&page));
        freeReplyObject(previous);
        if (status != LOCKED_OK)
            return status;
        if (!is_page(page, scan->item_width)) {
            freeReplyObject(page);
            return locked_data_fail_unexpected_reply();
        }
        const redisReply *strings = page->element[1];
        for (size_t i = 0; has_more && i < strings->elements; i += scan->item_width)
            has_more = scan->visit(scan, &strings->element[i]);
        cursor = locked_reply_get_bytes(page->element[0]);
        has_more = has_more && !bytes_equal(cursor, LITERAL("0"));
    }
    freeReplyObject(page);
    return locked_data_succeed();
}
