#include "data/command/command.h"

enum locked_status locked_object_exists(struct locked_object object, bool *exists) {
    return locked_data_run(DATA_ANY_OBJECT, object, READ("EXISTS", KEY), as_flag(exists));
}

enum locked_status locked_object_delete(struct locked_object object, bool *existed) {
    /* DEL would block the server, and every lock on it, while it frees a large object. */
    return locked_data_run(DATA_ANY_OBJECT, object, WRITE("UNLINK", KEY), as_flag(existed));
}

enum locked_status locked_object_expire(struct locked_object object, int64_t ttl_ms, bool *exists) {
    if (ttl_ms == LOCKED_NO_TTL) {
        struct data_step steps[] = {{object, WRITE("PERSIST", KEY), as_flag(nullptr)},
                                    {object, READ("EXISTS", KEY), as_flag(exists)}};
        return locked_data_run_all(DATA_ANY_OBJECT, steps, COUNT_OF(steps));
    }
    struct data_command command = WRITE("PEXPIRE", KEY, INTEGER(ttl_ms));
    command.refusal_reason = locked_data_validate_ttl(ttl_ms);
    return locked_data_run(DATA_ANY_OBJECT, object, command, as_flag(exists));
}

enum locked_status locked_object_ttl(struct locked_object object, int64_t *ttl_ms) {
    enum locked_status status =
        locked_data_run(DATA_ANY_OBJECT, object, READ("PTTL", KEY), as_integer(ttl_ms));
    if (ttl_ms && *ttl_ms < LOCKED_NO_TTL)
        *ttl_ms = 0;
    return status;
}
