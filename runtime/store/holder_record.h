/* The description of a holder as every store keeps it: its function, file, line and label, each
 * followed by a NUL. A reader ignores further fields. */
#ifndef LOCKED_STORE_HOLDER_RECORD_H
#define LOCKED_STORE_HOLDER_RECORD_H

#include <stdio.h>
#include <stdlib.h>

#include <locked/holder.h>
#include <locked/site.h>

#include "core/bytes.h"
#include "core/clock.h"

#define HOLDER_TEXT_SIZE(member) sizeof(((struct locked_holder *)nullptr)->member)
#define MAX_HOLDER_RECORD_SIZE \
    (HOLDER_TEXT_SIZE(function) + HOLDER_TEXT_SIZE(file) + DECIMAL_SIZE + HOLDER_TEXT_SIZE(label))

/* Removes the text before the next NUL from `*record`, and that NUL. */
static inline struct locked_bytes take_record_field(struct locked_bytes *record) {
    struct locked_bytes field = {record->data, strnlen(record->data, record->size)};
    size_t taken_size = field.size + (field.size < record->size);
    *record =
        (struct locked_bytes){(const char *)record->data + taken_size, record->size - taken_size};
    return field;
}

/* Copies as much of `text` as fits, and a NUL. */
static inline void copy_record_field(struct locked_bytes text, char *out, size_t capacity) {
    *(char *)mempcpy(out, text.data, text.size < capacity ? text.size : capacity - 1) = '\0';
}

/* `site` is NULL for a plain call. */
static inline struct locked_bytes encode_holder_record(const struct locked_site *site,
                                                       const char *label,
                                                       char buffer[MAX_HOLDER_RECORD_SIZE]) {
    static const struct locked_site no_site = {.function = "", .file = ""};
    site = site != nullptr ? site : &no_site;
    int64_t excess_size = (int64_t)strlen(site->file) - (int64_t)HOLDER_TEXT_SIZE(file) + 1;
    int size = snprintf(buffer, MAX_HOLDER_RECORD_SIZE, "%.*s%c%s%c%d%c%.*s",
                        (int)HOLDER_TEXT_SIZE(function) - 1, site->function, '\0',
                        site->file + max_i64(excess_size, 0), '\0', site->line, '\0',
                        LOCKED_MAX_LABEL_SIZE, label);
    return (struct locked_bytes){buffer, (size_t)size + 1};
}

/* Sets the four members that `record` has. Accepts any bytes. */
static inline void decode_holder_record(struct locked_bytes record, struct locked_holder *holder) {
    char line[sizeof "999999999"];
    copy_record_field(take_record_field(&record), holder->function, sizeof holder->function);
    copy_record_field(take_record_field(&record), holder->file, sizeof holder->file);
    copy_record_field(take_record_field(&record), line, sizeof line);
    copy_record_field(take_record_field(&record), holder->label, sizeof holder->label);
    holder->line = (int)strtol(line, nullptr, 10);
}

#endif
