/* config_cache show | config_cache replace < NEW
 *
 * A cached configuration file that is rewritten in place. Any number of processes read it at once;
 * a writer has exclusive access, so no reader sees a partial update. */
#include <locked/locked.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr char config_path[] = "config.cache";

static bool copy_stream(FILE *input, FILE *output) {
    for (int byte; (byte = getc(input)) != EOF;)
        putc(byte, output);
    return !ferror(input) && fflush(output) == 0;
}

LOCKED(keys = "config", mode = read, wait = 10000)
static bool show_config(FILE *output) {
    FILE *file = fopen(config_path, "r");
    if (!file)
        return false;
    bool ok = copy_stream(file, output);
    fclose(file);
    return ok;
}

LOCKED(keys = "config", mode = write, wait = 10000)
static bool replace_config(FILE *input) {
    FILE *file = fopen(config_path, "w");
    if (!file)
        return false;
    bool ok = copy_stream(input, file);
    return fclose(file) == 0 && ok;
}

int main(int argc, char **argv) {
    bool ok;
    if (argc == 2 && strcmp(argv[1], "show") == 0) {
        ok = show_config(stdout);
    } else if (argc == 2 && strcmp(argv[1], "replace") == 0) {
        ok = replace_config(stdin);
    } else {
        fputs("usage: config_cache show | config_cache replace < NEW\n", stderr);
        return 2;
    }
    if (locked_last_status() != LOCKED_OK) {
        fprintf(stderr, "%s\n", locked_last_error());
        return EXIT_FAILURE;
    }
    if (!ok)
        perror(config_path);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
