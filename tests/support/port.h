/* Loopback ports that parallel suites cannot take from each other. */
#ifndef LOCKED_SUPPORT_PORT_H
#define LOCKED_SUPPORT_PORT_H

#include <stdbool.h>

/* A socket that is bound but does not listen. The kernel gives its port to nobody else, yet a
 * server that sets SO_REUSEADDR can listen there. While none does, connections are refused. */
struct reserved_port {
    int number;
    int socket;
};

struct reserved_port port_reserve(void);
bool port_reserve_number(int number, struct reserved_port *port);
void port_release(struct reserved_port port);

/* Blocking sockets on 127.0.0.1, closed on exec. port_connect() returns -1 if it is refused. */
int port_listen(struct reserved_port port);
int port_connect(int number);

#endif
