/* What the conformance suite needs to know about one store. Each store defines both functions. */
#ifndef LOCKED_CONFORMANCE_STORE_FIXTURE_H
#define LOCKED_CONFORMANCE_STORE_FIXTURE_H

#include "store/store.h"

struct store_fixture {
    const char *url; /* stores opened with it share their state */

    unsigned unsupported_kinds; /* bit `1 << kind` */
    bool lacks_fencing;
    const char *refusal_text; /* names the store in the error for an unsupported feature */
    bool lacks_notifications; /* subscriptions never become active */
    bool lacks_tracking;

    /* Fault injection. A test that needs a NULL function is skipped. */
    void (*delete_silently)(const char *name); /* removes its state, notifying no waiter */
    void (*restart_empty)(void);
    void (*set_reachable)(bool is_reachable);
    /* The next request about `name` takes effect, and its connection closes before the reply. */
    void (*drop_next_reply)(const char *name);
};

/* `variant` is the program's first argument, or NULL. */
struct store_fixture start_store_fixture(const char *variant);
void stop_store_fixture(void);

#endif
