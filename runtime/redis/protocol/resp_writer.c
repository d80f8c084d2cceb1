#include "redis/protocol/resp_writer.h"

#include <stdckdint.h>
#include <stdlib.h>

#define INITIAL_CAPACITY 1024
#define MAX_RETAINED_CAPACITY ((size_t)1 << 20)
#define HEADER_SIZE (1 + DECIMAL_SIZE + 2)

char *locked_buffer_reserve(struct buffer *buffer, size_t size) {
    if (buffer->failed || size > SIZE_MAX / 4 - buffer->size) {
        buffer->failed = true;
        return nullptr;
    }
    if (buffer->data == nullptr || buffer->size + size > buffer->capacity) {
        size_t capacity = buffer->capacity * 2 + INITIAL_CAPACITY;
        if (capacity < buffer->size + size)
            capacity = buffer->size + size;
        char *data = realloc(buffer->data, capacity);
        if (data == nullptr) {
            buffer->failed = true;
            return nullptr;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

void locked_buffer_append(struct buffer *buffer, const void *data, size_t size) {
    char *end = locked_buffer_reserve(buffer, size);
    if (end != nullptr && size > 0) {
        memcpy(end, data, size);
        buffer->size += size;
    }
}

void locked_buffer_clear(struct buffer *buffer) {
    if (buffer->capacity > MAX_RETAINED_CAPACITY)
        locked_buffer_free(buffer);
    buffer->size = 0;
    buffer->failed = false;
}

void locked_buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

static char *put_line_end(char *cursor) {
    *cursor++ = '\r';
    *cursor++ = '\n';
    return cursor;
}

static inline char *put_header(char *cursor, char type, size_t size) {
    *cursor++ = type;
    if (size < 100) { /* nearly always, and a copy would cost more than the digits */
        if (size >= 10)
            *cursor++ = (char)('0' + (unsigned)size / 10);
        *cursor++ = (char)('0' + (unsigned)size % 10);
        return put_line_end(cursor);
    }
    char space[DECIMAL_SIZE];
    struct locked_bytes digits = format_unsigned(size, space);
    return put_line_end(mempcpy(cursor, digits.data, digits.size));
}

void locked_encode_start(struct buffer *buffer, size_t argument_count) {
    char *end = locked_buffer_reserve(buffer, HEADER_SIZE);
    if (end != nullptr)
        buffer->size = (size_t)(put_header(end, '*', argument_count) - buffer->data);
}

void locked_encode_arguments(struct buffer *buffer, const struct locked_bytes *args, size_t count) {
    size_t total_size = count * (HEADER_SIZE + 2);
    for (size_t i = 0; i < count; i++)
        if (ckd_add(&total_size, total_size, args[i].size))
            total_size = SIZE_MAX;
    char *end = locked_buffer_reserve(buffer, total_size);
    if (end == nullptr)
        return;
    for (size_t i = 0; i < count; i++) {
        end = put_header(end, '$', args[i].size);
        if (args[i].size > 0)
            end = mempcpy(end, args[i].data, args[i].size);
        end = put_line_end(end);
    }
    buffer->size = (size_t)(end - buffer->data);
}

void locked_encode_text(struct buffer *buffer, const char *text) {
    struct locked_bytes bytes = to_bytes(text);
    locked_encode_arguments(buffer, &bytes, 1);
}

void locked_encode_integer(struct buffer *buffer, int64_t value) {
    char space[DECIMAL_SIZE];
    struct locked_bytes digits = format_signed(value, space);
    locked_encode_arguments(buffer, &digits, 1);
}

void locked_encode_command(struct buffer *buffer, const char *const *arguments) {
    size_t count = 0;
    while (arguments[count] != nullptr)
        count++;
    locked_encode_start(buffer, count);
    for (size_t i = 0; i < count; i++)
        locked_encode_text(buffer, arguments[i]);
}
