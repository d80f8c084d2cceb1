#include "sync/engine/background_release.h"

#include <stdlib.h>
#include <utlist.h>

#include "core/thread.h"
#include "sync/engine/async_driver.h"

/* In the whole process. Further callers wait for their replies, which bounds the memory. */
constexpr size_t MAX_RUNNING_COUNT = 1024;

struct background_release {
    struct background_release *prev, *next;
    const struct session_usage *usage; /* identifies the client; never dereferenced */
    uint64_t number;
    struct async_call *async;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next four */
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;
static struct background_release *running; /* oldest first */
static size_t running_count;
static uint64_t last_number;

static void abandon_inherited_releases(void) {
    running = nullptr;
    running_count = 0;
    pthread_cond_init(&one_ended, nullptr);
}

HOLD_ACROSS_FORK(mutex, abandon_inherited_releases)

static bool add_release(struct background_release *background) {
    pthread_mutex_lock(&mutex);
    bool has_capacity = running_count < MAX_RUNNING_COUNT;
    if (has_capacity) {
        background->number = ++last_number;
        running_count++;
        DL_APPEND(running, background);
    }
    pthread_mutex_unlock(&mutex);
    return has_capacity;
}

/* The release has reported its own failure. */
static void end_release(const struct error *, void *context) {
    struct background_release *background = context;
    locked_async_free(background->async);
    pthread_mutex_lock(&mutex);
    running_count--;
    DL_DELETE(running, background);
    pthread_cond_broadcast(&one_ended);
    pthread_mutex_unlock(&mutex);
    free(background);
}

bool locked_begin_background_release(const struct release *release) {
    if (release->session->store->operations->post == nullptr)
        return false;
    struct background_release *background = malloc(sizeof *background);
    if (background == nullptr)
        return false;
    *background = (struct background_release){.usage = release->session->usage};
    if (!add_release(background)) {
        free(background);
        return false;
    }
    if (locked_async_post_release(release, end_release, background, &background->async))
        return true;
    end_release(nullptr, background);
    return false;
}

/* Needs the mutex. */
static bool has_running_release(const struct session_usage *usage, uint64_t max_number) {
    const struct background_release *oldest;
    LL_SEARCH_SCALAR(running, oldest, usage, usage);
    return oldest != nullptr && oldest->number <= max_number;
}

void locked_wait_for_background_releases(const struct session_usage *usage, nanos deadline) {
    pthread_mutex_lock(&mutex);
    uint64_t max_number = last_number;
    while (has_running_release(usage, max_number) && read_clock() < deadline) {
        struct timespec until = to_monotonic_deadline(deadline);
        pthread_cond_clockwait(&one_ended, &mutex, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&mutex);
}
