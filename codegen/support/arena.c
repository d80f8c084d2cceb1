#include "support/arena.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

[[noreturn]] static void exit_out_of_memory() {
    fputs("locked: error: out of memory\n", stderr);
    _Exit(EXIT_FAILURE);
}

void *arena_alloc(struct arena *arena, size_t size) {
    struct arena_block *block = calloc(1, sizeof *block + size);
    if (!block)
        exit_out_of_memory();
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

char *arena_copy(struct arena *arena, const char *text, size_t size) {
    return memcpy(arena_alloc(arena, size + 1), text, size);
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    struct string_builder builder;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(string_builder_open(&builder), format, arguments);
    va_end(arguments);
    return string_builder_close(&builder, arena);
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

/* The capacity is the count rounded up to a power of two, so it need not be stored. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size) {
    if (count == 0)
        return arena_alloc(arena, item_size);
    if (count & (count - 1))
        return items;
    return memcpy(arena_alloc(arena, 2 * count * item_size), items, count * item_size);
}

FILE *string_builder_open(struct string_builder *builder) {
    builder->stream = open_memstream(&builder->text, &builder->size);
    if (!builder->stream)
        exit_out_of_memory();
    return builder->stream;
}

char *string_builder_close(struct string_builder *builder, struct arena *arena) {
    if (ferror(builder->stream) || fclose(builder->stream) != 0)
        exit_out_of_memory();
    char *text = arena_copy(arena, builder->text, builder->size);
    free(builder->text);
    return text;
}
