#include "sync/api/client_resources.h"

#include <stdlib.h>

#include "config/settings.h"
#include "core/thread_pool.h"
#include "sync/engine/session_lifecycle.h"

void locked_free_settings(struct settings *settings) {
    if (settings != nullptr)
        locked_settings_free(settings);
    free(settings);
}

bool locked_retain_background_threads(struct error *error) {
    if (!locked_thread_pool_reserve_worker(error))
        return false;
    if (locked_loop_retain(error))
        return true;
    locked_thread_pool_release_worker();
    return false;
}

void locked_release_background_threads(void) {
    locked_loop_release();
    locked_thread_pool_release_worker();
}

void locked_free_client_resources(struct locked_client *client, nanos deadline) {
    struct session *session = client->session;
    struct settings *settings = client->settings;
    client->session = nullptr;
    client->settings = nullptr;
    locked_unlock_lifecycle();
    if (session != nullptr) {
        locked_session_destroy(session, deadline);
        locked_release_background_threads();
    }
    locked_free_settings(settings);
    locked_thread_pool_join_idle_workers();
    locked_lock_lifecycle();
}
