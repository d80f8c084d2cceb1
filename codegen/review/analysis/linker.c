/* Sets the targets of every call. A function that calls through a parameter is cloned for each set
 * of constant functions and tables that it receives, so that one caller's callback is never
 * attributed to another. */
#include <assert.h>
#include <limits.h>
#include <search.h>
#include <string.h>

#include "review/analysis/pointer_targets.h"
#include "review/analysis/stages.h"

/* Clones may have this many operations in all, plus CLONE_FACTOR for each of the program's own. */
constexpr size_t CLONE_BUDGET = 100'000;
constexpr size_t CLONE_FACTOR = 4;
constexpr size_t MAX_BOUND_PARAMETERS = sizeof(uint64_t) * CHAR_BIT;

typedef LIST(struct global_path) binding_list; /* by parameter */

struct clone {
    const char *key; /* the original and the bindings, as text */
    struct function_summary *function;
};

struct linker {
    struct program *program;
    struct arena *arena;
    symbol_list symbols;
    function_list originals;
    LIST(binding_list) bindings; /* for each of the program's functions */
    void *clones;                /* a tsearch() tree */
    size_t clone_budget;
};

static function_list find_functions(const struct linker *linker, const struct file_summary *file,
                                    const char *name) {
    function_list functions = {};
    symbol_list found = resolve_symbol(linker->arena, linker->symbols, file, name);
    EACH(symbol, found)
        if (symbol->function)
            APPEND(linker->arena, functions, symbol->function);
    return functions;
}

/* Returns whether that is new. */
static bool mark_called_parameter(struct arena *arena, struct function_summary *function,
                                  const char *value) {
    struct access_path path;
    if (!parse_access_path(arena, value, &path) || path.name ||
        path.parameter >= MAX_BOUND_PARAMETERS)
        return false;
    uint64_t before = function->called_parameters;
    function->called_parameters |= UINT64_C(1) << path.parameter;
    return function->called_parameters != before;
}

static bool is_called_parameter(const struct function_summary *function, size_t index) {
    return index < MAX_BOUND_PARAMETERS && function->called_parameters >> index & 1;
}

static void link_direct_calls(struct linker *linker, struct function_summary *function) {
    EACH(entry, function->operations) {
        struct operation *call = *entry;
        if (call->callee_value) {
            mark_called_parameter(linker->arena, function, call->callee_value);
        } else if (call->callee) {
            call->targets = find_functions(linker, function->file, call->callee);
            EACH(target, call->targets)
                APPEND(linker->arena, (*target)->callers, call);
            if (call->targets.count > 0)
                call->unfollowed = nullptr;
        }
        for (size_t i = 0; call->unread && i < call->unread->callees.count; i++) {
            function_list targets =
                find_functions(linker, function->file, call->unread->callees.items[i]);
            EACH(target, targets) {
                APPEND(linker->arena, call->unread->targets, *target);
                (*target)->is_entry = true;
            }
        }
    }
}

/* A parameter that is passed on to a called parameter is one too. */
static void propagate_called_parameters(struct linker *linker) {
    function_list pending = {};
    EACH(function, linker->originals)
        if ((*function)->called_parameters)
            APPEND(linker->arena, pending, *function);
    for (size_t next = 0; next < pending.count; next++) {
        const struct function_summary *callee = pending.items[next];
        EACH(call, callee->callers)
            for (size_t i = 0; i < (*call)->argument_values.count; i++)
                if (is_called_parameter(callee, i) &&
                    mark_called_parameter(linker->arena, (*call)->function,
                                          (*call)->argument_values.items[i]))
                    APPEND(linker->arena, pending, (*call)->function);
    }
}

/* Without a main function the build is a library, whose users may call all that is not static. */
static void mark_entries(struct linker *linker) {
    bool is_library = find_functions(linker, nullptr, "main").count == 0;
    EACH(function, linker->originals)
        (*function)->is_entry |=
            strcmp((*function)->name, "main") == 0 || (is_library && !(*function)->is_static);
    EACH(file, linker->program->files) {
        EACH(name, file->address_taken) {
            function_list functions = find_functions(linker, file, *name);
            EACH(function, functions)
                (*function)->is_entry = true;
        }
    }
}

static void add_to_program(struct linker *linker, struct function_summary *function,
                           binding_list bindings) {
    if (function->is_linked)
        return;
    function->is_linked = true;
    function->index = linker->program->functions.count;
    APPEND(linker->arena, linker->program->functions, function);
    APPEND(linker->arena, linker->bindings, bindings);
}

static struct operation *clone_operation(struct arena *arena, struct operation *original,
                                         struct function_summary *function) {
    if (!original || (original->latest_clone && original->latest_clone->function == function))
        return original ? original->latest_clone : nullptr;
    struct operation *clone = arena_alloc(arena, sizeof *clone);
    *clone = *original;
    original->latest_clone = clone;
    clone->function = function;
    clone->holder = clone_operation(arena, original->holder, function);
    if (original->alias_of) {
        clone->alias_of = clone_operation(arena, original->alias_of, function);
        clone->site = clone->alias_of->site;
    } else if (original->site) {
        clone->site =
            memcpy(arena_alloc(arena, sizeof *clone->site), original->site, sizeof *clone->site);
        clone->site->keys = (typeof(clone->site->keys)){};
        EACH(key, original->site->keys)
            APPEND(arena, clone->site->keys, *key);
    }
    return clone;
}

static struct function_summary *clone_function(struct arena *arena,
                                               struct function_summary *original) {
    struct function_summary *clone = arena_alloc(arena, sizeof *clone);
    *clone = (struct function_summary){.name = original->name,
                                       .location = original->location,
                                       .is_static = true,
                                       .file = original->file,
                                       .predicate_evidence = original->predicate_evidence,
                                       .returns_number = original->returns_number,
                                       .original = original};
    EACH(operation, original->operations)
        APPEND(arena, clone->operations, clone_operation(arena, *operation, clone));
    return clone;
}

static struct global_path evaluate_path(const struct linker *linker,
                                        const struct function_summary *function,
                                        const char *value) {
    struct access_path path;
    if (!parse_access_path(linker->arena, value, &path))
        return (struct global_path){};
    if (path.name)
        return (struct global_path){function->file, path.name, path.selectors};
    assert(linker->bindings.items && function->index < linker->bindings.count);
    binding_list bindings = linker->bindings.items[function->index];
    return path.parameter < bindings.count
               ? extend_path(linker->arena, bindings.items[path.parameter], path.selectors)
               : (struct global_path){};
}

static const char *make_clone_key(struct arena *arena, const struct function_summary *original,
                                  binding_list bindings) {
    struct string_builder key;
    fprintf(string_builder_open(&key), "%zu", original->sequence);
    EACH(path, bindings) {
        fprintf(key.stream, " %p:%s", (const void *)path->file, path->name ? path->name : "");
        EACH(selector, path->selectors)
            fprintf(key.stream, "/%s/%lld", selector->member ? selector->member : "",
                    selector->index);
    }
    return string_builder_close(&key, arena);
}

/* The version of `original` that `call` runs: a clone if it binds a called parameter. */
static struct function_summary *specialize(struct linker *linker, const struct operation *call,
                                           struct function_summary *original) {
    binding_list bindings = {};
    bool has_binding = false;
    for (size_t i = 0; original->called_parameters && i < call->argument_values.count; i++) {
        struct global_path path = {};
        if (is_called_parameter(original, i))
            path = evaluate_path(linker, call->function, call->argument_values.items[i]);
        bool is_constant = has_constant_root(linker->arena, linker->symbols, path);
        APPEND(linker->arena, bindings, is_constant ? path : (struct global_path){});
        has_binding |= is_constant;
    }
    const char *key = has_binding ? make_clone_key(linker->arena, original, bindings) : nullptr;
    struct clone **found = key ? tfind(&key, &linker->clones, compare_leading_strings) : nullptr;
    if (found)
        return (*found)->function;
    if (!key || original->operations.count > linker->clone_budget) {
        add_to_program(linker, original, (binding_list){});
        return original;
    }
    linker->clone_budget -= original->operations.count;
    struct clone *clone = arena_alloc(linker->arena, sizeof *clone);
    *clone = (struct clone){key, clone_function(linker->arena, original)};
    tsearch(clone, &linker->clones, compare_leading_strings);
    original->has_clones = true;
    add_to_program(linker, clone->function, bindings);
    return clone->function;
}

static void link_call(struct linker *linker, struct operation *call) {
    function_list targets = call->targets;
    if (call->callee_value) {
        struct pointer_targets found =
            find_pointer_targets(linker->arena, linker->symbols,
                                 evaluate_path(linker, call->function, call->callee_value));
        targets = found.functions;
        call->is_resolved = found.is_complete || found.is_inexact;
        if (found.is_inexact) {
            call->unread = arena_alloc(linker->arena, sizeof *call->unread);
            call->unread->cause =
                "this call uses a table that libclang does not read as the compiler does";
            call->unread->has_unknown_effect = true;
        }
    }
    call->targets = (function_list){};
    EACH(target, targets) {
        struct function_summary *callee =
            specialize(linker, call, (*target)->original ? (*target)->original : *target);
        APPEND(linker->arena, call->targets, callee);
        APPEND(linker->arena, callee->callers, call);
    }
}

/* Links the program's functions from `first` on, which adds those that they call. */
static void link_pending(struct linker *linker, size_t first) {
    for (size_t i = first; i < linker->program->functions.count; i++) {
        const struct function_summary *function = linker->program->functions.items[i];
        EACH(call, function->operations)
            link_call(linker, *call);
    }
}

/* A function that runs only as clones is left out, since its unbound calls never happen. */
static void link_reachable(struct linker *linker) {
    EACH(entry, linker->originals) {
        struct function_summary *function = *entry;
        if (!function->called_parameters || function->is_entry || function->callers.count == 0)
            add_to_program(linker, function, (binding_list){});
        function->callers = (typeof(function->callers)){};
    }
    link_pending(linker, 0);
    EACH(function, linker->originals) {
        size_t first = linker->program->functions.count;
        if (!(*function)->has_clones)
            add_to_program(linker, *function, (binding_list){});
        link_pending(linker, first);
    }
}

void link_calls(struct program *program) {
    struct linker linker = {.program = program,
                            .arena = &program->arena,
                            .symbols = index_symbols(&program->arena, program->files),
                            .clone_budget = CLONE_BUDGET};
    EACH(file, program->files) {
        SORT_DISTINCT(file->address_taken, compare_leading_strings);
        EACH(function, file->functions) {
            (*function)->sequence = linker.originals.count;
            linker.clone_budget += CLONE_FACTOR * (*function)->operations.count;
            APPEND(linker.arena, linker.originals, *function);
        }
    }
    EACH(function, linker.originals)
        link_direct_calls(&linker, *function);
    propagate_called_parameters(&linker);
    mark_entries(&linker);
    link_reachable(&linker);
    free_tree(linker.clones);
}
