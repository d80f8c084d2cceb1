/* A child process with a line-based protocol on its stdin and stdout. Any error exits the calling
 * process. */
#ifndef PEERS_PEER_H
#define PEERS_PEER_H

#include <stdio.h>
#include <sys/types.h>

struct peer {
    pid_t pid; /* 0 while it is not running */
    FILE *output;
    char *line;
    size_t capacity;
};

struct peer peer_start(const char *const argv[]);

/* Does nothing if the peer is not running. */
void peer_stop(struct peer *peer);

/* Ends a running peer with SIGKILL. */
void peer_kill(struct peer *peer);

[[gnu::format(printf, 2, 3)]] void peer_send(struct peer *peer, const char *format, ...);

/* Returns the next line without its newline. Valid until the next call. */
char *peer_receive(struct peer *peer);

#endif
