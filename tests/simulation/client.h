/* A simulated process with one client of the library. */
#ifndef LOCKED_SIMULATION_CLIENT_H
#define LOCKED_SIMULATION_CLIENT_H

#include "simulation/scheduler.h"

#include <locked/options.h>

struct client {
    struct process process;
    struct locked_client *handle;
    int released_permit_count; /* an unanswered release is LOCKED_OK too, and a kill ends its
                                  retries */
    bool is_killed; /* its threads run to their end, without a store and without being recorded */
};

struct settings;

/* Of `settings` it uses watchdog_ms and timeout_ms. */
void open_client(struct client *client, int index, const struct settings *settings);

/* Fails the simulation if the engine has a call, grant, subscription or timer left. */
void close_client(struct client *client);

/* Only on a thread of a client. */
struct client *get_current_client(void);

/* LOCKED_DEFAULTS for the current client. */
struct locked_options get_default_options(void);

#endif
