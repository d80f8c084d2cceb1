#include "review/collect/function_body.h"

#include <search.h>

#include "review/collect/calls.h"
#include "review/collect/function_tables.h"

struct label {
    const char *name;
    struct flow_state state; /* merged from the gotos seen so far */
};

/* The innermost enclosing loop and switch. */
struct jump_targets {
    struct flow_state *on_break, *on_continue;
    struct flow_state switch_entry;
    bool has_default;
};

struct walker {
    struct body_state body;
    struct jump_targets jumps;
    void *labels; /* a tsearch() tree, by name */
    size_t loop_depth;
    bool has_seen_label;
};

static void walk_cursor(struct walker *walker, CXCursor cursor, bool is_statement);

static enum CXChildVisitResult walk_operand(CXCursor cursor, CXCursor, CXClientData data) {
    walk_cursor(data, cursor, false);
    return CXChildVisit_Continue;
}

static enum CXChildVisitResult walk_statement(CXCursor cursor, CXCursor, CXClientData data) {
    walk_cursor(data, cursor, true);
    return CXChildVisit_Continue;
}

static cursor_list list_children(const struct walker *walker, CXCursor cursor) {
    return parse_list_children(&walker->body.collector->parse, cursor);
}

static void walk_call(struct walker *walker, CXCursor call, bool is_statement) {
    if (!walker->body.collector->function)
        return;
    walker->body.members.may_repeat = walker->loop_depth > 0 || walker->has_seen_label;
    record_call(&walker->body, call, is_statement);
    if (clang_Cursor_isNull(get_direct_callee(call)))
        walk_cursor(walker, get_operands(call).first, false);
    for (int i = 0; i < clang_Cursor_getNumArguments(call); i++)
        walk_cursor(walker, get_argument(call, i), false);
}

static void record_address_taken(struct collector *collector, CXCursor reference) {
    CXCursor function = clang_getCursorReferenced(reference);
    if (function.kind != CXCursor_FunctionDecl)
        return;
    const char *name = collector_get_name(collector, function);
    APPEND(&collector->summary->arena, collector->summary->address_taken, name);
    collector_enqueue_name(collector, name);
}

/* The last statement of a statement expression is its value, so `is_statement` is false there. */
static void walk_block(struct walker *walker, CXCursor block, bool is_statement) {
    struct body_state *body = &walker->body;
    struct operation *scoped = body->held.scoped;
    cursor_list statements = list_children(walker, block);
    EACH(statement, statements)
        walk_cursor(walker, *statement,
                    is_statement || statement < statements.items + statements.count - 1);
    body->held.scoped =
        body->new_block ? make_holder(&body->held, body->new_block, scoped, false) : scoped;
    body->new_block = nullptr;
}

static void walk_if(struct walker *walker, CXCursor statement) {
    struct held_locks *held = &walker->body.held;
    cursor_list parts = list_children(walker, statement);
    if (parts.count < 2)
        return;
    walk_cursor(walker, parts.items[0], false);
    struct flow_state branches[] = {assume_condition(held, parts.items[0], true),
                                    assume_condition(held, parts.items[0], false)};
    uint64_t uncertain = ~held->state.certain, released = 0;
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        held->state = branches[i];
        if (i + 1 < parts.count)
            walk_cursor(walker, parts.items[i + 1], true);
        if (held->state.is_reachable)
            released |= branches[i].possible & ~held->state.possible;
        branches[i] = held->state;
    }
    held->state = merge_states(branches[0], branches[1]);
    /* A lock that is taken and released conditionally is assumed to have one condition. */
    held->state.possible &= ~(released & uncertain);
}

static void walk_loop(struct walker *walker, CXCursor loop) {
    struct held_locks *held = &walker->body.held;
    struct flow_state exit = loop.kind == CXCursor_ForStmt ? held->state : (struct flow_state){};
    struct jump_targets outer = walker->jumps;
    walker->jumps.on_break = walker->jumps.on_continue = &exit;
    walker->loop_depth++;
    tracker_invalidate_assigned(&walker->body.tracker, loop);
    cursor_list parts = list_children(walker, loop);
    for (size_t i = 0; i < parts.count; i++) {
        walk_cursor(walker, parts.items[i],
                    i == (loop.kind == CXCursor_DoStmt ? 0 : parts.count - 1));
        if (loop.kind == CXCursor_WhileStmt && i == 0) {
            exit = assume_condition(held, parts.items[0], false);
            held->state = assume_condition(held, parts.items[0], true);
        }
    }
    held->state = merge_states(held->state, exit);
    walker->loop_depth--;
    walker->jumps.on_break = outer.on_break;
    walker->jumps.on_continue = outer.on_continue;
}

static void walk_switch(struct walker *walker, CXCursor statement) {
    struct held_locks *held = &walker->body.held;
    cursor_list parts = list_children(walker, statement);
    if (parts.count < 2)
        return;
    walk_cursor(walker, parts.items[0], false);
    struct flow_state exit = {};
    struct jump_targets outer = walker->jumps;
    walker->jumps = (struct jump_targets){&exit, outer.on_continue, held->state, false};
    walk_cursor(walker, parts.items[1], true);
    if (!walker->jumps.has_default)
        exit = merge_states(exit, walker->jumps.switch_entry);
    held->state = merge_states(held->state, exit);
    walker->jumps = outer;
}

static struct flow_state *get_label_state(struct walker *walker, CXCursor statement) {
    const struct parse *parse = &walker->body.collector->parse;
    struct label *label = arena_alloc(&parse->unit->arena, sizeof *label);
    label->name = parse_copy_string(parse, clang_getCursorSpelling(statement));
    struct label **found = tsearch(label, &walker->labels, compare_leading_strings);
    return found ? &(*found)->state : &label->state;
}

static void jump_to(struct walker *walker, struct flow_state *target) {
    if (target)
        *target = merge_states(*target, walker->body.held.state);
    walker->body.held.state = (struct flow_state){};
}

static void walk_labeled(struct walker *walker, CXCursor statement) {
    struct flow_state *state = &walker->body.held.state;
    if (statement.kind == CXCursor_LabelStmt) {
        /* A goto may lead back here from anywhere. */
        if (!walker->has_seen_label)
            tracker_invalidate_assigned(&walker->body.tracker, walker->body.members.definition);
        walker->has_seen_label = true;
        *state = merge_states(*state, *get_label_state(walker, statement));
        state->is_reachable = true;
    } else {
        walker->jumps.has_default |= statement.kind == CXCursor_DefaultStmt;
        *state = merge_states(*state, walker->jumps.switch_entry);
    }
    clang_visitChildren(statement, walk_statement, walker);
}

/* sizeof evaluates only an operand of variable size. */
static void walk_sizeof(struct walker *walker, CXCursor expression) {
    CXEvalResult constant = clang_Cursor_Evaluate(expression);
    if (constant)
        clang_EvalResult_dispose(constant);
    else
        clang_visitChildren(expression, walk_operand, walker);
}

static void walk_other(struct walker *walker, CXCursor cursor, bool is_statement) {
    struct body_state *body = &walker->body;
    bool passes_position = is_statement && cursor.kind == CXCursor_ParenExpr;
    clang_visitChildren(cursor, passes_position ? walk_statement : walk_operand, walker);
    if (cursor.kind == CXCursor_VarDecl)
        record_function_table(body->collector, &body->tracker, cursor);
    else if (cursor.kind == CXCursor_ReturnStmt)
        record_return(&body->held);
    tracker_visit(&body->tracker, cursor);
    if (cursor.kind == CXCursor_VarDecl && body->collector->function)
        record_cleanup_call(body, cursor);
    track_status_variable(&body->held, cursor);
}

/* `is_statement` means that the value of an expression at `cursor` is discarded. */
static void walk_cursor(struct walker *walker, CXCursor cursor, bool is_statement) {
    switch (cursor.kind) {
    case CXCursor_UnaryExpr:
        walk_sizeof(walker, cursor);
        break;
    case CXCursor_DeclRefExpr:
        record_address_taken(walker->body.collector, cursor);
        break;
    case CXCursor_CompoundStmt:
        walk_block(walker, cursor, is_statement);
        break;
    case CXCursor_CallExpr:
        walk_call(walker, cursor, is_statement);
        break;
    case CXCursor_IfStmt:
        walk_if(walker, cursor);
        break;
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        walk_loop(walker, cursor);
        break;
    case CXCursor_SwitchStmt:
        walk_switch(walker, cursor);
        break;
    case CXCursor_LabelStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
        walk_labeled(walker, cursor);
        break;
    case CXCursor_GotoStmt:
        jump_to(walker, get_label_state(walker, clang_getCursorReferenced(cursor)));
        break;
    case CXCursor_BreakStmt:
        jump_to(walker, walker->jumps.on_break);
        break;
    case CXCursor_ContinueStmt:
        jump_to(walker, walker->jumps.on_continue);
        break;
    default:
        walk_other(walker, cursor, is_statement);
    }
}

void collect_body(struct collector *collector, CXCursor definition) {
    struct operation *annotations = collector->holder;
    struct walker walker = {
        .body = {.collector = collector,
                 .tracker = tracker_open(&collector->view, definition),
                 .members = {.view = &collector->view, .definition = definition},
                 .held = {.view = &collector->view,
                          .arena = &collector->summary->arena,
                          .scoped = annotations,
                          .state = {.is_reachable = true}}}};
    clang_visitChildren(definition, walk_statement, &walker);
    record_return(&walker.body.held);
    if (definition.kind == CXCursor_VarDecl)
        record_function_table(collector, &walker.body.tracker, definition);
    collector->holder = annotations;
    tracker_close(&walker.body.tracker);
    free_tree(walker.labels);
}
