#include "ctl/url_source.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/secret_file.h"
#include "config/url.h"
#include "core/bytes.h"
#include "ctl/output.h"

#define ZOOKEEPER_PROGRAM "lockedctl-zookeeper"
/* Names a descriptor rather than holding the URL, since /proc shows a process's first environment.
 */
#define URL_FD_VARIABLE "LOCKEDCTL_URL_FD"

static char *read_inherited_url(int fd, struct error *error) {
    char *url = check_allocation(calloc(1, URL_MAX_SIZE + 2));
    if (pread(fd, url, URL_MAX_SIZE + 1, 0) < 0) {
        locked_fail(error, LOCKED_INVALID, "cannot read " URL_FD_VARIABLE ": %s", strerror(errno));
        free(url);
        return nullptr;
    }
    close(fd);
    unsetenv(URL_FD_VARIABLE);
    return url;
}

/* No option takes the URL itself, because a process listing would show its password. */
char *read_url(const char *url_file, struct error *error) {
    const char *fd_text = getenv(URL_FD_VARIABLE);
    int64_t fd;
    if (fd_text != nullptr && locked_parse_number(to_bytes(fd_text), 0, INT_MAX, &fd))
        return read_inherited_url((int)fd, error);
    if (url_file != nullptr)
        return locked_secret_file_read(url_file, "--url-file", error);
    const char *url = getenv("LOCKED_URL");
    if (url != nullptr && url[0] != '\0')
        return check_allocation(strdup(url));
    locked_fail(error, LOCKED_INVALID,
                "set LOCKED_URL, as in redis://host:6379, or name a file with --url-file");
    return nullptr;
}

static bool export_url(const char *url) {
    int fd = memfd_create("url", 0);
    char fd_text[DECIMAL_SIZE + 1];
    snprintf(fd_text, sizeof fd_text, "%d", fd);
    return fd >= 0 && dprintf(fd, "%s", url) >= 0 && setenv(URL_FD_VARIABLE, fd_text, 1) == 0;
}

int execute_zookeeper_program(const char *url, char **argv) {
    char own_path[PATH_MAX];
    if (realpath("/proc/self/exe", own_path) == nullptr || !export_url(url))
        return print_error(EXIT_CANNOT_RUN, "cannot start " ZOOKEEPER_PROGRAM ": %s",
                           strerror(errno));
    char *path = format_string("%.*s/" ZOOKEEPER_PROGRAM, (int)(strrchr(own_path, '/') - own_path),
                               own_path);
    execv(path, argv);
    int exit_code = print_error(EXIT_USAGE,
                                "zookeeper:// needs %s: %s; install the package locked-zookeeper, "
                                "or build with -DLOCKED_BUILD_ZOOKEEPER=ON",
                                path, strerror(errno));
    free(path);
    return exit_code;
}
