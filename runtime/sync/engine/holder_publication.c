#include "sync/engine/holder_publication.h"

#include "store/holder_record.h"
#include "sync/engine/renewal_limiter.h"
#include "sync/engine/renewal_schedule.h"
#include "sync/engine/retry_queue.h"

struct command *locked_create_holder_command(struct session *session, enum store_kind kind,
                                             struct locked_bytes name, uint64_t serial,
                                             const struct locked_site *site,
                                             const struct label *label, nanos age) {
    char buffer[MAX_HOLDER_RECORD_SIZE];
    struct command *command = locked_command_create_with_record(
        session, STORE_PUT_HOLDER, kind, name, serial,
        encode_holder_record(site, get_label_text(label), buffer));
    if (command != nullptr)
        command->request.parameters.age_ms = age / MILLISECOND;
    return command;
}

/* The grant has a reference. */
static struct command *create_publication(const struct grant *grant, nanos now) {
    const struct grant_ref *oldest = grant->refs;
    while (oldest->sibling != nullptr)
        oldest = oldest->sibling;
    return locked_create_holder_command(
        get_grant_session(grant), grant->kind->id, get_lock_name(grant->lock), grant->serial,
        locked_get_source_site(oldest->metrics), oldest->label, now - grant->granted_at);
}

static struct command *create_removal(const struct grant *grant, nanos now) {
    struct command *command =
        locked_command_create(get_grant_session(grant), STORE_REMOVE_HOLDER, grant->kind->id,
                              get_lock_name(grant->lock), grant->serial);
    if (command != nullptr)
        command->retry.expires_at =
            max_i64(grant->published_deadline, get_removal_deadline(grant, now));
    return command;
}

void locked_remove_holder_later(const struct grant *grant, nanos now) {
    struct command *command = grant->may_have_record ? create_removal(grant, now) : nullptr;
    if (command != nullptr)
        locked_add_retry(command);
}

static void repeat_publication(struct grant *grant, nanos due) {
    grant->published_deadline = 0;
    grant->publication_due = due;
}

static void handle_result(struct store_request *request) {
    struct command *command = get_command(request);
    struct grant *grant = command->grant;
    struct shard *shard = grant->lock->shard;
    nanos now = get_session_time(command->session);
    count_limited_result(command);
    lock_shard(shard);
    grant->has_publication_request = false;
    /* This request may have overtaken the update that a release sent meanwhile. */
    if (has_release_begun(grant) && !command->session->retry_queue->is_stopped)
        locked_remove_holder_later(grant, now);
    else if (grant->published_deadline == 0)
        repeat_publication(grant, now);
    else if (has_failed(&request->result) && request->result.error.transient)
        repeat_publication(grant, now + PUBLICATION_RETRY_DELAY);
    locked_schedule_renewal(grant, now);
    locked_grant_unreference(grant);
    locked_unlock_shard(shard);
    locked_command_free(command);
}

void locked_publish_holder(struct grant *grant, nanos now) {
    struct session *session = get_grant_session(grant);
    struct command *command = grant->refs != nullptr ? create_publication(grant, now) : nullptr;
    if (command == nullptr) {
        repeat_publication(grant, now + PUBLICATION_RETRY_DELAY);
        return;
    }
    grant->published_deadline = get_grant_deadline(grant);
    grant->may_have_record = grant->has_publication_request = true;
    grant->reference_count++;
    session->renewal_limiter->request_count++;
    command->created_at = now;
    command->grant = grant;
    command->request.done = handle_result;
    session->store->operations->submit(session->store, &command->request,
                                       get_timeout_deadline(session, now));
}

void locked_add_holder_update(struct release *release, struct grant *grant) {
    nanos now = release->start_time;
    struct command *command =
        grant->refs != nullptr ? create_publication(grant, now) : create_removal(grant, now);
    if (command != nullptr)
        push_command(&release->commands, command);
    if (grant->refs == nullptr)
        return;
    /* The update may fail, or overtake that of the next reference to leave. */
    repeat_publication(grant, now + PUBLICATION_RETRY_DELAY);
    locked_schedule_renewal(grant, now);
}

void locked_finish_holder_update(struct command *command) {
    const struct store_request *request = &command->request;
    if (request->operation == STORE_REMOVE_HOLDER && has_failed(&request->result) &&
        request->result.error.transient)
        locked_add_retry(command);
    else
        locked_command_free(command);
}
