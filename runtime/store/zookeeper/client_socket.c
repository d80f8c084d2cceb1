#include "store/zookeeper/client_socket.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* zsock_t is public, and a pointer to it is the first member of the opaque handle in versions 3.8
 * and 3.9. The client's thread may close the descriptor at any time, and another may reuse it. */
static int get_descriptor(zhandle_t *handle) {
    const zsock_t *client_socket = *(zsock_t **)handle;
    return __atomic_load_n(&client_socket->sock, __ATOMIC_RELAXED);
}

/* False if `fd` is no socket to a server. Unlike getpeername(), SO_PEERNAME also works while the
 * socket connects, but it fails for a buffer that is larger than the address. */
static bool read_server_address(int fd, const struct settings *settings,
                                struct server_address *address) {
    int family;
    if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) != 0 ||
        (family != AF_INET && family != AF_INET6))
        return false;
    struct sockaddr_in peer; /* whose port is also that of a sockaddr_in6 */
    socklen_t size = family == AF_INET ? sizeof peer : sizeof address->bytes;
    *address = (struct server_address){};
    if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, address->bytes, &size) != 0)
        return false;
    memcpy(&peer, address->bytes, sizeof peer);
    for (size_t i = 0; i < settings->address_count; i++)
        if (ntohs(peer.sin_port) == settings->addresses[i].port)
            return true;
    return false;
}

void locked_zookeeper_set_close_on_exec(zhandle_t *handle, const struct settings *settings) {
    int fd = get_descriptor(handle);
    if (read_server_address(fd, settings, &(struct server_address){}))
        fcntl(fd, F_SETFD, FD_CLOEXEC);
}

bool locked_zookeeper_get_server_address(zhandle_t *handle, const struct settings *settings,
                                         struct server_address *address) {
    return read_server_address(get_descriptor(handle), settings, address);
}

void locked_zookeeper_shut_down_socket(zhandle_t *handle, const struct settings *settings) {
    /* A duplicate is still the socket that was checked when it is shut down. */
    int duplicate = fcntl(get_descriptor(handle), F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0)
        return;
    if (read_server_address(duplicate, settings, &(struct server_address){}))
        shutdown(duplicate, SHUT_RDWR);
    close(duplicate);
}
