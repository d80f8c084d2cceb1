/* Starts the servers that a workload runs on, and provides their address to each contender. */
#ifndef BENCH_FIXTURE_H
#define BENCH_FIXTURE_H

#include "workloads.h"

struct server_usage {
    double cpu_ns;
    double commands; /* including commands called by scripts */
    double reads;    /* from client sockets; a round trip needs at least one */
};

/* Starts the servers, and sets LOCKED_URL and the CPU affinity, which later children inherit. */
struct fixture *open_fixture(enum setup setup);
void close_fixture(struct fixture *fixture);

enum setup get_fixture_setup(const struct fixture *fixture);
const char *get_server_address(const struct fixture *fixture, enum contender contender);
void flush_servers(struct fixture *fixture);

/* The cores that the benchmark may use, whatever the setup confines it to. */
int count_machine_cores(const struct fixture *fixture);

/* The server's name and version. Free the text. */
char *describe_server(struct fixture *fixture);

/* Returns the totals of all servers since they started. */
struct server_usage get_server_usage(struct fixture *fixture);

#endif
