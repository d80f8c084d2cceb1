/* Memory that lives as long as the work on one file. Running out of it ends the program. */
#ifndef CODEGEN_SUPPORT_ARENA_H
#define CODEGEN_SUPPORT_ARENA_H

#include <stddef.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* Starts zeroed. One thread at a time. */
struct arena {
    struct arena_block *blocks;
};

void *arena_alloc(struct arena *arena, size_t size); /* zeroed */
char *arena_copy(struct arena *arena, const char *text, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_free(struct arena *arena);

/* A growing array in an arena. Appending moves the items. */
#define LIST(type)    \
    struct {          \
        type *items;  \
        size_t count; \
    }
#define APPEND(arena, list, ...)                                                                 \
    ((list).items = arena_grow(arena, (void *)(list).items, (list).count, sizeof *(list).items), \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)
#define EACH(item, list)                             \
    for (typeof(*(list).items) *item = (list).items; \
         (item) && (item) < (list).items + (list).count; (item)++)

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size);

typedef LIST(const char *) string_list;

/* Text that is written through stdio. The struct must stay in place until it is closed. */
struct string_builder {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *string_builder_open(struct string_builder *builder);
/* Moves the text into the arena, with a NUL after it. `builder->size` stays valid. */
char *string_builder_close(struct string_builder *builder, struct arena *arena);

#endif
