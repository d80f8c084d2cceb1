#include "process_usage.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/support.h"

double get_process_cpu_ns(pid_t pid) {
    clockid_t clock;
    struct timespec used;
    REQUIRE(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

double get_process_resident_bytes(pid_t pid) {
    char *path = format_string("/proc/%d/status", (int)pid);
    char *status = file_read(path);
    const char *line = strstr(status, "VmRSS:");
    REQUIRE(line);
    double kibibytes = strtod(line + strlen("VmRSS:"), nullptr);
    free(status);
    free(path);
    return 1024 * kibibytes;
}

void copy_cpu_affinity(pid_t pid) {
    cpu_set_t cores;
    REQUIRE(sched_getaffinity(0, sizeof cores, &cores) == 0);
    char *path = format_string("/proc/%d/task", (int)pid);
    DIR *threads = opendir(path);
    REQUIRE(threads);
    for (const struct dirent *thread; (thread = readdir(threads));)
        if (thread->d_name[0] != '.')
            REQUIRE(sched_setaffinity(atoi(thread->d_name), sizeof cores, &cores) == 0 ||
                    errno == ESRCH);
    closedir(threads);
    free(path);
}
