/* Formats an idempotency record as JSON or text. The result's bytes may be private, so only their
 * size is shown. */
#ifndef LOCKED_CTL_INSPECT_RECORD_FORMAT_H
#define LOCKED_CTL_INSPECT_RECORD_FORMAT_H

#include "ctl/output.h"
#include "data/cache/idempotency_store.h"

json_t *record_to_json(struct locked_bytes key, const struct idempotency_record *record);

/* Prints one line. */
void print_record(FILE *out, struct locked_bytes key, const struct idempotency_record *record);

#endif
