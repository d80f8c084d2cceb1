#include "ctl/process/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/bytes.h"
#include "ctl/output.h"
#include "ctl/process/descendants.h"
#include "ctl/process/signal_relay.h"

/* The lock is lost, or lockedctl has died. */
#define TERMINATE_SIGNAL SIGRTMIN

static sigset_t original_mask;
static int signal_fd;

static int to_exit_code(int wait_status) {
    return WIFSIGNALED(wait_status) ? EXIT_SIGNALLED + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

static int report_start_error(const struct arguments *arguments) {
    return print_error(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
                       arguments->program[0], strerror(errno));
}

/* In a new child. False if `parent` is already dead. */
static bool set_parent_death_signal(pid_t parent, int number) {
    prctl(PR_SET_PDEATHSIG, number);
    return getppid() == parent;
}

int run_supervisor(int (*function)(const struct arguments *), const struct arguments *arguments) {
    signal(SIGCHLD, SIG_DFL);
    sigset_t signals = get_relayed_signals();
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, RELAY_SIGNAL);
    sigaddset(&signals, TERMINATE_SIGNAL);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (signal_fd < 0 || !start_signal_relay())
        return report_start_error(arguments);
    pid_t parent = getpid();
    pid_t supervisor = fork();
    if (supervisor < 0)
        return report_start_error(arguments);
    if (supervisor == 0)
        _exit(set_parent_death_signal(parent, TERMINATE_SIGNAL) ? function(arguments)
                                                                : EXIT_CANNOT_RUN);
    return to_exit_code(relay_signals(supervisor));
}

/* Blocks until a signal arrives. */
static struct signalfd_siginfo read_signal(void) {
    struct signalfd_siginfo info = {};
    TEMP_FAILURE_RETRY(read(signal_fd, &info, sizeof info));
    return info;
}

/* The signal that `info` stands for while there is no CMD to take it, or 0. */
static int get_terminating_signal(struct signalfd_siginfo info) {
    int number = (int)info.ssi_signo;
    if (number == RELAY_SIGNAL)
        return info.ssi_int;
    if (number == TERMINATE_SIGNAL)
        return SIGTERM;
    return number == SIGCHLD ? 0 : number;
}

int wait_for_fd_or_signal(int fd) {
    struct pollfd fds[] = {{.fd = signal_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    int number = 0;
    while (number == 0 && TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) > 0 &&
           fds[0].revents != 0)
        number = get_terminating_signal(read_signal());
    return number;
}

static bool has_pending_signal(void) {
    return poll(&(struct pollfd){.fd = signal_fd, .events = POLLIN}, 1, 0) > 0;
}

void export_variable(const char *name, const char *value) {
    if (setenv(name, value, 1) != 0)
        exit(print_error(EXIT_CANNOT_RUN, "cannot set %s: %s", name, strerror(errno)));
}

/* Reaps adopted orphans too. */
static bool reap_child(pid_t child, int *wait_status) {
    pid_t reaped;
    do
        reaped = waitpid(-1, wait_status, WNOHANG);
    while (reaped > 0 && reaped != child);
    return reaped == child;
}

/* Signals that reach the supervisor directly are dropped: whoever sent them to every process of the
 * job has sent one to CMD too. */
static int supervise_child(pid_t child) {
    int wait_status = 0;
    while (!reap_child(child, &wait_status)) {
        struct signalfd_siginfo info = read_signal();
        if ((int)info.ssi_signo == RELAY_SIGNAL)
            kill(child, info.ssi_int);
        if ((int)info.ssi_signo == TERMINATE_SIGNAL) {
            terminate_descendants();
            return EXIT_SIGNALLED + SIGTERM;
        }
    }
    if (WIFSIGNALED(wait_status)) /* a killed shell leaves its job running */
        terminate_descendants();
    return to_exit_code(wait_status);
}

int run_program(const struct arguments *arguments) {
    /* Until setsid(), a Ctrl-Z would stop the supervisor, and `fg` would not continue it. */
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTSTP);
    sigaddset(&stop_signals, SIGTTIN);
    sigaddset(&stop_signals, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
    while (has_pending_signal()) {
        int number = get_terminating_signal(read_signal());
        if (number != 0)
            return EXIT_SIGNALLED + number;
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t supervisor = getpid();
    pid_t child = fork();
    if (child < 0)
        return report_start_error(arguments);
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &original_mask, nullptr);
        if (set_parent_death_signal(supervisor, SIGKILL))
            execvp(arguments->program[0], arguments->program);
        _exit(report_start_error(arguments));
    }
    setsid();
    return supervise_child(child);
}

void terminate_program(void) {
    kill(getpid(), TERMINATE_SIGNAL);
}
