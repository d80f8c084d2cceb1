/* fenced_write DOCUMENT
 *
 * Locks a file, reads its new text from standard input, and saves it. A process that stalls for
 * longer than its lease may resume without having detected the lock loss. So each write carries the
 * holder's token, and the store rejects a token lower than the last one stored. In SQL:
 *
 *     UPDATE documents SET text = :text, token = :token WHERE name = :name AND token <= :token
 */
#include <locked/locked.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum save_result {
    SAVE_DONE,
    SAVE_STALE,
    SAVE_FAILED,
    SAVE_REFUSED
};

/* The store: the token's line, then the text. flock() makes the comparison and the write atomic,
 * as a database would. */
static enum save_result save_document(const char *document, uint64_t token, const char *text) {
    int fd = open(document, O_RDWR | O_CREAT, 0666);
    if (fd < 0)
        return SAVE_FAILED;
    enum save_result result = SAVE_FAILED;
    char last_token[24] = "";
    if (flock(fd, LOCK_EX) == 0 && pread(fd, last_token, sizeof last_token - 1, 0) >= 0) {
        if (token < strtoull(last_token, nullptr, 10))
            result = SAVE_STALE;
        else if (ftruncate(fd, 0) == 0 && dprintf(fd, "%" PRIu64 "\n%s", token, text) > 0)
            result = SAVE_DONE;
    }
    close(fd);
    return result;
}

LOCKED(keys = "document:%s", fenced = true, lease = 1000, wait = 10000, fail = SAVE_REFUSED)
static enum save_result edit_document(const char *document) {
    uint64_t token = locked_token();
    printf("editing with token %" PRIu64 "\n", token);
    fflush(stdout);
    char text[1024];
    return fgets(text, sizeof text, stdin) ? save_document(document, token, text) : SAVE_FAILED;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: fenced_write DOCUMENT\n", stderr);
        return 2;
    }
    switch (edit_document(argv[1])) {
    case SAVE_DONE:
        puts("saved");
        return EXIT_SUCCESS;
    case SAVE_STALE:
        puts("not saved: a newer holder has written");
        break;
    case SAVE_FAILED:
        puts("not saved: no text, or the file cannot be written");
        break;
    case SAVE_REFUSED:
        printf("not saved: %s\n", locked_last_error());
        break;
    }
    return EXIT_FAILURE;
}
