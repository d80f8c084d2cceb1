/* One call's use of one grant. Re-entry, sharing and handoff add references, not grants. */
#ifndef LOCKED_SYNC_TABLE_GRANT_REF_H
#define LOCKED_SYNC_TABLE_GRANT_REF_H

#include "core/call_chain.h"
#include "sync/context/frame.h"
#include "sync/context/label.h"
#include "sync/context/owner.h"
#include "sync/context/waker.h"

#define CALL_NUMBER_MASK ((UINT64_C(1) << 56) - 1)

/* While its body runs, a reference is in a list of its owner and in one of its grant. Afterwards it
 * may wait for confirmation, in the grant's list of waiters and in a list of its release.
 * If the body returns on another thread, it is detached: it stays only in its owner's list. */
struct grant_ref {
    struct grant_ref *prev, *next; /* the owner's, oldest first; or the grant's waiters */
    struct grant_ref *sibling;     /* the next older one of the grant; or the release's next */
    struct grant *grant;
    struct site_metrics *metrics;
    struct label *label; /* a reference, or NULL */
    union {
        struct {
            struct locked_owner *owner;
            struct frame *frame; /* of the annotated call that releases it, or NULL */
            uintptr_t stack_id;  /* on which it was taken; used only without `frame` */
            nanos entered_at;
            struct span *span; /* shared by the keys of a traced call; or NULL */
        };
        struct {
            struct waker *waker; /* NULL until the release first waits */
            uint32_t exit_number;
            bool is_decided; /* it has left the grant's waiters, and counts as resuming */
        } confirmation;
    };
    __extension__ uint64_t call_number : 56; /* shared by the keys of one call */
    unsigned mode : 2;
    bool needs_renewal : 1;
    bool is_fenced : 1;
    bool has_async_release : 1;
    bool is_first_key : 1; /* it represents its call in the metrics */
    bool is_nested : 1;    /* it re-entered a call around it, and not another coroutine's */
};

/* Needs the shard's mutex. */
static inline bool is_detached_ref(const struct grant_ref *ref) {
    return ref->sibling == ref;
}

/* These two iterate over an owner's references, and return NULL at the end. */
static inline struct grant_ref *get_newest_ref(const struct locked_owner *owner) {
    return owner->refs != nullptr ? owner->refs->prev : nullptr;
}

static inline struct grant_ref *get_older_ref(const struct grant_ref *ref) {
    return ref != ref->owner->refs ? ref->prev : nullptr;
}

/* Whether the running code is inside the reference's annotated call, or on the stack of its plain
 * lock, as of the latest scan. It must belong to the calling thread or to an owner handle. */
static inline bool is_enclosing_ref(const struct grant_ref *ref) {
    return ref->frame != nullptr ? ref->frame->encloses_caller && !ref->frame->has_returned
                                 : ref->stack_id == ref->owner->stack_id;
}

/* Whether queries of the thread's holds ignore it. A plain lock that was taken outside any
 * coroutine counts for all of them, because their scheduler may hold it on their behalf. */
static inline bool is_foreign_ref(const struct grant_ref *ref) {
    return !is_enclosing_ref(ref) && (ref->frame != nullptr || ref->stack_id != NATIVE_STACK_ID);
}

#endif
