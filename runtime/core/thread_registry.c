#include "core/thread_registry.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/thread.h"

/* In /proc/PID/stat, counted from the state. */
#define THREAD_COUNT_FIELD 17

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long runtime_thread_count; /* each of them is certainly alive */

static void reset_in_child(void) {
    runtime_thread_count = 0;
}

HOLD_ACROSS_FORK(mutex, reset_in_child)

/* `text` is empty on failure. */
static void read_proc_file(const char *path, char *text, size_t capacity) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): procfs does not block */
    ssize_t size = fd >= 0 ? read(fd, text, capacity - 1) : 0;
    if (fd >= 0)
        close(fd);
    text[size > 0 ? size : 0] = '\0';
}

static long count_library_threads(void) {
    glob_t paths;
    long count = 0;
    if (glob("/proc/self/task/*/comm", GLOB_NOSORT, nullptr, &paths) != 0)
        return 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char name[32];
        read_proc_file(paths.gl_pathv[i], name, sizeof name);
        count += strcmp(name, LIBRARY_THREAD_NAME "\n") == 0;
    }
    globfree(&paths);
    return count;
}

/* The kernel counts the exited main thread too. -1 if that thread runs or procfs is unreadable. */
static long count_threads_after_main(void) {
    char text[512];
    read_proc_file("/proc/self/stat", text, sizeof text);
    const char *field = strrchr(text, ')');
    if (field == nullptr || strncmp(field, ") Z", 3) != 0)
        return -1;
    for (int i = 0; i <= THREAD_COUNT_FIELD && field != nullptr; i++)
        field = strchr(field + 1, ' ');
    return field != nullptr ? strtol(field, nullptr, 10) - 1 : -1;
}

bool locked_has_only_runtime_threads(void) {
    pthread_mutex_lock(&mutex);
    long thread_count = count_threads_after_main();
    /* Counted again, because a library's thread may start or end in between. */
    bool has_only_runtime_threads =
        thread_count >= 0 && thread_count == runtime_thread_count + count_library_threads() &&
        thread_count == count_threads_after_main();
    pthread_mutex_unlock(&mutex);
    return has_only_runtime_threads;
}

static void add_runtime_threads(long count) {
    pthread_mutex_lock(&mutex);
    runtime_thread_count += count;
    pthread_mutex_unlock(&mutex);
}

void locked_register_runtime_thread(void) {
    add_runtime_threads(1);
}

void locked_unregister_runtime_thread(void) {
    add_runtime_threads(-1);
}
