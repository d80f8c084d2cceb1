#include "core/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stddef.h>

#define PINNED_CACHE_SIZE 61

/* Functions whose modules are pinned, by hash. dladdr1() searches a whole symbol table. */
static atomic_uintptr_t pinned_functions[PINNED_CACHE_SIZE];

void locked_pin_module(uintptr_t function) {
    atomic_uintptr_t *slot = &pinned_functions[function % PINNED_CACHE_SIZE];
    if (function == 0 || *slot == function)
        return;
    int saved_errno = errno;
    Dl_info info;
    struct link_map *module;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ISO C has no cast from a function to void *
    if (dladdr1((void *)function, &info, (void **)&module, RTLD_DL_LINKMAP) != 0 &&
        module->l_name[0] != '\0')
        dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    *slot = function;
    errno = saved_errno;
}

/* At load, because the first lock may be taken in a destructor, when it is too late. */
[[gnu::constructor(101)]] static void pin_runtime(void) {
    locked_pin_module((uintptr_t)pin_runtime);
}
