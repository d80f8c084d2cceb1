#include "launcher/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/file.h"

static volatile sig_atomic_t running_child, fatal_signal;

int report_failure(int status, const char *action, const char *subject) {
    fprintf(stderr, "locked-cc: error: cannot %s %s: %s\n", action, subject, strerror(errno));
    return status;
}

static void forward_signal(int number) {
    fatal_signal = number;
    if (running_child > 0)
        kill(running_child, number);
}

void subprocess_forward_signals() {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], forward_signal) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

void subprocess_raise_signal() {
    if (fatal_signal) {
        signal(fatal_signal, SIG_DFL);
        raise(fatal_signal);
    }
}

/* Returns 0 or an error number. */
static int spawn_child(struct arena *arena, struct subprocess subprocess, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (subprocess.input) {
        lseek(subprocess.input, 0, SEEK_SET);
        posix_spawn_file_actions_adddup2(&actions, subprocess.input, STDIN_FILENO);
    }
    if (subprocess.output)
        posix_spawn_file_actions_adddup2(&actions, subprocess.output, STDOUT_FILENO);
    if (subprocess.error_output)
        posix_spawn_file_actions_adddup2(&actions, subprocess.error_output, STDERR_FILENO);
    if (subprocess.is_silent) {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    char **words = arena_alloc(arena, (subprocess.command.count + 1) * sizeof *words);
    memcpy(words, subprocess.command.items, subprocess.command.count * sizeof *words);
    int error = posix_spawnp(child, words[0], &actions, nullptr, words,
                             subprocess.environment ? subprocess.environment : environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int subprocess_run(struct arena *arena, struct subprocess subprocess) {
    const char *program = subprocess.command.items[0];
    if (fatal_signal)
        return EXIT_FAILURE;
    pid_t child;
    errno = spawn_child(arena, subprocess, &child);
    if (errno)
        return subprocess.is_silent ? EXIT_CANNOT_RUN
                                    : report_failure(EXIT_CANNOT_RUN, "run", program);
    running_child = child;
    if (fatal_signal)
        kill(child, fatal_signal);
    int status;
    long result = TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    running_child = 0;
    if (result < 0)
        return report_failure(EXIT_FAILURE, "wait for", program);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    if (!fatal_signal && !subprocess.is_silent)
        fatal_signal = WTERMSIG(status);
    return EXIT_FAILURE;
}

int create_memory_file(const void *bytes, size_t size) {
    int descriptor = memfd_create("locked-cc", MFD_CLOEXEC);
    if (descriptor < 0 || pwrite(descriptor, bytes, size, 0) != (ssize_t)size) {
        report_failure(EXIT_FAILURE, "create", "a file in memory");
        _Exit(EXIT_FAILURE);
    }
    return descriptor;
}

const char *read_and_close_memory_file(struct arena *arena, int descriptor, size_t *size) {
    lseek(descriptor, 0, SEEK_SET);
    const char *content = file_read_descriptor(arena, descriptor, size);
    close(descriptor);
    return content;
}

/* Not /proc/self: a wrapper around the compiler may close inherited descriptors. */
const char *get_descriptor_path(struct arena *arena, int descriptor) {
    char buffer[PATH_MAX];
    const char *process = realpath("/proc/self", buffer);
    return arena_printf(arena, "%s/fd/%d", process ? process : "/proc/self", descriptor);
}
