#include "ctl/process/signal_relay.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/bytes.h"
#include "core/clock.h"
#include "ctl/commands.h"

/* A service manager signals the processes of a unit one by one, so the probe's copy may be late. */
static constexpr struct timespec GROUP_SIGNAL_TIMEOUT = {.tv_nsec = 50 * MILLISECOND};

static pid_t probe_pid;
static int probe_socket;
static sigset_t received_signals;

sigset_t get_relayed_signals(void) {
    static constexpr int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], nullptr, &action);
        if (action.sa_handler != SIG_IGN)
            sigaddset(&signals, numbers[i]);
    }
    return signals;
}

/* siginfo_t does not say whether a signal was sent to a group. So this second member of the group
 * blocks all signals, and answers whether it has the given one pending too. */
[[noreturn]] static void run_probe(int socket) {
    prctl(PR_SET_NAME, "signal-probe"); /* `pkill lockedctl` is not a group signal */
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    for (int number; recv(socket, &number, sizeof number, 0) > 0;) {
        sigemptyset(&signals);
        sigaddset(&signals, number);
        int result;
        do
            result = sigtimedwait(&signals, nullptr, &GROUP_SIGNAL_TIMEOUT);
        while (result < 0 && errno == EINTR);
        send(socket, &(bool){result == number}, sizeof(bool), MSG_NOSIGNAL);
    }
    _exit(0);
}

bool start_signal_relay(void) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    probe_pid = fork();
    if (probe_pid == 0) {
        close(sockets[0]);
        run_probe(sockets[1]);
    }
    close(sockets[1]);
    probe_socket = sockets[0];
    return probe_pid > 0;
}

static bool was_sent_to_group(int number) {
    bool is_pending = false;
    if (send(probe_socket, &number, sizeof number, MSG_NOSIGNAL) > 0)
        recv(probe_socket, &is_pending, sizeof is_pending, 0);
    return is_pending;
}

int relay_signals(pid_t supervisor) {
    sigset_t signals = get_relayed_signals();
    sigaddset(&signals, SIGCHLD);
    int status = 0;
    while (waitpid(supervisor, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(&signals, nullptr);
        if (number < 0 || number == SIGCHLD)
            continue;
        sigaddset(&received_signals, number);
        if (!was_sent_to_group(number))
            sigqueue(supervisor, RELAY_SIGNAL, (union sigval){.sival_int = number});
    }
    kill(probe_pid, SIGKILL);
    waitpid(probe_pid, nullptr, 0);
    close(probe_socket);
    return status;
}

void raise_received_signal(int exit_code) {
    int number = exit_code - EXIT_SIGNALLED;
    sigset_t signals = get_relayed_signals();
    if (number <= 0 || sigismember(&signals, number) != 1)
        return;
    if (sigismember(&received_signals, number))
        raise(number);
    /* This also delivers a signal that was still pending when the supervisor exited. */
    sigemptyset(&signals);
    sigaddset(&signals, number);
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}
