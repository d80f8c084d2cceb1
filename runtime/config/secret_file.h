/* Reads a password or URL from a file. */
#ifndef LOCKED_CONFIG_SECRET_FILE_H
#define LOCKED_CONFIG_SECRET_FILE_H

#include "core/error.h"

/* Returns the file's only line, without a byte order mark or line ending, for the caller to free.
 * Error messages show `name` instead of `path`, which may be a password given by mistake. */
char *locked_secret_file_read(const char *path, const char *name, struct error *error);

/* Sets `*absolute_path`, for the caller to free, if the file can be read again later: not a pipe or
 * an inherited descriptor. Symbolic links are not resolved, since a rotation may replace them. */
bool locked_secret_file_resolve(const char *path, char **absolute_path, struct error *error);

#endif
