/* A growable byte buffer, and the RESP encoding of commands into it. */
#ifndef LOCKED_REDIS_PROTOCOL_RESP_WRITER_H
#define LOCKED_REDIS_PROTOCOL_RESP_WRITER_H

#include "core/bytes.h"

/* Zero-initialize it. After an allocation failure it ignores all writes, so callers check `failed`
 * once, at the end. */
struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Returns the end of the contents, with capacity for `size` more bytes, or nullptr. */
char *locked_buffer_reserve(struct buffer *buffer, size_t size);
void locked_buffer_append(struct buffer *buffer, const void *data, size_t size);

/* Empties `buffer`, and frees an unusually large allocation. */
void locked_buffer_clear(struct buffer *buffer);
void locked_buffer_free(struct buffer *buffer);

void locked_encode_start(struct buffer *buffer, size_t argument_count);
void locked_encode_arguments(struct buffer *buffer, const struct locked_bytes *args, size_t count);
void locked_encode_text(struct buffer *buffer, const char *text);
void locked_encode_integer(struct buffer *buffer, int64_t value);

/* Encodes a command from a nullptr-terminated list of strings. */
void locked_encode_command(struct buffer *buffer, const char *const *arguments);
#define ENCODE_COMMAND(buffer, ...) \
    locked_encode_command(buffer, (const char *const[]){__VA_ARGS__, nullptr})

#endif
