/* Reads the URL, and passes it to the program that supports its store. */
#ifndef LOCKED_CTL_URL_SOURCE_H
#define LOCKED_CTL_URL_SOURCE_H

#include "core/error.h"

/* Returns the content of `url_file`, or of LOCKED_URL if that is nullptr, for the caller to free.
 * Returns nullptr on failure. Call it once: the file may be a pipe. */
char *read_url(const char *url_file, struct error *error);

/* Replaces this process with lockedctl-zookeeper, in which read_url() returns `url`. Returns an
 * exit code, after printing the error, only if that fails. */
int execute_zookeeper_program(const char *url, char **argv);

#endif
