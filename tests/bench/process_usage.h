/* Resource usage and CPU affinity of another process. */
#ifndef BENCH_PROCESS_USAGE_H
#define BENCH_PROCESS_USAGE_H

#include <sys/types.h>

double get_process_cpu_ns(pid_t pid);
double get_process_resident_bytes(pid_t pid);

/* Gives every thread of `pid` the CPU affinity of the calling thread. */
void copy_cpu_affinity(pid_t pid);

#endif
