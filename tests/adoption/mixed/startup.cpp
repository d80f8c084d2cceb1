// Before main(), calls an annotated C function and the C API from C++.
#include <locked/locked.h>

#include <cstdlib>

extern "C" bool is_startup_lock_held(void);

static const struct Startup {
    Startup() {
        if (std::getenv("LOCKED_URL") && (!is_startup_lock_held() || locked_still_held()))
            std::abort();
    }
} startup;
