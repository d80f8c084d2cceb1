#include "review/collect/held_locks.h"

#include <string.h>

static uint64_t get_bit(const struct held_locks *held, const struct explicit_lock *lock) {
    return UINT64_C(1) << (lock - held->locks.items);
}

struct operation *make_holder(struct held_locks *held, struct operation *acquisition,
                              struct operation *outer, bool is_uncertain) {
    if (acquisition->holder == outer && !is_uncertain)
        return acquisition;
    struct operation *alias = arena_alloc(held->arena, sizeof *alias);
    *alias = (struct operation){.location = acquisition->location,
                                .function = acquisition->function,
                                .holder = outer,
                                .site = acquisition->site,
                                .alias_of = acquisition,
                                .is_uncertain = is_uncertain};
    return alias;
}

struct operation *get_innermost_holder(struct held_locks *held) {
    struct flow_state state = held->state;
    if (held->cache.scoped == held->scoped && held->cache.state.possible == state.possible &&
        held->cache.state.certain == state.certain)
        return held->cache.holder;
    struct operation *holder = held->scoped;
    EACH(lock, held->locks)
        if (state.possible & get_bit(held, lock))
            holder =
                make_holder(held, lock->operation, holder, !(state.certain & get_bit(held, lock)));
    held->cache.scoped = held->scoped;
    held->cache.state = state;
    return held->cache.holder = holder;
}

void add_explicit_lock(struct held_locks *held, struct operation *acquisition, CXCursor call) {
    uint64_t bit = UINT64_C(1) << held->locks.count;
    APPEND(held->arena, held->locks,
           (struct explicit_lock){acquisition, get_cursor_identity(call), nullptr});
    held->state.possible |= bit;
    held->state.certain |= bit;
}

/* Releases the latest certain lock of the key, or else the alternatives from several branches. */
void release_explicit_lock(struct held_locks *held, enum kind_id kind, const char *format) {
    uint64_t matching = 0, latest_certain = 0;
    EACH(lock, held->locks) {
        const struct site *site = lock->operation->site;
        if (site->kind != kind || strcmp(site->keys.items[0].format, format) != 0)
            continue;
        matching |= get_bit(held, lock);
        if (held->state.certain & get_bit(held, lock))
            latest_certain = get_bit(held, lock);
    }
    uint64_t released = latest_certain ? latest_certain : matching;
    held->state.possible &= ~released;
    held->state.certain &= ~released;
}

static const void *get_variable_identity(CXCursor reference) {
    return reference.kind == CXCursor_DeclRefExpr
               ? get_cursor_identity(clang_getCursorReferenced(reference))
               : nullptr;
}

void track_status_variable(struct held_locks *held, CXCursor cursor) {
    bool is_declaration = cursor.kind == CXCursor_VarDecl;
    if (held->locks.count == 0 || !(is_declaration || is_plain_assignment(cursor)))
        return;
    const void *variable = is_declaration ? get_cursor_identity(cursor)
                                          : get_variable_identity(get_modified_operand(cursor));
    const void *value = get_cursor_identity(strip_conversions(get_operands(cursor).last));
    EACH(lock, held->locks) {
        if (lock->call == value)
            lock->status_variable = variable;
        else if (lock->status_variable == variable)
            lock->status_variable = nullptr;
    }
}

struct call_search {
    const struct held_locks *held;
    uint64_t found;
};

static enum CXChildVisitResult match_call(CXCursor cursor, CXCursor, CXClientData data) {
    struct call_search *search = data;
    EACH(lock, search->held->locks)
        if (lock->call == get_cursor_identity(cursor))
            search->found |= get_bit(search->held, lock);
    return CXChildVisit_Recurse;
}

/* The locks whose calls are part of `expression`. */
static uint64_t find_calls(const struct held_locks *held, CXCursor expression) {
    struct call_search search = {.held = held};
    match_call(expression, expression, &search);
    clang_visitChildren(expression, match_call, &search);
    return search.found;
}

static uint64_t find_refused(const struct held_locks *held, CXCursor condition, bool outcome);

static uint64_t find_refused_by_operator(const struct held_locks *held, CXCursor condition,
                                         bool outcome) {
    struct operands operands = get_operands(condition);
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(condition);
    if (kind == (outcome ? CXBinaryOperator_LAnd : CXBinaryOperator_LOr))
        return find_refused(held, operands.first, outcome) |
               find_refused(held, operands.last, outcome);
    /* The right operand has the same outcome, or was skipped along with the lock calls in it. */
    if (kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr)
        return find_refused(held, operands.last, outcome) & find_calls(held, operands.last);
    if (kind == CXBinaryOperator_Assign)
        return find_refused(held, operands.last, outcome);
    if (kind != CXBinaryOperator_EQ && kind != CXBinaryOperator_NE)
        return 0;
    long long constant;
    CXCursor status = operands.first;
    if (evaluate_integer(held->view, operands.first, &constant))
        status = operands.last;
    else if (!evaluate_integer(held->view, operands.last, &constant))
        return 0;
    bool is_equal = outcome == (kind == CXBinaryOperator_EQ);
    return constant == 0 || is_equal ? find_refused(held, status, is_equal == (constant != 0)) : 0;
}

/* LOCKED_OK is 0, so a status that is true is a refusal. */
static uint64_t find_refused(const struct held_locks *held, CXCursor condition, bool outcome) {
    condition = strip_conversions(condition);
    if (condition.kind == CXCursor_BinaryOperator)
        return find_refused_by_operator(held, condition, outcome);
    if (clang_getCursorUnaryOperatorKind(condition) == CXUnaryOperator_LNot)
        return find_refused(held, get_operands(condition).first, !outcome);
    const void *variable = get_variable_identity(condition);
    uint64_t refused = 0;
    EACH(lock, held->locks)
        if (outcome && (lock->call == get_cursor_identity(condition) ||
                        (variable && lock->status_variable == variable)))
            refused |= get_bit(held, lock);
    return refused;
}

struct flow_state assume_condition(const struct held_locks *held, CXCursor condition,
                                   bool outcome) {
    struct flow_state state = held->state;
    uint64_t refused = state.possible ? find_refused(held, condition, outcome) : 0;
    state.possible &= ~refused;
    state.certain &= ~refused;
    return state;
}

struct flow_state merge_states(struct flow_state a, struct flow_state b) {
    if (!a.is_reachable || !b.is_reachable)
        return a.is_reachable ? a : b;
    return (struct flow_state){true, a.possible | b.possible, a.certain & b.certain};
}

void record_return(struct held_locks *held) {
    EACH(lock, held->locks) {
        if (!(held->state.possible & get_bit(held, lock)))
            continue;
        lock->operation->unfollowed = arena_printf(
            held->arena, "may return while it holds '%s', and its callers are checked without it",
            lock->operation->site->keys.items[0].format);
        lock->operation->is_always_unfollowed = true;
    }
    held->state = (struct flow_state){};
}
