#include "core/last_thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/event_loop.h"
#include "core/thread_registry.h"

constexpr nanos POLL_INTERVAL = 200 * MILLISECOND;

/* Constant after locked_watch_last_thread(). */
static struct {
    bool (*is_running_callbacks)(void);
    void (*start_exit)(void);
    pthread_key_t main_thread_key;
    bool has_main_thread_key;
} watcher;

static sigset_t main_signal_mask;

void locked_exit_as_main_thread(void) {
    pthread_sigmask(SIG_SETMASK, &main_signal_mask, nullptr);
    exit(EXIT_SUCCESS);
}

/* A running callback is the program's code and may start a thread, so it is checked first. */
static void poll_threads(struct loop_task *task) {
    if (!watcher.is_running_callbacks() && locked_has_only_runtime_threads())
        watcher.start_exit();
    else
        locked_loop_schedule(task, read_clock() + POLL_INTERVAL);
}

/* A task stays scheduled while the loop is stopped, so polling resumes whenever the loop runs. */
static void start_polling(void) {
    static struct loop_task poll_task = {.run = poll_threads};
    locked_loop_schedule(&poll_task, 0);
}

static void handle_main_thread_exit(void *) {
    pthread_sigmask(SIG_SETMASK, nullptr, &main_signal_mask);
    start_polling();
}

/* Polls from the start if the main thread's exit cannot be observed. */
static void watch_main_thread(void) {
    if (!watcher.has_main_thread_key || gettid() != getpid() ||
        pthread_setspecific(watcher.main_thread_key, &watcher) != 0)
        start_polling();
}

void locked_watch_last_thread(bool (*is_running_callbacks)(void), void (*start_exit)(void)) {
    watcher.is_running_callbacks = is_running_callbacks;
    watcher.start_exit = start_exit;
    watcher.has_main_thread_key =
        pthread_key_create(&watcher.main_thread_key, handle_main_thread_exit) == 0;
    pthread_atfork(nullptr, nullptr, watch_main_thread);
    watch_main_thread();
}
