#include "support/process.h"

#include "support/wait.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The reaper process leads the process group of all processes that the test starts, and reads a
 * pipe that closes when the test ends. PR_SET_PDEATHSIG would fire when the starting thread ends,
 * and leave files.
 */
static const char reaper_script[] = "trap '' HUP; read -r _; rm -rf \"$0\"; kill -KILL 0";
static pthread_once_t reaper_once = PTHREAD_ONCE_INIT;
static pid_t reaper;
static int reaper_pipe = -1;
/* Not under TMPDIR: the path of a Unix socket must be short. */
static char scratch_root[] = "/tmp/locked-test-XXXXXX";

static pid_t spawn(const char *const argv[], const char *log_path, int input) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (log_path) {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path,
                                         O_WRONLY | O_CREAT | O_APPEND, 0600);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawnattr_setpgroup(&attributes, reaper);

    pid_t pid = 0;
    int error = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
    if (error)
        exit_with_error("cannot start %s: %s", argv[0], strerror(error));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

static void close_reaper_pipe(void) {
    if (reaper_pipe >= 0)
        close(reaper_pipe);
    reaper_pipe = -1;
}

static void start_reaper(void) {
    int ends[2];
    REQUIRE(mkdtemp(scratch_root));
    REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
    const char *argv[] = {"/bin/sh", "-c", reaper_script, scratch_root, nullptr};
    reaper = spawn(argv, "/dev/null", ends[0]);
    close(ends[0]);
    reaper_pipe = ends[1];
    REQUIRE(pthread_atfork(nullptr, nullptr, close_reaper_pipe) == 0);
}

char *create_temporary_directory(void) {
    pthread_once(&reaper_once, start_reaper);
    char *path = format_string("%s/XXXXXX", scratch_root);
    REQUIRE(mkdtemp(path));
    return path;
}

void file_write(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    REQUIRE(file);
    REQUIRE(fputs(text, file) >= 0);
    REQUIRE(fclose(file) == 0);
}

char *file_read(const char *path) {
    return read_and_close(fopen(path, "re"));
}

char *read_and_close(FILE *file) {
    char *text = nullptr;
    size_t capacity = 0;
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (file)
        fclose(file);
    if (length >= 0)
        return text;
    free(text);
    return allocate_zeroed(1);
}

pid_t process_start(const char *const argv[], const char *log_path) {
    pthread_once(&reaper_once, start_reaper);
    return spawn(argv, log_path, -1);
}

pid_t process_fork(void) {
    pthread_once(&reaper_once, start_reaper);
    fflush(nullptr);
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0)
        REQUIRE(setpgid(0, reaper) == 0);
    return pid;
}

int process_wait(pid_t pid) {
    int status = 0;
    pid_t is_ended = 0;
    REQUIRE(pid > 0);
    POLL_UNTIL((is_ended = waitpid(pid, &status, WNOHANG)) != 0, 4 * TEST_TIMEOUT_MS,
               kill(pid, SIGKILL))
    if (is_ended == 0)
        is_ended = waitpid(pid, &status, 0);
    REQUIRE(is_ended == pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void send_signal(pid_t pid, int number) {
    REQUIRE(pid > 0);
    REQUIRE(kill(pid, number) == 0);
}

void process_kill(pid_t pid) {
    send_signal(pid, SIGKILL);
    process_wait(pid);
}

void process_pause(pid_t pid) {
    siginfo_t info;
    send_signal(pid, SIGSTOP);
    while (waitid(P_PID, (id_t)pid, &info, WSTOPPED | WEXITED | WNOWAIT) != 0)
        REQUIRE(errno == EINTR);
}

void process_resume(pid_t pid) {
    send_signal(pid, SIGCONT);
}

static int count_entries(const char *path) {
    DIR *directory = opendir(path);
    REQUIRE(directory);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

int count_threads(void) {
    return count_entries("/proc/self/task");
}

int count_descriptors(void) {
    return count_entries("/proc/self/fd") - 1; /* minus the one that reads the list */
}
