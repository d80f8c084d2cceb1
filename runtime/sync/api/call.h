/* The beginning and the end of a public call. Each thread reuses one `struct call`. */
#ifndef LOCKED_SYNC_API_CALL_H
#define LOCKED_SYNC_API_CALL_H

#include "sync/context/call_context.h"
#include "sync/context/command.h"

/* Validates the options and joins the session. Thread cancellation is disabled until the call ends.
 * A failure is reported as the thread's last status, and the result is NULL. */
struct call *locked_call_begin(const struct kind *kind, const struct locked_options *options);

/* The same for a call on one key, which is then `keys.ids[0]`. */
struct call *locked_call_begin_on(const struct kind *kind, const char *key,
                                  const struct locked_options *options);

/* Sets the thread's last outcome from the call, and errno if it failed. */
enum locked_status locked_call_report(const struct call *call);

/* Reports and ends the call. Success leaves errno as it was. */
enum locked_status locked_call_end(struct call *call);

/* Ends the call without a report. */
void locked_call_discard(struct call *call);

/* Acquires `call->keys`, unless the call has failed. A thread that is cancelled here ends the call.
 */
bool locked_call_acquire(struct call *call);

/* Runs one operation on the call's only key, under a new serial, unless the call has failed. A
 * failure goes to the call, and `result` is always set. True if the store accepted it. An
 * unanswered release goes to the retry queue, and is no failure for a counting semaphore. */
bool locked_call_execute(struct call *call, enum store_operation operation,
                         struct store_parameters parameters, struct store_result *result);

/* Releases the owner's newest reference on each of `call->keys`, or none if it lacks one, and ends
 * the call. With `matches_mode`, only references of the call's mode count. */
enum locked_status locked_call_unlock(struct call *call, bool matches_mode);

/* A whole call that acquires `keys`. */
enum locked_status locked_acquire_keys(const struct kind *kind, const char *const *keys,
                                       size_t key_count, const struct locked_options *options);

/* Names the calling thread's deduplication records. One for each thread and name is enough, so
 * their number does not grow with the traffic. */
uint64_t locked_get_deduplication_id(void);

#endif
