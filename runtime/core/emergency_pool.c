#include "core/emergency_pool.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#define POOL_SIZE (UINT32_C(1) << 20)
#define ONE_ALLOCATION (UINT64_C(1) << 32)

static alignas(max_align_t) char pool[POOL_SIZE];

/* The count of live allocations in the high half, and the offset of the next in the low half. The
 * offset returns to 0 with the count. */
static atomic_uint_least64_t state;

void *locked_emergency_allocate(size_t size) {
    void *memory = malloc(size);
    if (memory != nullptr || size > POOL_SIZE)
        return memory;
    size += -size % alignof(max_align_t);
    uint_least64_t old_state = state;
    do {
        if ((uint32_t)old_state + size > POOL_SIZE)
            return nullptr;
    } while (!atomic_compare_exchange_weak(&state, &old_state, old_state + ONE_ALLOCATION + size));
    return pool + (uint32_t)old_state;
}

void locked_emergency_free(void *memory) {
    if ((uintptr_t)memory - (uintptr_t)pool >= POOL_SIZE) {
        free(memory);
        return;
    }
    uint_least64_t old_state = state;
    while (!atomic_compare_exchange_weak(
        &state, &old_state, old_state < 2 * ONE_ALLOCATION ? 0 : old_state - ONE_ALLOCATION))
        continue;
}
