/* Programs and files that do not outlive the test, even if it crashes. Thread-safe. */
#ifndef LOCKED_SUPPORT_PROCESS_H
#define LOCKED_SUPPORT_PROCESS_H

#include <stdio.h>
#include <sys/types.h>

/* A new private directory. Free the path. */
char *create_temporary_directory(void);

void file_write(const char *path, const char *text);
/* Free the text. A missing file reads as empty. */
char *file_read(const char *path);
/* The same for a stream, which may be nullptr. */
char *read_and_close(FILE *file);

/* Starts `argv`, found through PATH. Its output is appended to `log_path`, or with NULL is ours. */
pid_t process_start(const char *const argv[], const char *log_path);

/* Returns the exit status, or 128 plus the signal. Kills the process on timeout. */
int process_wait(pid_t pid);

void process_kill(pid_t pid);  /* SIGKILL, and reaps the process */
void process_pause(pid_t pid); /* SIGSTOP, and waits until it has stopped */
void process_resume(pid_t pid);

/* fork(), with a child that ends with the test. */
pid_t process_fork(void);

/* The counts of this process. */
int count_threads(void);
int count_descriptors(void);

#endif
