#include "lexer/source.h"

#include <string.h>

size_t get_byte_order_mark_size(const char *bytes, size_t size) {
    return size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

size_t source_normalize_offset(const char *bytes, size_t offset) {
    size_t dropped = get_byte_order_mark_size(bytes, offset);
    for (size_t i = 1; i < offset; i++)
        dropped += bytes[i - 1] == '\r' && bytes[i] == '\n';
    return offset - dropped;
}

static void copy_normalized(struct arena *arena, struct source *source, const char *bytes,
                            size_t size) {
    char *text = arena_alloc(arena, size + 2), *end = text;
    for (size_t i = get_byte_order_mark_size(bytes, size); i < size; i++) {
        if (bytes[i] != '\r')
            *end++ = bytes[i];
        else if (i + 1 == size || bytes[i + 1] != '\n')
            *end++ = '\n';
    }
    if (end == text || end[-1] != '\n')
        *end++ = '\n';
    source->text = text;
    source->size = (size_t)(end - text);
}

struct source *source_create(struct arena *arena, const char *name, const char *bytes,
                             size_t size) {
    struct source *source = arena_alloc(arena, sizeof *source);
    source->name = name;
    copy_normalized(arena, source, bytes, size);
    source->tokens = tokenize(arena, source->text, source->size, &source->token_count);
    for (size_t i = 0; i < source->size; i++)
        if (i == 0 || source->text[i - 1] == '\n')
            APPEND(arena, source->line_starts, i);
    return source;
}

struct position source_get_position(const struct source *source, size_t offset) {
    size_t low = 0, high = source->line_starts.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (source->line_starts.items[middle] <= offset)
            low = middle;
        else
            high = middle;
    }
    return (struct position){(unsigned)low + 1,
                             (unsigned)(offset - source->line_starts.items[low]) + 1};
}

struct token *source_find_token(const struct source *source, size_t offset) {
    size_t low = 0, high = source->token_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (source->tokens[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return &source->tokens[low];
}
