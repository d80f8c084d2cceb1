/* The public calls that label holds and describe a key's holder. */
#include <locked/holder.h>

#include "sync/api/call.h"
#include "sync/api/thread_cleanup.h"
#include "sync/context/options.h"
#include "sync/context/thread_state.h"

enum locked_status locked_get_holder(const char *key, const struct locked_options *options,
                                     struct locked_holder *holder) {
    bool is_limit = options != nullptr && options->permits > 0;
    struct call *call =
        locked_call_begin_on(&locked_kinds[is_limit ? STORE_LIMIT : STORE_EXCLUSIVE], key, options);
    if (call == nullptr)
        return locked_last_status();
    const struct store *store = call->session->store;
    if (!store->reads_records)
        locked_fail(&call->error, LOCKED_INVALID, "%s does not support locked_get_holder()",
                    store->keeps_holder_records ? "topology=quorum" : store->name);
    else if (locked_check_not_null("holder", holder, &call->error))
        locked_call_execute(call, STORE_GET_HOLDER, (struct store_parameters){.holder = holder},
                            &(struct store_result){});
    return locked_call_end(call);
}

/* Gives the thread a label that nothing else refers to. */
static bool unshare_label(struct thread *thread, struct error *error) {
    if (thread->label != nullptr && atomic_load(&thread->label->reference_count) == 1)
        return true;
    release_label(thread->label);
    thread->label = thread->has_exit_hook ? malloc(sizeof *thread->label) : nullptr;
    if (thread->label == nullptr) {
        locked_fail_no_memory(error);
        return false;
    }
    atomic_init(&thread->label->reference_count, 1);
    return true;
}

enum locked_status locked_set_label(const char *text) {
    struct thread *thread = locked_register_thread();
    struct error error;
    error.status = LOCKED_OK;
    size_t size = text != nullptr ? strlen(text) : 0;
    if (size > LOCKED_MAX_LABEL_SIZE) {
        locked_fail(&error, LOCKED_INVALID, "the label has %zu bytes, but the limit is %d", size,
                    LOCKED_MAX_LABEL_SIZE);
        size = 0;
    }
    if (thread->cached_call != nullptr)
        assign_label(&thread->cached_call->label, nullptr);
    if ((size > 0 || thread->label != nullptr) && unshare_label(thread, &error))
        *(char *)mempcpy(thread->label->text, size > 0 ? text : "", size) = '\0';
    return locked_report_error(&error);
}
