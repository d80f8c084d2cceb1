#include "review/model/summary.h"

#include <string.h>

#include "lexer/token.h"

const struct check checks[CHECK_COUNT] = {
    [CHECK_CYCLE] = {"cycle", "Keys are waited for in different orders."},
    [CHECK_UPGRADE] = {"upgrade", "A key is taken for writing while it is held for reading."},
    [CHECK_NESTED] = {"nested", "A key pattern is taken inside itself with other arguments."},
    [CHECK_REENTRY] = {"reentry", "A key that is not reentrant is taken while it is held."},
    [CHECK_CONFLICT] = {"conflict", "One key has different limits or kinds."},
    [CHECK_SIMILAR_KEY] = {"similar-key", "Two keys look alike but do not exclude each other."},
    [CHECK_AMBIGUOUS_KEY] = {"ambiguous-key", "Different arguments can print the same key."},
    [CHECK_LEASE] = {"lease", "A sleep or a wait can outlast a fixed lease around it."},
    [CHECK_IGNORED_REFUSAL] = {"ignored-refusal", "The refusal of a call goes unnoticed."},
    [CHECK_PREDICATE] = {"predicate", "The -1 of a refused call reads as true."},
    [CHECK_UNFOLLOWED] = {"unfollowed", "A call or an acquisition cannot be followed."},
    [CHECK_UNREAD] = {"unread", "Code near a lock was not read as the compiler reads it."},
};

int compare_locations(const struct location *a, const struct location *b) {
    int by_file = strcmp(a->file, b->file);
    return by_file              ? by_file
           : a->line != b->line ? ORDER(a->line, b->line)
                                : ORDER(a->column, b->column);
}

bool is_holding_kind(enum kind_id kind) {
    return kind == KIND_LOCKED || kind == KIND_LIMITED || stores_result(kind);
}

bool is_admission_kind(enum kind_id kind) {
    return kind == KIND_LOCKED || kind == KIND_LIMITED || kind == KIND_THROTTLED;
}

enum kind_id get_namespace_kind(enum kind_id kind) {
    return kind == KIND_EVICTS ? KIND_CACHED : kind;
}

bool is_acquiring_function(const char *name) {
    return text_is_any(name, " locked_enter_block locked_lock locked_lock_all locked_lock_bytes "
                             "locked_lock_async locked_try_lock locked_limit_enter "
                             "locked_permit_acquire locked_semaphore_acquire ");
}

bool is_read_site(const struct site *site) {
    const char *mode = site->settings[OPTION_MODE].text;
    return mode && strcmp(mode, "read") == 0;
}

static bool is_zero(const struct setting *setting) {
    return setting->is_constant && setting->constant == 0;
}

bool is_waiting_site(const struct site *site) {
    return !is_zero(&site->settings[OPTION_WAIT]);
}

bool is_certainly_held(const struct operation *holder) {
    return !holder->is_uncertain && !holder->site->has_unknown_mode &&
           !holder->site->settings[OPTION_WHEN].text;
}

bool is_reentrant_site(const struct site *site) {
    return site->kind != KIND_LIMITED && site->kind != KIND_IDEMPOTENT &&
           !is_zero(&site->settings[OPTION_REENTRANT]);
}

bool returns_minus_one(const struct operation *operation) {
    return operation->site && operation->site->returns_minus_one;
}
