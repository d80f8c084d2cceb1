/* The socket of a handle, for what Apache's client has no function. The functions are thread-safe,
 * do not block, and do nothing if the handle has no socket. */
#ifndef LOCKED_STORE_ZOOKEEPER_CLIENT_SOCKET_H
#define LOCKED_STORE_ZOOKEEPER_CLIENT_SOCKET_H

#include "store/zookeeper/handle.h"

void locked_zookeeper_set_close_on_exec(zhandle_t *handle, const struct settings *settings);

/* Of the server that the client is connected or connecting to. False if there is none. */
bool locked_zookeeper_get_server_address(zhandle_t *handle, const struct settings *settings,
                                         struct server_address *address);

/* Makes the client fail its requests with ZCONNECTIONLOSS, and connect to the next server. */
void locked_zookeeper_shut_down_socket(zhandle_t *handle, const struct settings *settings);

#endif
