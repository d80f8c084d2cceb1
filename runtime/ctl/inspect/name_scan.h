/* Lists the names of keys on every primary, one SCAN page at a time. */
#ifndef LOCKED_CTL_INSPECT_NAME_SCAN_H
#define LOCKED_CTL_INSPECT_NAME_SCAN_H

#include "ctl/target.h"

/* `names` is an array of strings, each at least as long as the URL's prefix. A name may appear in
 * several pages. Returns false, with the scan's error set, to end the scan. */
typedef bool page_handler(void *context, struct redis_connection *server, const redisReply *names);

/* `pattern` is a glob without the prefix. Fails behind a proxy. */
bool scan_names(const struct target *target, const struct primary_connections *primaries,
                const char *pattern, page_handler *handle_page, void *context, struct error *error);

#endif
