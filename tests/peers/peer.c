#include "peers/peer.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/support.h"

struct peer peer_start(const char *const argv[]) {
    int sockets[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0);
    struct timeval receive_timeout = {.tv_sec = 4 * TEST_TIMEOUT_MS / 1000};
    REQUIRE(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &receive_timeout,
                       sizeof receive_timeout) == 0);
    pid_t pid = process_fork();
    if (pid == 0) {
        dup2(sockets[1], STDIN_FILENO);
        dup2(sockets[1], STDOUT_FILENO);
        execvp(argv[0], (char *const *)argv);
        perror(argv[0]);
        _exit(127);
    }
    close(sockets[1]);
    return (struct peer){.pid = pid, .output = fdopen(sockets[0], "r")};
}

static void free_peer(struct peer *peer) {
    fclose(peer->output);
    free(peer->line);
    *peer = (struct peer){};
}

void peer_stop(struct peer *peer) {
    if (!peer->pid)
        return;
    shutdown(fileno(peer->output), SHUT_WR);
    REQUIRE(process_wait(peer->pid) == 0);
    free_peer(peer);
}

void peer_kill(struct peer *peer) {
    process_kill(peer->pid);
    free_peer(peer);
}

void peer_send(struct peer *peer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    REQUIRE(vdprintf(fileno(peer->output), format, arguments) >= 0);
    va_end(arguments);
    REQUIRE(write(fileno(peer->output), "\n", 1) == 1);
}

char *peer_receive(struct peer *peer) {
    ssize_t length = getline(&peer->line, &peer->capacity, peer->output);
    if (length <= 0)
        exit_with_error("a driver %s", feof(peer->output) ? "has exited" : "timed out");
    peer->line[length - 1] = '\0';
    return peer->line;
}
