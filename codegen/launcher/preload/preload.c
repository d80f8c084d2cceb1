/* Loaded into the compiler through LD_PRELOAD. Redirects open() and stat() of an annotated source
 * to its woven text. fopen() is left alone, so gcc's diagnostics and .incbin quote the original. */

/* With these, the C library would rename or define the functions below. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "table.h"

/* The definition of `function` that this library hides. */
#define NEXT(function) (__extension__(typeof(function) *) dlsym(RTLD_NEXT, #function))

static const struct overlay_entry *entries;
static size_t entry_count;

/* Two sources of one command may include a file under different macros. Each is compiled by its own
 * process, which opens the main file first. */
static const struct overlay_entry *_Atomic main_file;

[[gnu::constructor]] static void map_table() {
    const char *path = getenv(OVERLAY_TABLE_VARIABLE);
    int descriptor = path ? NEXT(open)(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    void *table = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (table != MAP_FAILED) {
        entries = table;
        entry_count = size / sizeof *entries;
    }
}

static const struct overlay_entry *find_entry(uint64_t device, uint64_t inode) {
    const struct overlay_entry *selected = main_file, *found = nullptr;
    for (size_t i = 0; i < entry_count; i++) {
        const struct overlay_entry *entry = &entries[i];
        if (entry->device != device || entry->inode != inode)
            continue;
        if (selected ? entry->source_index == selected->source_index
                     : !found || entry->is_main_file)
            found = entry;
    }
    return found;
}

/* The entry whose woven text is open as `path`, a link in /proc/self/fd. */
static const struct overlay_entry *find_woven_entry(const char *path) {
    static const char prefix[] = "/proc/self/fd/";
    struct stat64 opened, woven;
    if (strncmp(path, prefix, strlen(prefix)) != 0 || NEXT(stat64)(path, &opened) != 0 ||
        opened.st_nlink > 0)
        return nullptr;
    for (size_t i = 0; i < entry_count; i++)
        if (NEXT(stat64)(entries[i].woven_path, &woven) == 0 && woven.st_dev == opened.st_dev &&
            woven.st_ino == opened.st_ino)
            return &entries[i];
    return nullptr;
}

/* Returns `descriptor`, or closes it and returns one for the woven text. */
static int redirect_descriptor(int descriptor, int flags) {
    struct stat64 status;
    if (descriptor < 0 || (flags & O_ACCMODE) != O_RDONLY || fstat64(descriptor, &status) != 0)
        return descriptor;
    const struct overlay_entry *entry = find_entry(status.st_dev, status.st_ino);
    if (entry && entry->is_main_file && !main_file)
        main_file = entry;
    if (!entry || !*entry->woven_path)
        return descriptor;
    close(descriptor);
    return NEXT(open)(entry->woven_path, flags & ~O_NOFOLLOW);
}

#define DEFINE_OPEN(function)                                                  \
    int function(const char *path, int flags, ...) {                           \
        va_list arguments;                                                     \
        va_start(arguments, flags);                                            \
        bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE; \
        mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;                \
        va_end(arguments);                                                     \
        return redirect_descriptor(NEXT(function)(path, flags, mode), flags);  \
    }                                                                          \
    /* What a program built with _FORTIFY_SOURCE calls. */                     \
    int __##function##_2(const char *path, int flags);                         \
    int __##function##_2(const char *path, int flags) {                        \
        return function(path, flags);                                          \
    }

/* clang and ccache take the size and identity of a file from stat(). */
#define DEFINE_STAT(function, legacy_function, type)                                    \
    int function(const char *restrict path, struct type *restrict status) {             \
        if (NEXT(function)(path, status) != 0)                                          \
            return -1;                                                                  \
        const struct overlay_entry *entry = find_entry(status->st_dev, status->st_ino); \
        return entry && *entry->woven_path ? NEXT(type)(entry->woven_path, status) : 0; \
    }                                                                                   \
    /* What a program built against a glibc before 2.33 calls. */                       \
    int legacy_function(int, const char *path, struct type *status);                    \
    int legacy_function(int, const char *path, struct type *status) {                   \
        return function(path, status);                                                  \
    }

/* NOLINTBEGIN: the C library dictates these names and signatures. */
DEFINE_OPEN(open)
DEFINE_OPEN(open64)
DEFINE_STAT(stat, __xstat, stat)
DEFINE_STAT(lstat, __lxstat, stat)
DEFINE_STAT(stat64, __xstat64, stat64)
DEFINE_STAT(lstat64, __lxstat64, stat64)

/* clang takes the real path of an open file from /proc/self/fd, and resolves #embed against it. */
ssize_t readlink(const char *restrict path, char *restrict buffer, size_t size) {
    const struct overlay_entry *entry = find_woven_entry(path);
    if (!entry)
        return NEXT(readlink)(path, buffer, size);
    size_t length = strnlen(entry->original_path, size);
    memcpy(buffer, entry->original_path, length);
    return (ssize_t)length;
}
/* NOLINTEND */
