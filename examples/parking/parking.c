/* parking LOT
 *
 * Parks one car until Enter is pressed. A lot has three spaces, shared by every process, and the
 * permit of a killed process expires with its lease. */
#include <locked/locked.h>

#include <stdio.h>
#include <stdlib.h>

LIMITED(keys = "lot:%s", permits = 3, wait = 0)
static void park_car(const char *lot) {
    printf("parked in %s\n", lot);
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: parking LOT\n", stderr);
        return 2;
    }
    park_car(argv[1]);
    switch (locked_last_status()) {
    case LOCKED_OK:
        puts("left");
        return EXIT_SUCCESS;
    case LOCKED_BUSY:
        puts("full");
        return EXIT_FAILURE;
    default:
        fprintf(stderr, "%s\n", locked_last_error());
        return EXIT_FAILURE;
    }
}
