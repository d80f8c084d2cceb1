#include "ctl/process/descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/bytes.h"
#include "core/clock.h"

static constexpr nanos TERMINATION_TIMEOUT = 2 * SECOND;
static constexpr nanos POLL_INTERVAL = 10 * MILLISECOND;

/* Returns 0 if `pid` does not exist or has no parent. */
static pid_t get_parent_pid(pid_t pid) {
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    if (file == nullptr)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *name_end = strrchr(text, ')'); /* "pid (name) S parent" */
    return name_end != nullptr ? (pid_t)strtol(name_end + strlen(") S"), nullptr, 10) : 0;
}

static bool is_descendant(pid_t pid) {
    pid_t self = getpid();
    do
        pid = get_parent_pid(pid);
    while (pid > 0 && pid != self);
    return pid == self;
}

static void signal_descendants(int number) {
    DIR *processes = opendir("/proc");
    if (processes == nullptr)
        return;
    for (struct dirent *entry = readdir(processes); entry != nullptr; entry = readdir(processes)) {
        pid_t pid = (pid_t)strtol(entry->d_name, nullptr, 10);
        if (pid > 0 && is_descendant(pid))
            kill(pid, number);
    }
    closedir(processes);
}

static bool has_children(void) {
    pid_t reaped;
    do
        reaped = waitpid(-1, nullptr, WNOHANG);
    while (reaped > 0);
    return reaped == 0;
}

void terminate_descendants(void) {
    nanos kill_time = read_clock() + TERMINATION_TIMEOUT;
    signal_descendants(SIGTERM);
    while (has_children()) {
        if (read_clock() >= kill_time)
            signal_descendants(SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL}, nullptr);
    }
}
