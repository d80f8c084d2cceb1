#include "ctl/inspectors.h"

#include "ctl/doctor/check_redis.h"
#include "ctl/inspect/key_scan.h"
#include "ctl/output.h"

/* Only lockedctl-zookeeper defines it, so that lockedctl does not depend on ZooKeeper's client. */
[[gnu::weak]] extern const struct inspector zookeeper_inspector;

static bool open_redis(struct target *target, struct error *error) {
    target->redis_settings = target->settings;
    target->redis_settings.allow_eviction = true;
    target->redis = locked_redis_open(&target->redis_settings, error);
    return target->redis != nullptr;
}

static void close_redis(struct target *target) {
    locked_redis_close(target->redis);
}

static const struct inspector redis_inspector = {.open = open_redis,
                                                 .close = close_redis,
                                                 .scan_matching_keys = scan_redis_keys,
                                                 .read_key_state = read_redis_key,
                                                 .check_deployment = check_redis};

const struct inspector *find_inspector(enum store_type store_type) {
    if (store_type == STORE_ZOOKEEPER)
        return &zookeeper_inspector;
    return store_type == STORE_REDIS ? &redis_inspector : nullptr;
}

int run_with_target(const struct arguments *arguments,
                    int (*function)(const struct target *target,
                                    const struct arguments *arguments)) {
    struct error error;
    struct target target = {};
    if (!locked_settings_parse(arguments->url, &target.settings, &error))
        return report_failure(&error);
    target.inspector = find_inspector(target.settings.store_type);
    bool is_open = target.inspector->open(&target, &error);
    int exit_code = is_open ? function(&target, arguments) : report_failure(&error);
    if (is_open)
        target.inspector->close(&target);
    locked_settings_free(&target.settings);
    return exit_code;
}
