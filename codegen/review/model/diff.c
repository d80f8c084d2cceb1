#include "review/model/diff.h"

#include <string.h>

#include "emit/emit.h"

static string_list split_lines(struct arena *arena, const char *text) {
    string_list lines = {};
    for (char *rest = arena_copy(arena, text, strlen(text)); rest && *rest;)
        APPEND(arena, lines, strsep(&rest, "\n"));
    return lines;
}

/* Appends the changed rows that precede the equal lines `before` and `after`, then a row for those.
 */
static void append_rows_until(struct arena *arena, struct diff *diff, struct diff_row *done,
                              unsigned before, unsigned after) {
    while (done->before + 1 < before || done->after + 1 < after) {
        struct diff_row row = {done->before + 1 < before ? ++done->before : 0,
                               done->after + 1 < after ? ++done->after : 0, false};
        APPEND(arena, diff->rows, row);
    }
    *done = (struct diff_row){before, after, true};
    if (before <= diff->before.count)
        APPEND(arena, diff->rows, *done);
}

/* emit_unit() reports the ranges that it copied, so no search for common lines is needed. */
struct diff diff_with_woven(struct arena *arena, struct unit *unit) {
    copied_range_list copies = {};
    size_t size;
    const char *woven = emit_unit(
        unit, &(struct emit_options){.without_line_marks = true, .copies = &copies}, &size);
    struct diff diff = {.name = unit->source->name,
                        .before = split_lines(arena, unit->source->text),
                        .after = split_lines(arena, woven),
                        .woven = arena_copy(arena, woven, size)};
    const char **before = diff.before.items, **after = diff.after.items;
    struct diff_row done = {};
    unsigned i = 0, j = 0;
    EACH(copy, copies) {
        for (; i < diff.before.count; i++) {
            size_t start = (size_t)(before[i] - before[0]);
            if (start >= copy->from + copy->size)
                break;
            if (start < copy->from)
                continue;
            while (j < diff.after.count &&
                   (size_t)(after[j] - after[0]) < copy->to + start - copy->from)
                j++;
            if (j < diff.after.count && strcmp(before[i], after[j]) == 0)
                append_rows_until(arena, &diff, &done, i + 1, ++j);
        }
    }
    append_rows_until(arena, &diff, &done, (unsigned)diff.before.count + 1,
                      (unsigned)diff.after.count + 1);
    return diff;
}
