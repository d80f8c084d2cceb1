/* The public calls that ask what an owner holds, or release all of it. */
#include <locked/lock.h>
#include <locked/owner.h>

#include "sync/context/cleanup_stack.h"
#include "sync/context/thread_state.h"
#include "sync/engine/blocking_driver.h"
#include "sync/table/grant.h"

struct locked_owner *locked_owner_new(void) {
    return calloc(1, sizeof(struct locked_owner));
}

static enum locked_status release_since(struct locked_owner *owner, uint64_t mark) {
    struct error error = {.status = LOCKED_OK};
    locked_release_since(owner, mark, &error);
    return locked_report_error(&error);
}

enum locked_status locked_owner_free(struct locked_owner *owner) {
    if (owner == nullptr)
        return locked_report_status(LOCKED_OK);
    enum locked_status status = release_since(refresh_owner(owner), 0);
    locked_loss_signal_close(&owner->loss_signal);
    free(owner);
    return status;
}

bool locked_owner_still_held(struct locked_owner *owner) {
    if (owner == nullptr)
        return false;
    struct clock *clock = nullptr;
    nanos now = 0; /* on `clock`; 0 until a grant has been checked */
    for (struct grant_ref *ref = refresh_owner(owner)->refs; ref != nullptr; ref = ref->next) {
        if (is_foreign_ref(ref))
            continue;
        if (now == 0 || clock != get_grant_session(ref->grant)->clock) {
            clock = get_grant_session(ref->grant)->clock;
            now = get_clock_time(clock);
        }
        if (!is_grant_live(ref->grant, now))
            return false;
    }
    return now != 0;
}

uint64_t locked_owner_token(struct locked_owner *owner) {
    if (owner == nullptr)
        return 0;
    for (struct grant_ref *ref = get_newest_ref(refresh_owner(owner)); ref != nullptr;
         ref = get_older_ref(ref))
        if (ref->is_fenced && !is_foreign_ref(ref))
            return atomic_load(&ref->grant->token);
    return 0;
}

bool locked_still_held(void) {
    locked_frames_scan(locked_get_thread());
    return locked_owner_still_held(get_owner(nullptr));
}

uint64_t locked_token(void) {
    locked_frames_scan(locked_get_thread());
    return locked_owner_token(get_owner(nullptr));
}

uint64_t locked_mark(void) {
    return get_owner(nullptr)->last_call_number;
}

enum locked_status locked_unwind(uint64_t mark) {
    locked_cleanup_run_since(mark);
    enum locked_status status = release_since(get_owner(nullptr), mark);
    locked_frames_pop_since(locked_get_thread(), mark);
    return status;
}
