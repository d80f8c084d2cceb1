#include "simulation/client.h"

#include "config/settings.h"
#include "core/bytes.h"
#include "simulation/trace.h"

#include <inttypes.h>
#include <locked/client.h>

void open_client(struct client *client, int index, const struct settings *settings) {
    char url[96];
    snprintf(url, sizeof url, "memory://?watchdog=%" PRId64 "&timeout=%" PRId64,
             settings->watchdog_ms, settings->timeout_ms);
    client->is_killed = false;
    client->released_permit_count = 0;
    start_process(&client->process, index);
    if (locked_client_open(url, &client->handle) != LOCKED_OK)
        fail_simulation("locked_client_open(\"%s\"): %s", url, locked_last_error());
}

static void close_handle(void *argument) {
    struct client *client = argument;
    if (locked_client_close(client->handle, 0) != LOCKED_OK)
        fail_simulation("cleanup: client %d: %s", client->process.index, locked_last_error());
}

void close_client(struct client *client) {
    join_thread(start_thread(&client->process, close_handle, client));
    stop_process(&client->process);
}

struct client *get_current_client(void) {
    return CONTAINER_OF(get_current_process(), struct client, process);
}

struct locked_options get_default_options(void) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.client = get_current_client()->handle;
    return options;
}
