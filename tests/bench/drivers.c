#include "drivers.h"

#include <string.h>
#include <unistd.h>

#include "peers/curator.h"
#include "peers/redisson.h"
#include "process_usage.h"
#include "support/require.h"

static const char *programs[CONTENDER_COUNT] = {
    [ANNOTATION] = BENCH_LOCKED,
    [API] = BENCH_LOCKED,
    [REDISSON] = PEERS_BUILD_DIR "/classes/RedissonBench.class",
    [REDISSON_FAIR] = PEERS_BUILD_DIR "/classes/RedissonBench.class",
    [CURATOR] = PEERS_BUILD_DIR "/classes/CuratorBench.class",
    [RUEIDISASIDE] = PEERS_BUILD_DIR "/bench_go",
    [REDSYNC] = PEERS_BUILD_DIR "/bench_go",
    [RUEIDISLOCK] = PEERS_BUILD_DIR "/bench_go",
    [SET_NX] = BENCH_SET_NX,
    [NO_LOCK] = BENCH_LOCKED,
};

static struct peer drivers[CONTENDER_COUNT][MAX_PROCESSES];
static struct peer *const jvms[] = {drivers[REDISSON], drivers[CURATOR]};

void set_baseline_driver(const char *path) {
    programs[BASELINE_ANNOTATION] = path;
    programs[BASELINE_API] = path;
}

bool is_operation_supported(enum contender contender, const char *operation) {
    struct peer *driver = get_drivers(contender, 1, &(bool){false});
    peer_send(driver, "supports %s", operation);
    return strcmp(peer_receive(driver), "1") == 0;
}

bool is_contender_built(enum contender contender) {
    return programs[contender] && access(programs[contender], F_OK) == 0;
}

static const char *get_driver_argument(enum contender contender) {
    return contender_names[contender == BASELINE_ANNOTATION ? ANNOTATION
                           : contender == BASELINE_API      ? API
                                                            : contender]
        .name;
}

struct peer *get_drivers(enum contender contender, int count, bool *started) {
    if (contender == REDISSON_FAIR)
        contender = REDISSON;
    const char *argv[] = {programs[contender], get_driver_argument(contender), nullptr};
    *started = false;
    for (struct peer *driver = drivers[contender]; driver < drivers[contender] + count; driver++) {
        if (driver->pid) {
            copy_cpu_affinity(driver->pid);
            continue;
        }
        *driver = contender == REDISSON  ? redisson_start("RedissonBench", nullptr)
                  : contender == CURATOR ? curator_start("CuratorBench")
                                         : peer_start(argv);
        *started = true;
    }
    return drivers[contender];
}

void stop_workload_drivers(void) {
    for (int contender = 0; contender < CONTENDER_COUNT; contender++)
        for (int i = 0; i < MAX_PROCESSES; i++)
            if (!(CONTENDER_BIT(contender) & JAVA_CONTENDERS))
                peer_stop(&drivers[contender][i]);
}

void disconnect_jvms(void) {
    for (size_t i = 0; i < COUNT_OF(jvms); i++)
        if (jvms[i]->pid) {
            peer_send(jvms[i], "disconnect");
            peer_receive(jvms[i]);
        }
}

void stop_jvms(void) {
    for (size_t i = 0; i < COUNT_OF(jvms); i++)
        peer_stop(jvms[i]);
}
