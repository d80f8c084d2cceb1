#ifndef LOCKED_FUZZ_H
#define LOCKED_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libFuzzer saves the input that aborts. */
#define FUZZ_ASSERT(condition)                                                                \
    ((condition)                                                                              \
         ? (void)0                                                                            \
         : (fprintf(stderr, "%s:%d: assertion failed: %s\n", __FILE__, __LINE__, #condition), \
            abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
