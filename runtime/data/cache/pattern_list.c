#include "data/cache/pattern_list.h"

#include <stdlib.h>

#include "data/command/key_pattern.h"

static bool is_literal(const struct locked_part *part) {
    return part->type != LOCKED_PART_PATTERN && part->type != LOCKED_PART_NEXT_KEY;
}

/* Sets `*escaped` to a part whose `data` is from malloc(). `scratch` is a reused list. */
static bool escape_part(struct data_call *call, const struct locked_part *part,
                        struct key_list *scratch, struct locked_part *escaped) {
    if (!locked_cache_build_names(call, part, 1, scratch))
        return false;
    struct locked_bytes text = get_user_key(scratch->ids);
    char *data = malloc(2 * text.size + 1);
    if (data == nullptr)
        return locked_fail_no_memory(&call->error);
    size_t size = (size_t)(locked_pattern_append_literal(data, text) - data);
    *escaped = (struct locked_part){.type = LOCKED_PART_TEXT, .data = data, .size = size};
    return true;
}

bool locked_cache_build_patterns(struct data_call *call, const struct locked_part *parts,
                                 size_t part_count, struct key_list *patterns) {
    struct locked_part *escaped = calloc(part_count + 1, sizeof *escaped);
    if (escaped == nullptr)
        return locked_fail_no_memory(&call->error);
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < part_count; i++)
        if (is_literal(&parts[i]))
            succeeded = escape_part(call, &parts[i], patterns, &escaped[i]);
        else
            escaped[i] = parts[i];
    succeeded = succeeded && locked_cache_build_names(call, escaped, part_count, patterns);
    for (size_t i = 0; succeeded && i < patterns->count; i++)
        succeeded = locked_pattern_validate(get_user_key(&patterns->ids[i]), &call->error);
    for (size_t i = 0; i < part_count; i++)
        if (is_literal(&parts[i]))
            free((void *)escaped[i].data);
    free(escaped);
    return succeeded;
}
