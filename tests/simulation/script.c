#include "simulation/script.h"

#include "simulation/client.h"
#include "simulation/server.h"
#include "simulation/trace.h"
#include "support/require.h"

#include <locked/lock.h>
#include <locked/semaphore.h>

enum {
    CLIENT_COUNT = 2
};

static struct script current_script;

static void run_call(void *argument) {
    const struct scripted_call *call = argument;
    ptrdiff_t index = call - current_script.calls;
    struct locked_options options = get_default_options();
    options.mode = call->mode;
    options.wait = call->wait_ms;
    if (call->uses_semaphore && index == 0)
        REQUIRE(locked_semaphore_init("s", current_script.permit_count, &options, nullptr) ==
                LOCKED_OK);
    sleep_for(START_TIME + call->start - get_virtual_time());
    enum locked_status status = call->uses_semaphore ? locked_semaphore_acquire("s", 1, &options)
                                                     : locked_lock("a", &options);
    if (status == LOCKED_OK) {
        TRACE("call %td enters", index);
        sleep_for(call->body_duration);
        status = call->uses_semaphore ? locked_semaphore_release("s", 1, &options)
                                      : locked_unlock("a", &options);
    }
    TRACE("call %td is %s", index, locked_status_name(status));
}

static void run_calls(void *) {
    struct script *script = &current_script;
    struct settings settings = {.watchdog_ms = script->watchdog_ms, .timeout_ms = 3000};
    start_network((struct network_config){.min_latency = script->latency,
                                          .max_latency = script->latency,
                                          .has_tracking = true,
                                          .has_notifications = !script->lacks_notifications});
    start_server(&settings, 0);
    struct client clients[CLIENT_COUNT];
    for (int i = 0; i < CLIENT_COUNT; i++)
        open_client(&clients[i], i, &settings);
    struct simulated_thread *threads[MAX_SCRIPTED_CALLS];
    int count = 0;
    for (; count < MAX_SCRIPTED_CALLS && script->calls[count].body_duration != 0; count++)
        threads[count] = start_thread(&clients[script->calls[count].client].process, run_call,
                                      &script->calls[count]);
    if (script->inject_faults != nullptr)
        script->inject_faults();
    for (int i = 0; i < count; i++)
        join_thread(threads[i]);
    trace_output = nullptr;
    for (int i = 0; i < CLIENT_COUNT; i++)
        close_client(&clients[i]);
    stop_server();
}

char *run_script(const struct script *script) {
    char *text = nullptr;
    size_t size = 0;
    FILE *output = open_memstream(&text, &size);
    REQUIRE(output != nullptr);
    trace_output = output;
    current_script = *script;
    run_simulation(1, run_calls, nullptr);
    REQUIRE(fclose(output) == 0);
    return text;
}
