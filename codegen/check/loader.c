#include "check/loader.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "check/check.h"
#include "support/file.h"

static const char *read_source(struct unit *unit, const char *name, bool is_standard_input) {
    size_t size;
    const char *bytes = is_standard_input ? file_read_descriptor(&unit->arena, STDIN_FILENO, &size)
                                          : file_read(&unit->arena, unit->path, &size);
    if (!bytes)
        return strerror(errno);
    if (memchr(bytes, '\0', size))
        return "it holds NUL bytes, as UTF-16 does; save it as UTF-8";
    unit_set_source(unit, name, bytes, size);
    return nullptr;
}

struct unit *unit_load(const char *path, const char *name, const struct scan_request *request) {
    struct unit *unit = unit_create();
    bool is_standard_input = strcmp(path, "-") == 0;
    if (is_standard_input)
        path = name = "<stdin>";
    unit->path =
        path_join(&unit->arena, request->directory, arena_printf(&unit->arena, "%s", path));

    const char *error =
        read_source(unit, arena_printf(&unit->arena, "%s", name), is_standard_input);
    if (error) {
        diagnostics_report(&unit->diagnostics, 0, "cannot read %s: %s", name, error);
        return unit;
    }
    scan_unit(unit, request);
    check_unit(unit);
    EACH(included, unit->included) {
        check_unit(*included);
        EACH(each, (*included)->diagnostics.errors)
            diagnostics_add(&unit->diagnostics, each->source, each->offset, each->message);
    }
    return unit;
}
