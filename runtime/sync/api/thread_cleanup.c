#include "sync/api/thread_cleanup.h"

#include <errno.h>
#include <utlist.h>

#include "sync/api/client_list.h"
#include "sync/context/cleanup_stack.h"
#include "sync/engine/blocking_driver.h"
#include "sync/engine/grant_release.h"
#include "sync/table/grant.h"
#include "sync/testing/clock_barrier.h"
#include "telemetry/log.h"

static pthread_key_t exit_hook;
static pthread_once_t exit_hook_once = PTHREAD_ONCE_INIT;
static bool exit_hook_exists;

void locked_clean_up_thread(struct thread *thread) {
    locked_cleanup_run_since(0);
    locked_release_since(refresh_owner(&thread->owner), 0, &(struct error){});
    locked_loss_signal_close(&thread->owner.loss_signal);
    locked_frames_pop_since(thread, 0);
    free_list_destroy(&thread->free_frames);
    free_list_destroy(&thread->free_commands);
    free(thread->chains);
    thread->chains = nullptr;
    locked_call_free(thread->cached_call);
    thread->cached_call = nullptr;
    assign_label(&thread->label, nullptr);
    locked_free_deduplication_id(thread->deduplication_id);
    thread->deduplication_id = 0;
    thread->has_exit_hook = false; /* another destructor may still acquire a lock */
}

static void run_exit_hook(void *thread) {
    locked_clean_up_thread(thread);
}

static void create_exit_hook(void) {
    exit_hook_exists = pthread_key_create(&exit_hook, run_exit_hook) == 0;
}

struct thread *locked_register_thread(void) {
    struct thread *thread = locked_get_thread();
    if (!thread->has_exit_hook) {
        pthread_once(&exit_hook_once, create_exit_hook);
        thread->has_exit_hook = exit_hook_exists && pthread_setspecific(exit_hook, thread) == 0;
    }
    return thread;
}

/* Returns how many references `frame` has. */
static size_t log_abandoned_refs(struct thread *thread, const struct frame *frame) {
    size_t ref_count = 0;
    struct quoted_key key;
    for (struct grant_ref *ref = refresh_owner(&thread->owner)->refs; ref != nullptr;
         ref = ref->next)
        if (ref->frame == frame && ref_count++ == 0)
            key = locked_quote_key(get_lock_key(ref->grant->lock));
    if (ref_count != 0 && !frame->has_returned)
        locked_log(LOG_LOSS, "releasing %s: its call was abandoned by longjmp()", key.text);
    return ref_count;
}

[[gnu::cold]] static void release_abandoned_frame(struct thread *thread, struct frame *frame) {
    int saved_errno = errno;
    struct last_error last_error;
    locked_last_error_save(&last_error);
    DL_DELETE(thread->frames, frame); /* first, because the log may call annotated functions */
    size_t ref_count = log_abandoned_refs(thread, frame);
    locked_cleanup_run_for_frame(frame->serial);
    locked_release_frame(&thread->owner, frame, ref_count, &(struct error){});
    free_list_release(&thread->free_frames, frame, sizeof *frame);
    locked_last_error_restore(&last_error);
    errno = saved_errno;
}

void locked_release_abandoned_frames(struct thread *thread) {
    locked_frames_scan(thread);
    for (struct frame *frame;
         thread->has_foreign_frames && (frame = locked_frame_find_abandoned(thread)) != nullptr;)
        release_abandoned_frame(thread, frame);
}

/* Needs the shard's mutex. A frame outlives the references that grants have of it. */
static struct grant_ref *find_ref_of_frame(const struct lock_state *lock, uint64_t frame_id) {
    for (const struct grant *grant = lock->grants; grant != nullptr; grant = grant->next)
        for (struct grant_ref *ref = grant->refs; ref != nullptr; ref = ref->sibling)
            if (ref->frame != nullptr && ref->frame->id == frame_id)
                return ref;
    return nullptr;
}

static void detach_refs_of_frame(struct session *session, void *frame_id) {
    bool is_in_barrier = enter_clock_barrier(session);
    struct error ignored = {};
    struct release release;
    locked_release_init(&release, session, &ignored, NEVER, get_session_time(session));
    for (struct shard *shard = session->shards; shard < session->shards + SHARD_COUNT; shard++) {
        lock_shard(shard);
        for (struct lock_state *lock = shard->locks; lock != nullptr; lock = lock->hh.next)
            for (struct grant_ref *ref;
                 (ref = find_ref_of_frame(lock, *(uint64_t *)frame_id)) != nullptr;)
                locked_detach_ref(&release, ref);
        locked_unlock_shard(shard);
    }
    locked_run_release(&release);
    leave_clock_barrier(is_in_barrier);
}

void locked_release_migrated_frame(uint64_t frame_id) {
    int saved_errno = errno;
    locked_visit_sessions(detach_refs_of_frame, &frame_id);
    errno = saved_errno;
}
