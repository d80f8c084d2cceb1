#include "data/cache/cached_call.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/free_list.h"

static thread_local struct {
    struct cached_call *unused_call;
    bool has_exit_hook;
} thread_state;

static pthread_key_t exit_hook;
static bool exit_hook_exists;

static void free_call(struct cached_call *cached) {
    locked_keys_free(&cached->keys);
    free(cached->field.data);
    free(cached);
}

static void free_unused_call(void *) {
    if (thread_state.unused_call != nullptr)
        free_call(thread_state.unused_call);
    thread_state.unused_call = nullptr;
    thread_state.has_exit_hook = false; /* a later destructor may call a cached function */
}

static void create_exit_hook(void) {
    exit_hook_exists = pthread_key_create(&exit_hook, free_unused_call) == 0;
}

static bool set_exit_hook(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_hook);
    thread_state.has_exit_hook =
        exit_hook_exists && pthread_setspecific(exit_hook, &thread_state) == 0;
    return thread_state.has_exit_hook;
}

struct cached_call *locked_cached_call_allocate(void) {
    struct cached_call *cached = thread_state.unused_call;
    if (cached == nullptr)
        return calloc(1, sizeof *cached);
    thread_state.unused_call = nullptr;
    return memset(cached, 0, offsetof(struct cached_call, keys));
}

void locked_cached_call_release(struct cached_call *cached) {
    bool is_reused =
        thread_state.unused_call == nullptr &&
        cached->keys.text_capacity + cached->field.capacity <= MAX_FREE_LIST_OBJECT_SIZE &&
        (thread_state.has_exit_hook || set_exit_hook());
    if (is_reused)
        thread_state.unused_call = cached;
    else
        free_call(cached);
}
