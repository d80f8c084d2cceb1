/* The Lua script call that implements one store request. It lives in the request's scratch memory,
 * together with the text of its keys and arguments, so building it allocates nothing. */
#ifndef LOCKED_STORE_REDIS_SCRIPT_CALL_H
#define LOCKED_STORE_REDIS_SCRIPT_CALL_H

#include "store/redis/store_state.h"

/* Keys and arguments together. */
#define SCRIPT_CALL_MAX_ARGC 14

struct script_call {
    struct redis_request redis_request;
    struct store_request *request;
    struct redis_store *store;
    nanos deadline;           /* of a submitted call */
    bool has_slots;           /* its keys get a slot prefix where a stray brace requires one */
    bool omits_optional_keys; /* a migrating slot has refused it with them */
    bool has_invalid_permit_id;
    struct fast_path fast_path;
    struct locked_bytes argv[SCRIPT_CALL_MAX_ARGC];
    size_t text_size;
    char text[];
};

/* The scratch size of a request whose name has `name_size` bytes. */
size_t locked_get_script_call_size(size_t name_size);

/* Starts an empty call in `request->scratch`. */
struct script_call *locked_script_call_init(struct redis_store *store,
                                            struct store_request *request, bool has_slots);

/* `flags` are of enum request_flag. */
static inline void set_script(struct script_call *call, const struct redis_script *script,
                              unsigned flags) {
    call->redis_request.script = script;
    call->redis_request.flags = flags;
}

/* All keys precede the arguments. `name_template` is described in key_layout.h. */
void locked_script_call_add_key(struct script_call *call, const char *name_template);
void locked_script_call_add_argument(struct script_call *call, const char *name_template);
void locked_script_call_add_integer(struct script_call *call, int64_t value);

/* For a key that the script can do without. Such keys are the last ones. */
static inline void add_optional_key(struct script_call *call, const char *name_template) {
    if (!call->omits_optional_keys)
        locked_script_call_add_key(call, name_template);
}

/* Does not copy `argument`, which outlives the call. */
void locked_script_call_add_borrowed(struct script_call *call, struct locked_bytes argument);

/* Copies `bytes`, whose size is at most MAX_TEMPLATE_OVERHEAD. */
void locked_script_call_add_bytes(struct script_call *call, struct locked_bytes bytes);

#endif
