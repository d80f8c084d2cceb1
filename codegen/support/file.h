/* Whole files and their names. A function that fails leaves the cause in errno. */
#ifndef CODEGEN_SUPPORT_FILE_H
#define CODEGEN_SUPPORT_FILE_H

#include "support/arena.h"

/* The bytes up to the end of input, with a NUL after them, or nullptr. `size` may be nullptr. */
char *file_read(struct arena *arena, const char *path, size_t *size);
char *file_read_descriptor(struct arena *arena, int descriptor, size_t *size);

/* Writes all of `text` or leaves the file as it was. */
bool file_replace(struct arena *arena, const char *path, const char *text, size_t size);

bool file_is_regular(const char *path);
bool file_is_same(const char *a, const char *b);

const char *path_get_file_name(const char *path);
/* Up to and including the last slash: "" for a bare name. */
const char *path_get_directory(struct arena *arena, const char *path);
/* `path` as seen from `directory`, which may be nullptr or "" for the working directory. */
const char *path_join(struct arena *arena, const char *directory, const char *path);

#endif
