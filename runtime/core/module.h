/* Keeps dlclose() from unmapping code that the runtime's threads and thread-exit handlers run. The
 * module that contains the runtime pins itself when it is loaded. */
#ifndef LOCKED_CORE_MODULE_H
#define LOCKED_CORE_MODULE_H

#include <stdint.h>

#include "core/export.h"

/* Keeps the shared object that contains `function` loaded for the life of the process. Ignores 0.
 * Takes the dynamic linker's lock, so call it with no mutex held. Keeps errno. */
LOCKED_FOR_DATA void locked_pin_module(uintptr_t function);

#endif
