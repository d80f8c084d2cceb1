/* Keeps the encoded calls of a source beside its object file. The build replaces that object
 * whenever the source, a header or a flag changes, which invalidates the entry. */
#ifndef CODEGEN_REVIEW_CALL_CACHE_H
#define CODEGEN_REVIEW_CALL_CACHE_H

#include "review/collect/compile_database.h"
#include "review/model/call_encoding.h"

struct call_cache_entry {
    const char *path; /* NULL for a command without an object file */
    const char *key;
};

/* Call this before reading the source, so that a concurrent edit invalidates the entry. */
struct call_cache_entry locate_call_cache_entry(struct arena *arena,
                                                const struct compile_command *command);

/* `bytes` is NULL if the entry is missing, stale or malformed. */
struct encoded_calls load_cached_calls(struct arena *arena, struct call_cache_entry entry);

/* A failure only costs time in the next run, so it is ignored. */
void store_cached_calls(struct call_cache_entry entry, struct encoded_calls calls);

#endif
