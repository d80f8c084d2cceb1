#include "emit/step_list.h"

#include <string.h>

#include "lexer/literal.h"

void prologue_add_step(struct prologue *prologue, enum step_kind kind, size_t offset,
                       const char *code) {
    APPEND(prologue->arena, prologue->steps, (struct step){kind, code, offset});
    prologue->part_count += kind == STEP_KEY_PART;
}

const char *prologue_add_variable(struct prologue *prologue, size_t offset, const char *type,
                                  const char *stem, const char *value) {
    struct arena *arena = prologue->arena;
    const char *name = arena_printf(arena, "locked_%s_%zu", stem, prologue->variables.count + 1);
    APPEND(arena, prologue->variables,
           (struct declaration){arena_printf(arena, "%s %s;", type, name), offset});
    prologue_add_step(prologue, STEP_ASSIGNMENT, offset,
                      arena_printf(arena, "%s = %s", name, value));
    return name;
}

void prologue_add_check(struct prologue *prologue, size_t offset, const char *pointer,
                        const char *description) {
    prologue_add_step(
        prologue, STEP_CHECK, offset,
        arena_printf(prologue->arena, "locked_check_pointer(&locked_guard, &locked_site, %s, %s)",
                     pointer, literal_quote(prologue->arena, description, strlen(description))));
}
