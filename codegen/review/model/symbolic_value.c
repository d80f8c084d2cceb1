#include "review/model/symbolic_value.h"

#include <stdlib.h>
#include <string.h>

#define PARAMETER_MARK "\1" /* followed by one byte: FIRST_INDEX plus the index */
#define LOCAL_MARK "\2"

enum {
    FIRST_INDEX = '0',
    MAX_PARAMETERS = 127 - FIRST_INDEX,
    MAX_SIZE = 512 /* bounds the growth of values in recursion */
};

const char *make_parameter_value(struct arena *arena, size_t index) {
    const char value[] = {*PARAMETER_MARK, (char)(FIRST_INDEX + index)};
    return index < MAX_PARAMETERS ? arena_copy(arena, value, sizeof value) : nullptr;
}

const char *make_local_value(struct arena *arena, size_t serial) {
    char value[32];
    return arena_copy(arena, value,
                      (size_t)snprintf(value, sizeof value, LOCAL_MARK "%zu;", serial));
}

struct builder {
    char text[MAX_SIZE];
    size_t size;
    bool is_unknown;
};

static void append_text(struct builder *builder, const char *text, size_t size) {
    if (size > MAX_SIZE - builder->size) {
        builder->is_unknown = true;
        return;
    }
    memcpy(builder->text + builder->size, text, size);
    builder->size += size;
}

/* Adds an operand that `rest` follows, and returns what is left of that. &a->b becomes a.b, and *&a
 * becomes a. */
static const char *append_operand(struct builder *builder, const char *operand, const char *rest) {
    bool is_address = operand[0] == '&';
    bool has_arrow = is_address && strncmp(rest, "->", 2) == 0;
    bool has_star =
        is_address && !has_arrow && builder->size > 0 && builder->text[builder->size - 1] == '*';
    builder->size -= has_star;
    operand += has_arrow || has_star;
    append_text(builder, operand, strlen(operand));
    append_text(builder, ".", has_arrow);
    return has_arrow ? rest + 2 : rest;
}

static const char *finish_value(struct arena *arena, const struct builder *builder) {
    return builder->is_unknown ? nullptr : arena_copy(arena, builder->text, builder->size);
}

const char *join_values(struct arena *arena, const char *left, const char *middle,
                        const char *right) {
    if (!left || !middle || !right)
        return nullptr;
    struct builder builder = {.size = 0};
    middle = append_operand(&builder, left, middle);
    append_text(&builder, middle, strlen(middle));
    append_operand(&builder, right, "");
    return finish_value(arena, &builder);
}

const char *substitute_arguments(struct arena *arena, const char *value, string_list arguments) {
    if (!value || strchr(value, *LOCAL_MARK))
        return nullptr;
    if (!strchr(value, *PARAMETER_MARK))
        return value;
    struct builder builder = {.size = 0};
    for (const char *mark; (mark = strchr(value, *PARAMETER_MARK));) {
        size_t index = (size_t)(mark[1] - FIRST_INDEX);
        if (index >= arguments.count || !arguments.items[index])
            return nullptr;
        append_text(&builder, value, (size_t)(mark - value));
        value = append_operand(&builder, arguments.items[index], mark + 2);
    }
    append_text(&builder, value, strlen(value));
    return finish_value(arena, &builder);
}

bool are_values_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool is_global_value(const char *value) {
    return value && !strpbrk(value, PARAMETER_MARK LOCAL_MARK);
}

/* Returns the end of the subscript that starts at `opener`, or NULL. */
static const char *skip_subscript(const char *opener) {
    size_t depth = 0;
    for (const char *at = opener; *at; at += *at == *PARAMETER_MARK ? 2 : 1) {
        depth += *at == '[';
        if (*at == ']' && --depth == 0)
            return at + 1;
    }
    return nullptr;
}

const char *make_element_address(struct arena *arena, const char *pointer, const char *index) {
    if (!pointer)
        return nullptr;
    const char *opener = strchr(pointer, '['), *end = opener ? skip_subscript(opener) : nullptr;
    if (pointer[0] == '&' && (!end || *end))
        return nullptr;
    const char *array = pointer[0] == '&'
                            ? arena_copy(arena, pointer + 1, (size_t)(opener - pointer - 1))
                            : pointer;
    return join_values(arena, join_values(arena, "", "&", array), "[",
                       join_values(arena, index, "]", ""));
}

void append_selector(struct arena *arena, selector_list *selectors, struct selector selector) {
    struct selector *last = selectors->count ? &selectors->items[selectors->count - 1] : nullptr;
    if (last && !last->member && !selector.member)
        last->index = selector.index = ANY_INDEX;
    if (!selector.member || *selector.member) /* an anonymous member is no step */
        APPEND(arena, *selectors, selector);
}

static const char *parse_selector(struct arena *arena, const char *at, selector_list *selectors) {
    if (*at == '[') {
        char *digits_end;
        long long index = strtoll(at + 1, &digits_end, 10);
        append_selector(arena, selectors,
                        (struct selector){.index = *digits_end == ']' ? index : ANY_INDEX});
        return skip_subscript(at);
    }
    if (*at != '.' && strncmp(at, "->", 2) != 0)
        return nullptr;
    at += *at == '.' ? 1 : 2;
    size_t size = strcspn(at, ".[-");
    append_selector(arena, selectors, (struct selector){.member = arena_copy(arena, at, size)});
    return at + size;
}

bool parse_access_path(struct arena *arena, const char *value, struct access_path *path) {
    *path = (struct access_path){};
    if (!value)
        return false;
    const char *at = value + strspn(value, "&*");
    if (*at == *PARAMETER_MARK) {
        path->parameter = (size_t)(at[1] - FIRST_INDEX);
        at += 2;
    } else {
        path->name = arena_copy(arena, at, strcspn(at, ".[-"));
        at += strlen(path->name);
    }
    while (at && *at)
        at = parse_selector(arena, at, &path->selectors);
    return at && (!path->name || is_global_value(path->name));
}
