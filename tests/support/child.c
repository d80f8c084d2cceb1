#include "support/child.h"

#include "support/process.h"
#include "support/require.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char child_flag[] = "--child";
static bool dispatched;

struct shared_file {
    char path[64];
    size_t size;
    alignas(64) char memory[];
};

static struct shared_file *get_shared_file(void *shared) {
    return (struct shared_file *)((char *)shared - offsetof(struct shared_file, memory));
}

static struct shared_file *map_file(const char *path) {
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(fd >= 0 && fstat(fd, &status) == 0);
    void *file = mmap(nullptr, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(file != MAP_FAILED);
    close(fd);
    return file;
}

void *shared_allocate(size_t size) {
    char *directory = create_temporary_directory();
    char *path = format_string("%s/shared", directory);
    size += sizeof(struct shared_file);
    file_write(path, "");
    REQUIRE(truncate(path, (off_t)size) == 0);
    struct shared_file *file = map_file(path);
    snprintf(file->path, sizeof file->path, "%s", path);
    file->size = size;
    free(path);
    free(directory);
    return file->memory;
}

void shared_free(void *shared) {
    struct shared_file *file = get_shared_file(shared);
    unlink(file->path);
    munmap(file, file->size);
}

/* A function is passed as its offset from child_dispatch(), which address randomization preserves.
 */
pid_t child_start(child_function *function, void *shared, int index) {
    if (!dispatched)
        exit_with_error("main() must call child_dispatch() before child_start() can work");
    char *offset = format_string("%" PRIdPTR, (intptr_t)function - (intptr_t)child_dispatch);
    char *number = format_string("%d", index);
    const char *path = shared ? get_shared_file(shared)->path : "";
    const char *argv[] = {"/proc/self/exe", child_flag, offset, path, number, nullptr};
    pid_t pid = process_start(argv, nullptr);
    free(number);
    free(offset);
    return pid;
}

void child_dispatch(int argc, char **argv) {
    dispatched = true;
    if (argc != 5 || strcmp(argv[1], child_flag) != 0)
        return;
    intptr_t address = (intptr_t)child_dispatch + strtoimax(argv[2], nullptr, 10);
    child_function *function = (child_function *)address; /* NOLINT(performance-no-int-to-ptr) */
    void *shared = argv[3][0] ? map_file(argv[3])->memory : nullptr;
    exit(function(shared, (int)strtol(argv[4], nullptr, 10)));
}
