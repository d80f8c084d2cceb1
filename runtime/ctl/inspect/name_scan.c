#include "ctl/inspect/name_scan.h"

#include <stdlib.h>
#include <string.h>

#include "ctl/output.h"

/* Validates `page`, a SCAN reply, and replaces `*cursor` with the next cursor. */
static bool parse_page(const struct target *target, const redisReply *page, char **cursor,
                       struct error *error) {
    if (page->elements != 2 || page->element[0]->type != REDIS_REPLY_STRING)
        return fail_unexpected_reply("SCAN", error);
    free(*cursor);
    *cursor = check_allocation(strdup(page->element[0]->str));
    for (size_t i = 0; i < page->element[1]->elements; i++) {
        const redisReply *name = page->element[1]->element[i];
        if (name->type != REDIS_REPLY_STRING || name->len < strlen(target->settings.prefix))
            return fail_unexpected_reply("SCAN", error);
    }
    return true;
}

static bool scan_server(const struct target *target, struct redis_connection *server,
                        const char *glob, page_handler *handle_page, void *context,
                        struct error *error) {
    char *cursor = check_allocation(strdup("0"));
    bool succeeded;
    do {
        redisReply *page = execute_command(target, server, error, "SCAN", cursor, "MATCH", glob,
                                           "COUNT", "1000", nullptr);
        succeeded = page != nullptr && parse_page(target, page, &cursor, error) &&
                    handle_page(context, server, page->element[1]);
        freeReplyObject(page);
    } while (succeeded && strcmp(cursor, "0") != 0);
    free(cursor);
    return succeeded;
}

bool scan_names(const struct target *target, const struct primary_connections *primaries,
                const char *pattern, page_handler *handle_page, void *context,
                struct error *error) {
    if (primaries->count == 0)
        return locked_fail(error, LOCKED_INVALID,
                           "a proxy cannot list keys; name one key, or use each server's own URL");
    char *glob = make_redis_glob(target, pattern);
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < primaries->count; i++)
        succeeded =
            scan_server(target, primaries->connections[i], glob, handle_page, context, error);
    free(glob);
    return succeeded;
}
