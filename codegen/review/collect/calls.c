#include "review/collect/calls.h"

#include <string.h>

#include "review/collect/aliases.h"
#include "review/collect/results.h"
#include "review/collect/site.h"

constexpr long long MS_PER_SECOND = 1000;
constexpr long long US_PER_MS = 1000;
constexpr long long NS_PER_MS = 1'000'000;

/* Library functions that call their function argument before they return, on the same thread. */
static const char synchronous_callers[] =
    " bsearch call_once dl_iterate_phdr ftw lfind lsearch nftw pthread_once qsort qsort_r scandir "
    "tdelete tdestroy tfind tsearch twalk twalk_r ";

/* Those that call it later or on another thread, and so not under the caller's locks. */
static const char deferred_callers[] =
    " at_quick_exit atexit locked_on_lost pthread_atfork pthread_create pthread_key_create signal "
    "thrd_create tss_create ";

static bool is_among(const char *name, const char *names) {
    return text_is_any(name, names);
}

static struct arena *get_arena(const struct body_state *body) {
    return &body->collector->summary->arena;
}

static struct operation *add_operation(struct body_state *body, CXCursor call) {
    struct collector *collector = body->collector;
    collector->holder = get_innermost_holder(&body->held);
    return collector_add_operation(
        collector, collector_locate(collector, clang_getRangeStart(clang_getCursorExtent(call))));
}

static const char *copy_value(struct body_state *body, CXCursor expression) {
    const char *value = tracker_get_value(&body->tracker, expression);
    return arena_copy(get_arena(body), value, strlen(value));
}

static string_list get_argument_values(struct body_state *body, CXCursor call, int first) {
    string_list values = {};
    for (int i = first; i < clang_Cursor_getNumArguments(call); i++)
        APPEND(get_arena(body), values, copy_value(body, get_argument(call, i)));
    return values;
}

static void mark_unfollowed(struct operation *operation, const char *cause) {
    operation->unfollowed = cause;
    operation->is_always_unfollowed = true;
}

/* Sets the site's options from a `const struct locked_options *`. Returns false if they name an
 * owner other than the calling thread. */
static bool read_options(struct body_state *body, CXCursor pointer, struct operation *operation) {
    static const enum option_id options[] = {OPTION_WAIT,      OPTION_LEASE,   OPTION_MODE,
                                             OPTION_REENTRANT, OPTION_AT_MOST, OPTION_PERMITS,
                                             OPTION_RELEASE,   OPTION_COST};
    long long value;
    if (evaluate_integer(&body->collector->view, pointer, &value))
        return true;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        bool is_constant =
            evaluate_member(&body->members, pointer, option_rules[options[i]].name, &value);
        set_site_option(get_arena(body), operation->site, options[i],
                        is_constant ? &value : nullptr);
    }
    if (!evaluate_member(&body->members, pointer, "mode", &value)) {
        mark_unfollowed(operation, "passes options that are known only at run time");
        return true;
    }
    return evaluate_member(&body->members, pointer, "owner", &value) && value == 0;
}

/* LOCKED_BLOCK calls locked_enter_block(guard, options, function, file, line, format, ...). */
static void record_block(struct body_state *body, CXCursor call, struct operation *operation) {
    struct compiler_view *view = &body->collector->view;
    const char *format = evaluate_string(view, get_arena(body), get_argument(call, 5));
    size_t size;
    const char *text = get_source_text(view, call, &size);
    if (format)
        operation->site = make_block_site(get_arena(body), arena_copy(get_arena(body), text, size),
                                          format, get_argument_values(body, call, 6));
    if (operation->site && read_options(body, get_argument(call, 1), operation)) {
        body->new_block = operation;
    } else {
        operation->site = nullptr;
        mark_unfollowed(operation,
                        "has a LOCKED_BLOCK whose format or owner is known only at run time");
    }
}

static enum kind_id get_explicit_kind(const char *name) {
    return strstr(name, "_limit_") ? KIND_LIMITED : KIND_LOCKED;
}

static const char *get_literal_key(struct body_state *body, CXCursor call) {
    return clang_Cursor_getNumArguments(call) == 2
               ? evaluate_string(&body->collector->view, get_arena(body), get_argument(call, 0))
               : nullptr;
}

static void record_explicit_lock(struct body_state *body, CXCursor call, const char *name,
                                 struct operation *operation) {
    const char *key = is_among(name, " locked_lock locked_try_lock locked_limit_enter ")
                          ? get_literal_key(body, call)
                          : nullptr;
    if (key && body->held.locks.count < MAX_EXPLICIT_LOCKS)
        operation->site = make_explicit_site(get_arena(body), name, get_explicit_kind(name), key);
    if (!operation->site || !read_options(body, get_argument(call, 1), operation)) {
        operation->site = nullptr;
        mark_unfollowed(operation,
                        arena_printf(get_arena(body),
                                     "calls '%s', whose key or owner is known only at run time",
                                     name));
        return;
    }
    if (strcmp(name, "locked_try_lock") == 0)
        set_site_option(get_arena(body), operation->site, OPTION_WAIT, &(long long){0});
    add_explicit_lock(&body->held, operation, call);
}

/* The argument at `index` if it is a constant, also through a local variable; else 0. */
static long long get_constant_argument(const struct operation *call, size_t index) {
    if (index >= call->argument_values.count)
        return 0;
    char *end;
    long long value = strtoll(call->argument_values.items[index], &end, 10);
    return *end || value < 0 || value > UINT32_MAX ? 0 : value;
}

static long long get_timespec_ms(struct body_state *body, CXCursor pointer) {
    long long seconds, nanoseconds;
    if (!evaluate_member(&body->members, pointer, "tv_sec", &seconds) || seconds > UINT32_MAX)
        return 0;
    if (!evaluate_member(&body->members, pointer, "tv_nsec", &nanoseconds))
        nanoseconds = 0;
    return seconds < 0 ? 0 : seconds * MS_PER_SECOND + nanoseconds / NS_PER_MS;
}

static bool is_zero_argument(const struct operation *call, size_t index) {
    return index < call->argument_values.count && !strcmp(call->argument_values.items[index], "0");
}

/* How long the call is known to sleep, or 0. */
static long long get_sleep_ms(struct body_state *body, CXCursor cursor,
                              const struct operation *call) {
    const char *name = call->callee;
    if (strcmp(name, "sleep") == 0)
        return get_constant_argument(call, 0) * MS_PER_SECOND;
    if (strcmp(name, "usleep") == 0)
        return get_constant_argument(call, 0) / US_PER_MS;
    if (strcmp(name, "locked_sleep") == 0)
        return get_constant_argument(call, 0);
    if (strcmp(name, "poll") == 0 && is_zero_argument(call, 1))
        return get_constant_argument(call, 2);
    if (strcmp(name, "nanosleep") == 0 || strcmp(name, "thrd_sleep") == 0)
        return get_timespec_ms(body, get_argument(cursor, 0));
    if (strcmp(name, "clock_nanosleep") == 0 && is_zero_argument(call, 1))
        return get_timespec_ms(body, get_argument(cursor, 2));
    return 0;
}

static bool is_function_value(CXCursor expression) {
    CXType type = get_canonical_type(strip_conversions(expression));
    if (type.kind == CXType_Pointer)
        type = clang_getPointeeType(type);
    return type.kind == CXType_FunctionProto || type.kind == CXType_FunctionNoProto;
}

static void set_indirect_callee(struct body_state *body, struct operation *call, CXCursor pointer,
                                const char *name) {
    call->callee = name;
    call->callee_value = copy_value(body, pointer);
    call->unfollowed = arena_printf(get_arena(body), "makes an indirect call through '%s'", name);
}

static void record_function_arguments(struct body_state *body, CXCursor cursor,
                                      struct operation *call) {
    for (int i = 0; i < clang_Cursor_getNumArguments(cursor); i++) {
        CXCursor argument = get_argument(cursor, i);
        if (!is_function_value(argument) || is_among(call->callee, deferred_callers))
            continue;
        if (is_among(call->callee, synchronous_callers))
            set_indirect_callee(body, add_operation(body, cursor), argument, call->callee);
        else
            call->unfollowed = arena_printf(
                get_arena(body), "passes a function to '%s', whose source is not in the build",
                call->callee);
    }
}

static void record_direct_call(struct body_state *body, CXCursor cursor, const char *name,
                               struct operation *call) {
    call->callee = name;
    call->argument_values = get_argument_values(body, cursor, 0);
    call->sleep_ms = get_sleep_ms(body, cursor, call);
    collector_enqueue_name(body->collector, name);
    record_function_arguments(body, cursor, call);
    const char *key = is_among(name, " locked_unlock locked_limit_leave ")
                          ? get_literal_key(body, cursor)
                          : nullptr;
    if (key)
        release_explicit_lock(&body->held, get_explicit_kind(name),
                              escape_format_text(get_arena(body), key));
}

static enum CXChildVisitResult find_name(CXCursor cursor, CXCursor, CXClientData data) {
    if (cursor.kind != CXCursor_DeclRefExpr && cursor.kind != CXCursor_MemberRefExpr)
        return CXChildVisit_Recurse;
    *(CXCursor *)data = cursor;
    return CXChildVisit_Break;
}

void record_call(struct body_state *body, CXCursor call, bool is_result_dropped) {
    struct operation *operation = add_operation(body, call);
    operation->is_result_dropped =
        is_result_dropped && get_canonical_type(call).kind != CXType_Void;
    operation->is_result_returned = is_returned_call(body->collector, call);
    CXCursor callee = get_direct_callee(call);
    if (clang_Cursor_isNull(callee)) {
        clang_visitChildren(call, find_name, &callee);
        set_indirect_callee(body, operation, get_operands(call).first,
                            collector_get_name(body->collector, callee));
        operation->argument_values = get_argument_values(body, call, 0);
        return;
    }
    const char *name = collector_get_name(body->collector, callee);
    if (strcmp(name, "locked_enter_block") == 0 && clang_Cursor_getNumArguments(call) >= 6)
        record_block(body, call, operation);
    else if (is_acquiring_function(name))
        record_explicit_lock(body, call, name, operation);
    else
        record_direct_call(body, call, name, operation);
}

void record_cleanup_call(struct body_state *body, CXCursor variable) {
    const char *name = find_attribute_argument(body->collector, variable, " cleanup ");
    /* A LOCKED_BLOCK's release is modeled by its scope. */
    if (!name || strcmp(name, "locked_leave") == 0)
        return;
    add_operation(body, variable)->callee = name;
    collector_enqueue_name(body->collector, name);
}
