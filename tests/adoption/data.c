/* Uses the part of liblocked-data that needs the most other libraries. */
#include <locked/data.h>

#include <stdlib.h>

int main() {
    struct locked_bloom filter;
    bool found = false;
    bool ok = locked_bloom_create(locked_named("seen"), 1000, 0.01, &filter) == LOCKED_OK &&
              locked_bloom_add(&filter, locked_text("ann"), nullptr) == LOCKED_OK &&
              locked_bloom_contains(&filter, locked_text("ann"), &found) == LOCKED_OK;
    return ok && found ? EXIT_SUCCESS : EXIT_FAILURE;
}
