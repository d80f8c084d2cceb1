#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *file_read_descriptor(struct arena *arena, int descriptor, size_t *size) {
    struct string_builder builder;
    FILE *stream = string_builder_open(&builder);
    char chunk[65536];
    ssize_t count;
    while ((count = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk))) > 0)
        fwrite(chunk, 1, (size_t)count, stream);
    int saved_errno = errno;
    char *text = string_builder_close(&builder, arena);
    if (size)
        *size = builder.size;
    errno = saved_errno;
    return count == 0 ? text : nullptr;
}

char *file_read(struct arena *arena, const char *path, size_t *size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return nullptr;
    char *text = file_read_descriptor(arena, descriptor, size);
    close(descriptor);
    return text;
}

static bool write_file(const char *path, const char *text, size_t size) {
    FILE *stream = fopen(path, "we");
    if (!stream)
        return false;
    bool written = fwrite(text, 1, size, stream) == size;
    return fclose(stream) == 0 && written;
}

bool file_replace(struct arena *arena, const char *path, const char *text, size_t size) {
    /* Renaming would replace a device or a link such as /dev/stdout instead of writing to it. */
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_file(path, text, size);

    const char *partial = arena_printf(arena, "%s.%ld.partial", path, (long)getpid());
    if (write_file(partial, text, size) && rename(partial, path) == 0)
        return true;
    int saved_errno = errno;
    unlink(partial);
    errno = saved_errno;
    return false;
}

bool file_is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_is_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *path_get_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_get_directory(struct arena *arena, const char *path) {
    return arena_copy(arena, path, (size_t)(path_get_file_name(path) - path));
}

const char *path_join(struct arena *arena, const char *directory, const char *path) {
    if (!directory || !*directory || *path == '/')
        return path;
    return arena_printf(arena, "%s%s%s", directory, *path_get_file_name(directory) ? "/" : "",
                        path);
}
