/* The simulated server: the state machine of the memory store, with restarts, restart_grace and a
 * clock that may run fast. The rules also query it for what it really holds. */
#ifndef LOCKED_SIMULATION_SERVER_H
#define LOCKED_SIMULATION_SERVER_H

#include "store/store.h"

enum {
    MAX_NAMES = 8
};

/* The server's clock gains `drift_per_mille`. */
void start_server(const struct settings *settings, int drift_per_mille);
void stop_server(void);

/* Sets `request->result`. Its name must come from intern_name(). */
void execute_request(int client, struct store_request *request);

bool is_server_running(void);
uint64_t get_server_run_id(void);

/* From this call on, releases reach the server's replica only with its next acknowledged write. The
 * next crash promotes the replica. */
void delay_replication(void);

/* A copy of the data. load_snapshot() takes it, for a server that has crashed. */
struct memory_state *take_snapshot(void);
void load_snapshot(struct memory_state *snapshot);

void crash_server(void);

/* Starts a new run of the server, which grants nothing new for `grace_period`. */
void restart_server(nanos grace_period);
void erase_server_data(void);

/* When erase_server_data() last ran, or 0. */
nanos get_erasure_time(void);

/* The same for that or load_snapshot(). */
nanos get_data_loss_time(void);

/* Whether `client` has a grant of `name`; with `is_exclusive`, one that is no read grant. */
bool has_grant(int client, struct locked_bytes name, bool is_exclusive);
bool is_lock_free(struct locked_bytes name);

/* Whether `name` is free because of a request, and not because a lease expired. */
bool is_lock_released(struct locked_bytes name);

/* Rises with each grant of `name`. */
uint64_t get_grant_count(struct locked_bytes name);

/* How many unexpired grants and queue entries of locks and concurrency limits `client` has,
 * except in names whose expiry a rejected restoration has set. */
int count_client_records(int client);

/* Returns a copy of `name` that is valid until stop_server(). */
struct locked_bytes intern_name(struct locked_bytes name, enum store_kind kind);
int get_name_index(struct locked_bytes name);
struct locked_bytes get_name(int name_index);
enum store_kind get_name_kind(int name_index);

/* Valid until the next call. */
const char *describe_request(const struct store_request *request);

#endif
