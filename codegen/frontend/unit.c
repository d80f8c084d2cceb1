#include "frontend/unit.h"

struct unit *unit_create() {
    struct arena arena = {};
    struct unit *unit = arena_alloc(&arena, sizeof *unit);
    unit->arena = arena;
    unit->diagnostics.arena = &unit->arena;
    unit->first_inclusion = unit;
    return unit;
}

void unit_set_source(struct unit *unit, const char *name, const char *bytes, size_t size) {
    unit->source = source_create(&unit->arena, name, bytes, size);
    unit->diagnostics.source = unit->source;
}

unit_list unit_list_all(struct unit *unit) {
    unit_list units = {};
    APPEND(&unit->arena, units, unit);
    EACH(included, unit->included)
        APPEND(&unit->arena, units, *included);
    return units;
}

static void free_arena(struct unit *unit) {
    struct arena arena = unit->arena;
    arena_free(&arena);
}

void unit_free(struct unit *unit) {
    EACH(included, unit->included)
        free_arena(*included);
    free_arena(unit);
}
