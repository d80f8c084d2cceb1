/* lockedctl sandbox: runs a command with a temporary redis-server. A child process supervises the
 * server. It kills the server and removes its directory when the control socket to lockedctl
 * closes, which happens even if lockedctl is killed. */
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hiredis/hiredis.h>
#include <uriparser/Uri.h>

#include "core/bytes.h"
#include "core/clock.h"
#include "ctl/output.h"
#include "ctl/process/supervisor.h"

#define DIRECTORY_TEMPLATE "/locked-XXXXXX"
#define SOCKET_NAME "/redis.sock"
#define LOG_NAME "redis.log"
#define URL_SETTINGS "?restart_grace=0" /* a new sandbox has no earlier holders */
#define PATH_SIZE sizeof((struct sockaddr_un){}.sun_path)
static constexpr nanos STARTUP_TIMEOUT = 30 * SECOND;
static constexpr nanos POLL_INTERVAL = 2 * MILLISECOND;

static bool create_directory(char directory[PATH_SIZE]) {
    const char *parent = getenv("TMPDIR");
    if (parent == nullptr || parent[0] != '/' ||
        strlen(parent) + strlen(DIRECTORY_TEMPLATE SOCKET_NAME) >= PATH_SIZE)
        parent = "/tmp";
    snprintf(directory, PATH_SIZE, "%s" DIRECTORY_TEMPLATE, parent);
    if (mkdtemp(directory) != nullptr)
        return true;
    print_error(0, "cannot create a directory in %s: %s", parent, strerror(errno));
    return false;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

static void exec_server(const char *directory, const char *socket_path) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t empty_mask;
    sigemptyset(&empty_mask);
    sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
    static const char *const servers[] = {"redis-server", "valkey-server"};
    for (size_t i = 0; i < COUNT_OF(servers) && (i == 0 || errno == ENOENT); i++)
        execlp(servers[i], servers[i], "--port", "0", "--unixsocket", socket_path, "--dir",
               directory, "--save", "", "--logfile", LOG_NAME, "--loglevel", "warning", nullptr);
    _exit(print_error(EXIT_NOT_FOUND,
                      "cannot run redis-server or valkey-server: %s; add one to PATH",
                      strerror(errno)));
}

static bool accepts_connections(const char *socket_path) {
    redisContext *connection = check_allocation(redisConnectUnix(socket_path));
    bool connected = connection->err == 0;
    redisFree(connection);
    return connected;
}

static void print_server_log(const char *directory) {
    char text[512];
    snprintf(text, sizeof text, "%s/" LOG_NAME, directory);
    FILE *log = fopen(text, "re");
    if (log == nullptr)
        return;
    while (fgets(text, sizeof text, log) != nullptr)
        print_error(0, "%.*s", (int)strcspn(text, "\n"), text);
    fclose(log);
}

static bool wait_for_server(pid_t server, const char *socket_path) {
    nanos deadline = read_clock() + STARTUP_TIMEOUT;
    while (!accepts_connections(socket_path)) {
        siginfo_t exit_info = {};
        waitid(P_PID, (id_t)server, &exit_info, WEXITED | WNOHANG | WNOWAIT);
        if (exit_info.si_pid != 0 || read_clock() > deadline)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL}, nullptr);
    }
    return true;
}

/* Starts the server, sends its socket path over `control_socket` once it accepts connections, and
 * kills it when `control_socket` closes. */
static void run_server(const char *directory, int control_socket) {
    char socket_path[PATH_SIZE + sizeof SOCKET_NAME];
    snprintf(socket_path, sizeof socket_path, "%s" SOCKET_NAME, directory);
    pid_t server = fork();
    if (server == 0)
        exec_server(directory, socket_path);
    if (server < 0) {
        print_error(0, "cannot run redis-server: %s", strerror(errno));
        return;
    }
    if (!wait_for_server(server, socket_path))
        print_server_log(directory);
    else if (send(control_socket, socket_path, strlen(socket_path), MSG_NOSIGNAL) > 0)
        recv(control_socket, socket_path, 1, 0);
    kill(server, SIGKILL);
    waitpid(server, nullptr, 0);
}

static void supervise_server(int control_socket) {
    sigset_t full_mask;
    sigfillset(&full_mask);
    sigprocmask(SIG_SETMASK, &full_mask, nullptr);
    setsid();
    char directory[PATH_SIZE];
    if (create_directory(directory)) {
        run_server(directory, control_socket);
        nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
}

static void export_url(char *socket_path) {
    char url[sizeof "unix://" + 3 * PATH_SIZE + sizeof URL_SETTINGS] = "unix://";
    char *end = url + strlen(url);
    for (char *part = strtok(socket_path, "/"); part != nullptr; part = strtok(nullptr, "/")) {
        *end++ = '/';
        end = uriEscapeA(part, end, URI_FALSE, URI_FALSE);
    }
    memcpy(end, URL_SETTINGS, sizeof URL_SETTINGS);
    export_variable("LOCKED_URL", url);
}

static int run_when_ready(const struct arguments *arguments, int control_socket) {
    char socket_path[PATH_SIZE] = "";
    if (recv(control_socket, socket_path, sizeof socket_path - 1, 0) <= 0)
        return print_error(EXIT_UNAVAILABLE, "the sandbox's redis-server did not start");
    export_url(socket_path);
    return run_supervisor(run_program, arguments);
}

int execute_sandbox(const struct arguments *arguments) {
    int control_socket[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control_socket) != 0)
        return print_error(EXIT_UNAVAILABLE, "cannot start the sandbox: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL);
    pid_t server_supervisor = fork();
    if (server_supervisor == 0) {
        close(control_socket[0]);
        supervise_server(control_socket[1]);
        _exit(0);
    }
    if (server_supervisor < 0)
        return print_error(EXIT_UNAVAILABLE, "cannot start the sandbox: %s", strerror(errno));
    close(control_socket[1]);
    int exit_code = run_when_ready(arguments, control_socket[0]);
    close(control_socket[0]);
    waitpid(server_supervisor, nullptr, 0);
    return exit_code;
}
