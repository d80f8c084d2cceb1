/* One command with arguments for many elements. */
#ifndef LOCKED_DATA_COMMAND_BULK_H
#define LOCKED_DATA_COMMAND_BULK_H

#include "data/command/command.h"

struct bulk_text {
    char numbers[2][DOUBLE_TEXT_SIZE];
};

struct bulk {
    const char *command_name;
    bool is_write;
    const void *items;
    size_t count;
    size_t item_width; /* arguments for each item */
    /* Writes the arguments of item `index`. Returns an error message if the item is invalid, and
     * otherwise NULL. The member is NULL if `items` is the array of arguments itself. */
    const char *(*encode_item)(const struct bulk *bulk, size_t index, struct locked_bytes *args,
                               struct bulk_text *text);
};

/* A write with one argument for each item. */
static inline struct bulk make_bulk_write(const char *command_name,
                                          const struct locked_bytes *items, size_t count) {
    return (struct bulk){command_name, true, items, count, 1, nullptr};
}

/* As locked_data_run(). With no items it sends nothing. */
enum locked_status locked_data_run_bulk(enum data_type type, struct locked_object object,
                                        struct bulk bulk, struct data_result result);

#endif
