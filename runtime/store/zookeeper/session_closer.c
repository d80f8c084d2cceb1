/* The child of a multithreaded process may call only async-signal-safe functions, so it cannot use
 * Apache's client. It sends the two packets itself. */
#include "store/zookeeper/session_closer.h"

#include <endian.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/signal_mask.h"
#include "core/thread.h"

/* For all attempts, which outlast a leader election. */
#define CLOSE_TIMEOUT (5 * SECOND)

constexpr struct timeval SOCKET_TIMEOUT = {.tv_sec = 1};
constexpr int RETRY_INTERVAL_MS = 50;
constexpr size_t SESSION_PASSWORD_SIZE = sizeof((clientid_t){}.passwd);

/* The packets of zookeeper.jute. Integers are big-endian, and `size` excludes itself. */
struct [[gnu::packed]] connect_request {
    uint32_t size, protocol_version;
    uint64_t last_zxid;
    uint32_t timeout_ms; /* 0 gives the server's minimum, in case the next packet is lost */
    uint64_t session_id;
    uint32_t password_size;
    char password[SESSION_PASSWORD_SIZE];
    bool is_read_only;
};

struct [[gnu::packed]] connect_reply {
    uint32_t size, protocol_version;
    uint32_t timeout_ms; /* 0 if the session has ended */
    uint64_t session_id;
    uint32_t password_size;
    char password[SESSION_PASSWORD_SIZE];
    bool is_read_only;
};

struct close_request {
    uint32_t size, xid, type;
};

struct [[gnu::packed]] close_reply {
    uint32_t size, xid;
    uint64_t zxid;
    uint32_t code;
};

static bool exchange_packets(int fd, const void *request, size_t request_size, void *reply,
                             size_t reply_size) {
    return send(fd, request, request_size, MSG_NOSIGNAL) == (ssize_t)request_size &&
           recv(fd, reply, reply_size, MSG_WAITALL) == (ssize_t)reply_size;
}

static bool send_close_request(int fd) {
    struct close_request request = {htobe32(sizeof request - sizeof request.size), htobe32(1),
                                    htobe32((uint32_t)ZOO_CLOSE_OP)};
    struct close_reply reply;
    return exchange_packets(fd, &request, sizeof request, &reply, sizeof reply) && reply.code == 0;
}

/* Returns whether the session has ended. */
static bool resume_and_close_session(int fd, const clientid_t *id) {
    struct connect_request request = {.size = htobe32(sizeof request - sizeof request.size),
                                      .session_id = htobe64((uint64_t)id->client_id),
                                      .password_size = htobe32(SESSION_PASSWORD_SIZE)};
    memcpy(request.password, id->passwd, SESSION_PASSWORD_SIZE);
    struct connect_reply reply;
    return exchange_packets(fd, &request, sizeof request, &reply, sizeof reply) &&
           (reply.timeout_ms == 0 || send_close_request(fd));
}

static bool close_session_at(const struct server_address *address, const clientid_t *id) {
    struct sockaddr_in6 peer; /* or a sockaddr_in */
    memcpy(&peer, address->bytes, sizeof peer);
    int fd = socket(peer.sin6_family, SOCK_STREAM, 0);
    if (fd < 0)
        return false;
    bool has_ended =
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &SOCKET_TIMEOUT, sizeof SOCKET_TIMEOUT) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &SOCKET_TIMEOUT, sizeof SOCKET_TIMEOUT) == 0 &&
        connect(fd, (const struct sockaddr *)&peer, sizeof peer) == 0 &&
        resume_and_close_session(fd, id);
    close(fd);
    return has_ended;
}

static void close_session(const struct closer_target *target) {
    const struct server_list *servers = &target->servers;
    nanos deadline = read_clock() + CLOSE_TIMEOUT;
    if (target->has_current_address && close_session_at(&target->current_address, &target->id))
        return;
    for (size_t i = 0; servers->count > 0 && read_clock() < deadline; i++) {
        if (close_session_at(&servers->addresses[i % servers->count], &target->id))
            return;
        poll(nullptr, 0, RETRY_INTERVAL_MS);
    }
}

static bool close_other_descriptors(unsigned kept_fd) {
    return (kept_fd == 0 || syscall(SYS_close_range, 0U, kept_fd - 1, 0U) == 0) &&
           syscall(SYS_close_range, kept_fd + 1, ~0U, 0U) == 0;
}

/* First leaves the program's process group and closes its descriptors. A pidfd is readable only
 * once every thread has ended, whereas the program could close a pipe while bodies run. */
static bool wait_for_parent(int pidfd) {
    struct pollfd parent = {.fd = pidfd, .events = POLLIN};
    setsid();
    return close_other_descriptors((unsigned)pidfd) && poll(&parent, 1, -1) == 1 &&
           (parent.revents & POLLIN) != 0;
}

/* The child runs no atfork or signal handler of the program. */
static pid_t fork_with_signals_blocked(void) {
    sigset_t all_signals, previous_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_signals);
    pid_t pid = _Fork();
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, &previous_signals, nullptr);
    return pid;
}

static void start_child(const struct closer_target *target) {
    int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0U);
    if (pidfd < 0)
        return;
    int cancellation = disable_cancellation();
    if (fork_with_signals_blocked() == 0) {
        if (wait_for_parent(pidfd))
            close_session(target);
        _exit(0);
    }
    close(pidfd);
    restore_cancellation(cancellation);
}

/* Each caller has just set one of the flags, so at least one of two concurrent calls sees both. */
static void start_child_if_needed(struct session_closer *closer) {
    if (!closer->is_exiting || !closer->has_claims)
        return;
    block_signals_and_lock(&closer->mutex);
    int64_t session_id = closer->target.id.client_id;
    if (session_id != 0 && session_id != closer->started_session_id) {
        closer->started_session_id = session_id;
        start_child(&closer->target);
    }
    unlock_and_restore_signals(&closer->mutex);
}

void locked_zookeeper_set_closer_target(struct session_closer *closer,
                                        const struct closer_target *target) {
    block_signals_and_lock(&closer->mutex);
    closer->target = *target;
    unlock_and_restore_signals(&closer->mutex);
}

void locked_zookeeper_report_exit(struct session_closer *closer) {
    closer->is_exiting = true;
    start_child_if_needed(closer);
}

void locked_zookeeper_report_claims(struct session_closer *closer, bool has_claims) {
    closer->has_claims = has_claims;
    start_child_if_needed(closer);
}
