#include "store/redis/script_call.h"

#include <assert.h>

/* The most that one call has of each type of key or argument, other than the name itself. */
#define MAX_DERIVED_NAME_COUNT 6
#define MAX_SHORT_TEXT_COUNT 2 /* owner ids, permit ids and literals */
#define MAX_INTEGER_COUNT 6

static size_t get_text_capacity(size_t name_size) {
    return MAX_DERIVED_NAME_COUNT * (name_size + MAX_TEMPLATE_OVERHEAD) +
           MAX_SHORT_TEXT_COUNT * (size_t)MAX_TEMPLATE_OVERHEAD +
           MAX_INTEGER_COUNT * (size_t)DECIMAL_SIZE;
}

size_t locked_get_script_call_size(size_t name_size) {
    return sizeof(struct script_call) + get_text_capacity(name_size);
}

struct script_call *locked_script_call_init(struct redis_store *store,
                                            struct store_request *request, bool has_slots) {
    struct script_call *call = request->scratch;
    call->redis_request = (struct redis_request){.keys = call->argv, .args = call->argv};
    call->request = request;
    call->store = store;
    call->has_slots = has_slots;
    call->omits_optional_keys = false;
    call->has_invalid_permit_id = false;
    call->text_size = 0;
    return call;
}

/* The unused part of `call->text`, to which the caller writes up to `max_size` bytes. */
static char *get_free_text(struct script_call *call, [[maybe_unused]] size_t max_size) {
    assert(call->text_size + max_size <= get_text_capacity(call->request->name.size));
    return call->text + call->text_size;
}

static struct locked_bytes expand_template(struct script_call *call, const char *name_template,
                                           bool needs_same_slot) {
    const struct store_request *request = call->request;
    if (strcmp(name_template, "%N") == 0)
        return request->name;
    struct template_arguments arguments = {request->name, &call->store->client_id, request->serial,
                                           request->parameters.deduplication_id, needs_same_slot};
    struct locked_bytes text = locked_expand_template(name_template, &arguments,
                                                      get_free_text(call, MAX_TEMPLATE_OVERHEAD));
    call->text_size += text.size;
    assert(call->text_size <= get_text_capacity(request->name.size));
    return text;
}

void locked_script_call_add_key(struct script_call *call, const char *name_template) {
    struct redis_request *request = &call->redis_request;
    assert(request->arg_count == 0 && request->key_count < SCRIPT_CALL_MAX_ARGC);
    call->argv[request->key_count++] = expand_template(call, name_template, call->has_slots);
    request->args++;
}

void locked_script_call_add_borrowed(struct script_call *call, struct locked_bytes argument) {
    struct redis_request *request = &call->redis_request;
    assert(request->key_count + request->arg_count < SCRIPT_CALL_MAX_ARGC);
    call->argv[request->key_count + request->arg_count++] = argument;
}

void locked_script_call_add_argument(struct script_call *call, const char *name_template) {
    locked_script_call_add_borrowed(call, expand_template(call, name_template, false));
}

void locked_script_call_add_integer(struct script_call *call, int64_t value) {
    locked_script_call_add_borrowed(call, format_signed(value, get_free_text(call, DECIMAL_SIZE)));
    call->text_size += DECIMAL_SIZE;
}

void locked_script_call_add_bytes(struct script_call *call, struct locked_bytes bytes) {
    char *copy = memcpy(get_free_text(call, bytes.size), bytes.data, bytes.size);
    locked_script_call_add_borrowed(call, (struct locked_bytes){copy, bytes.size});
    call->text_size += bytes.size;
}
