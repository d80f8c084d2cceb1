#include "config/secret_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/url.h"
#include "core/bytes.h"
#include "core/thread.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns 0 or an errno value. */
static int read_file(const char *path, char *text, size_t *size) {
    FILE *file = fopen(path, "re");
    if (file == nullptr)
        return errno;
    *size = fread(text, 1, URL_MAX_SIZE + 1, file);
    int error_number = ferror(file) ? errno : 0;
    fclose(file);
    return error_number;
}

/* Strips the byte order mark and trailing line endings from `text`. Returns NULL if exactly one
 * line remains, and otherwise the reason for an error message. */
static const char *extract_line(char *text, size_t size) {
    if (size > URL_MAX_SIZE)
        return "it is too long";
    if (strlen(text) != size)
        return "it has a NUL byte; save it as UTF-8";
    while (size > 0 && strchr("\r\n", text[size - 1]) != nullptr)
        text[--size] = '\0';
    size_t bom_size = strlen(BYTE_ORDER_MARK);
    if (strncmp(text, BYTE_ORDER_MARK, bom_size) == 0)
        memmove(text, text + bom_size, size - bom_size + 1);
    if (text[0] == '\0')
        return "it is empty";
    return strpbrk(text, "\r\n") != nullptr ? "it has more than one line" : nullptr;
}

char *locked_secret_file_read(const char *path, const char *name, struct error *error) {
    char *text = calloc(1, URL_MAX_SIZE + 2);
    if (text == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    size_t size = 0;
    int cancellation = disable_cancellation();
    int error_number = read_file(path, text, &size);
    restore_cancellation(cancellation);
    const char *problem = error_number != 0 ? strerror(error_number) : extract_line(text, size);
    if (problem == nullptr)
        return text;
    free(text);
    locked_fail(error, error_number == ENOMEM ? LOCKED_NO_MEMORY : LOCKED_INVALID,
                "cannot use the file named by %s: %s", name, problem);
    return nullptr;
}

/* Whether `path` refers to a file descriptor, which may later be closed and reused. */
static bool is_descriptor_path(const char *path) {
    static const char *const prefixes[] = {"/dev/fd/", "/dev/stdin", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

bool locked_secret_file_resolve(const char *path, char **absolute_path, struct error *error) {
    struct stat status;
    if (is_descriptor_path(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    char *directory = path[0] == '/' ? strdup("") : getcwd(nullptr, 0);
    if (directory == nullptr || asprintf(absolute_path, "%s/%s", directory, path) < 0)
        *absolute_path = nullptr;
    free(directory);
    return *absolute_path != nullptr || locked_fail_no_memory(error);
}
