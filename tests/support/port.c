#include "support/port.h"

#include "support/require.h"

#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

static struct sockaddr_in make_loopback_address(int number) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)number),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int new_socket(void) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(fd >= 0);
    return fd;
}

static void allow_reuse(int fd) {
    REQUIRE(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
}

bool port_reserve_number(int number, struct reserved_port *port) {
    int fd = new_socket();
    struct sockaddr_in address = make_loopback_address(number);
    socklen_t size = sizeof address;
    if (number > UINT16_MAX || bind(fd, (struct sockaddr *)&address, size) != 0) {
        close(fd);
        return false;
    }
    /* Only after binding, so that the bind fails on a port that another suite has reserved. */
    allow_reuse(fd);
    REQUIRE(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    *port = (struct reserved_port){ntohs(address.sin_port), fd};
    return true;
}

struct reserved_port port_reserve(void) {
    struct reserved_port port;
    REQUIRE(port_reserve_number(0, &port));
    return port;
}

void port_release(struct reserved_port port) {
    if (port.number)
        close(port.socket);
}

int port_listen(struct reserved_port port) {
    int fd = new_socket();
    struct sockaddr_in address = make_loopback_address(port.number);
    allow_reuse(fd);
    REQUIRE(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen(fd, SOMAXCONN) == 0);
    return fd;
}

int port_connect(int number) {
    int fd = new_socket();
    struct sockaddr_in address = make_loopback_address(number);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}
