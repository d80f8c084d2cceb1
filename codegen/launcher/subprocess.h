/* Runs the generator and the compiler, one at a time. */
#ifndef CODEGEN_LAUNCHER_SUBPROCESS_H
#define CODEGEN_LAUNCHER_SUBPROCESS_H

#include "support/arena.h"

constexpr int EXIT_CANNOT_RUN = 127;

/* A descriptor of 0 leaves the launcher's own stream in place. */
struct subprocess {
    string_list command;
    char **environment; /* nullptr for the launcher's own */
    int input, output, error_output;
    bool is_silent; /* discards its output and any failure to start it */
};

/* Prints "cannot ACTION SUBJECT" with errno, and returns `status`. */
int report_failure(int status, const char *action, const char *subject);

/* Forwards termination signals to the running child, so that the launcher can clean up after it. */
void subprocess_forward_signals();

/* Returns the exit status. Starts nothing once a signal has ended the launcher's work. */
int subprocess_run(struct arena *arena, struct subprocess subprocess);

/* Raises the signal that the launcher received or that killed a child, if there was one. */
void subprocess_raise_signal();

/* A file in memory that holds `size` bytes, closed on exec. Ends the program on failure. */
int create_memory_file(const void *bytes, size_t size);

/* The whole content of such a file, or nullptr with errno set. */
const char *read_and_close_memory_file(struct arena *arena, int descriptor, size_t *size);

/* The path by which child processes open the launcher's `descriptor`. */
const char *get_descriptor_path(struct arena *arena, int descriptor);

#endif
