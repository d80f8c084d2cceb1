/* The store inside the process. It has no server or connection that can fail. */
#include "conformance/store_fixture.h"

struct store_fixture start_store_fixture(const char *) {
    return (struct store_fixture){.url = "memory://", .lacks_tracking = true};
}

void stop_store_fixture(void) {
}
