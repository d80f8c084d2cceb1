/* The benchmark driver for Locked. argv[1] is the contender, and LOCKED_URL the server. */
#include <string.h>

#include "operations.h"

static const struct operation unlocked_operations[] = {{"lock", .call = driver_body}, {}};

int main(int argc, char **argv) {
    const char *contender = argc == 2 ? argv[1] : "";
    if (strcmp(contender, "annotation") == 0)
        return driver_serve(
            (const struct operation *const[]){annotated_operations, cached_operations, nullptr});
    if (strcmp(contender, "api") == 0)
        return driver_serve(
            (const struct operation *const[]){api_operations, data_operations, nullptr});
    if (strcmp(contender, "nolock") == 0)
        return driver_serve((const struct operation *const[]){unlocked_operations, nullptr});
    driver_fail(contender, "unknown contender");
}
