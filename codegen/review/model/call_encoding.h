/* Serializes the part of a file's summary that linking and the predicate check read: its functions,
 * their calls and results, its tables and the addresses that it takes. */
#ifndef CODEGEN_REVIEW_CALL_ENCODING_H
#define CODEGEN_REVIEW_CALL_ENCODING_H

#include "review/model/summary.h"

struct encoded_calls {
    const char *bytes; /* followed by a NUL */
    size_t size;
};

/* `summary` is not changed. */
struct encoded_calls encode_calls(struct arena *arena, struct file_summary *summary);

/* Fills `summary`, whose strings then point into `encoded`. Returns false if that is malformed. */
bool decode_calls(struct encoded_calls encoded, struct file_summary *summary);

#endif
