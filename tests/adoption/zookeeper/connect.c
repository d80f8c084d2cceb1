/* Succeeds if a zookeeper:// URL makes Locked connect to this program's own listening socket, which
 * never answers. It names nothing of liblocked-zookeeper. */
#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include <locked/locked.h>

static constexpr int CONNECTION_TIMEOUT_MS = 60000;

int main(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        perror("listen");
        return 1;
    }
    char url[64];
    snprintf(url, sizeof url, "zookeeper://127.0.0.1:%d?timeout=100", ntohs(address.sin_port));
    setenv("LOCKED_URL", url, 1);
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = 0;
    if (locked_lock("key", &options) != LOCKED_UNAVAILABLE) {
        fprintf(stderr, "expected LOCKED_UNAVAILABLE: %s\n", locked_last_error());
        return 1;
    }
    return poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, CONNECTION_TIMEOUT_MS) != 1;
}
