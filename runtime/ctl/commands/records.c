/* lockedctl records: lists the IDEMPOTENT records that have no result. */
#include <stdlib.h>

#include <locked/client.h>

#include "core/bytes.h"
#include "ctl/inspect/name_scan.h"
#include "ctl/inspect/record_format.h"
#include "ctl/inspectors.h"
#include "data/cache/record_access.h"

struct record_scan {
    const struct target *target;
    bool prints_json;
    json_t *seen_keys; /* used as a set, because SCAN may repeat a name */
    json_t *records;   /* for the JSON output */
    struct error error;
};

static bool list_record(struct record_scan *scan, struct locked_bytes name) {
    size_t key_offset = strlen(scan->target->settings.prefix) + strlen(IDEMPOTENCY_NAMESPACE);
    if (name.size <= key_offset ||
        json_object_getn(scan->seen_keys, name.data, name.size) != nullptr)
        return true;
    json_object_setn_new_nocheck(scan->seen_keys, name.data, name.size, json_null());
    struct locked_bytes key = {(const char *)name.data + key_offset, name.size - key_offset};
    struct idempotency_record record = {};
    enum locked_status status = locked_read_idempotency_record(key, nullptr, &record);
    locked_value_free(&record.result);
    if (status != LOCKED_OK) /* LOCKED_INVALID: other data has the name */
        return status == LOCKED_INVALID ||
               locked_fail(&scan->error, status, "%s", locked_last_error());
    if (record.state != IDEMPOTENCY_RUNNING && record.state != IDEMPOTENCY_INCOMPLETE)
        return true;
    if (scan->prints_json)
        json_array_append_new(scan->records, record_to_json(key, &record));
    else
        print_record(stdout, key, &record);
    return true;
}

struct ttl_query {
    struct redis_request request;
    struct locked_bytes args[2];
};

/* Most records are completed. Only those have a TTL, so one pipelined round trip excludes them. */
static bool list_page(void *context, struct redis_connection *, const redisReply *names) {
    struct record_scan *scan = context;
    size_t count = names->elements;
    if (count == 0)
        return true;
    struct ttl_query *queries = check_allocation(calloc(count, sizeof *queries));
    struct redis_request **requests = check_allocation(calloc(count, sizeof *requests));
    for (size_t i = 0; i < count; i++) {
        struct ttl_query *query = &queries[i];
        *query = (struct ttl_query){
            {.keys = &query->args[1],
             .key_count = 1,
             .args = query->args,
             .arg_count = 2,
             .flags = REQUEST_IDEMPOTENT},
            {to_bytes("PTTL"), {names->element[i]->str, names->element[i]->len}}};
        requests[i] = &query->request;
    }
    locked_redis_call(scan->target->redis, requests, count, get_request_deadline(scan->target));
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < count; i++) {
        scan->error = requests[i]->error;
        succeeded = scan->error.status == LOCKED_OK &&
                    (requests[i]->integer != -1 || list_record(scan, queries[i].args[1]));
    }
    free(requests);
    free(queries);
    return succeeded;
}

static int list_records(const struct target *target, const struct arguments *arguments) {
    if (target->settings.topology == TOPOLOGY_QUORUM)
        return print_error(EXIT_USAGE, "IDEMPOTENT is not available with topology=quorum");
    int exit_code = configure_default_client(arguments);
    if (exit_code != EXIT_OK)
        return exit_code;
    struct record_scan scan = {target,
                               arguments->json,
                               check_allocation(json_object()),
                               check_allocation(json_array()),
                               {}};
    char *pattern = format_string(IDEMPOTENCY_NAMESPACE "%s",
                                  arguments->operand != nullptr ? arguments->operand : "*");
    struct primary_connections primaries;
    if (!open_primary_connections(target, &primaries, &scan.error) ||
        !scan_names(target, &primaries, pattern, list_page, &scan, &scan.error)) {
        exit_code = report_failure(&scan.error);
    } else if (arguments->json) {
        print_json(json_incref(scan.records));
        putchar('\n');
    }
    close_primary_connections(&primaries);
    free(pattern);
    json_decref(scan.records);
    json_decref(scan.seen_keys);
    locked_shutdown(0);
    return exit_code;
}

int execute_records(const struct arguments *arguments) {
    return run_with_target(arguments, list_records);
}
