/* The timeline of a simulation, as text and as a hash, and its failure. */
#ifndef LOCKED_SIMULATION_TRACE_H
#define LOCKED_SIMULATION_TRACE_H

#include <stdint.h>
#include <stdio.h>

/* Where TRACE() writes; nullptr disables it. */
extern FILE *trace_output;

/* Writes a line that begins with the virtual time. The arguments must have no side effects. */
#define TRACE(...) (trace_output != nullptr ? write_trace_line(__VA_ARGS__) : (void)0)

[[gnu::format(printf, 1, 2)]] void write_trace_line(const char *format, ...);

void begin_trace(uint32_t seed);

/* The hash covers the current seed. */
void add_to_trace_hash(uint64_t value);
uint64_t get_trace_hash(void);

/* Prints the seed and the message, and exits with status 1. */
[[noreturn, gnu::format(printf, 1, 2)]] void fail_simulation(const char *format, ...);

/* Makes a failed assertion or a crash print the seed too. */
void install_crash_handler(void);

#endif
