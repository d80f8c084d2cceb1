#include "ctl/inspect/inspect_reply.h"

#include "core/bytes.h"
#include "store/redis/records.h"

/* Indexes into the reply of inspect.lua. From REPLY_FIRST_HOLDER on, each holder has
 * HOLDER_FIELD_COUNT elements. */
enum {
    REPLY_KIND,
    REPLY_MODE,
    REPLY_TTL,
    REPLY_QUEUE_LENGTH,
    REPLY_USED,
    REPLY_LIMIT,
    REPLY_PERIOD,
    REPLY_FIRST_HOLDER
};

enum {
    HOLDER_ID,
    HOLDER_TTL,
    HOLDER_RETAINED,
    HOLDER_AGE,
    HOLDER_CLIENT,
    HOLDER_DESCRIPTION,
    HOLDER_FIELD_COUNT
};

static bool is_well_formed(const redisReply *reply) {
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements < REPLY_FIRST_HOLDER)
        return false;
    for (size_t i = 0; i < reply->elements; i++) {
        size_t field = (i - REPLY_FIRST_HOLDER) % HOLDER_FIELD_COUNT;
        bool is_text =
            i < REPLY_FIRST_HOLDER ? i <= REPLY_MODE : field == HOLDER_ID || field >= HOLDER_CLIENT;
        if (reply->element[i]->type != (is_text ? REDIS_REPLY_STRING : REDIS_REPLY_INTEGER))
            return false;
    }
    return true;
}

static void parse_holder(struct key_state *state, redisReply *const *fields) {
    static_assert(HOLDER_AGE + 2 == HOLDER_DESCRIPTION);
    struct holder *holder =
        append_holder(state, (struct locked_bytes){fields[HOLDER_ID]->str, fields[HOLDER_ID]->len});
    holder->ttl_ms = fields[HOLDER_TTL]->integer;
    holder->is_retained = fields[HOLDER_RETAINED]->integer != 0;
    locked_decode_holder(holder->id, fields + HOLDER_AGE, &holder->description);
}

bool parse_key_state(struct key_state *state, const redisReply *reply) {
    if (!is_well_formed(reply))
        return false;
    redisReply **element = reply->element;
    while (state->kind < KEY_OTHER && strcmp(element[REPLY_KIND]->str, get_kind_name(state)) != 0)
        state->kind++;
    set_mode(state, element[REPLY_MODE]->str);
    state->ttl_ms = state->kind == KEY_FREE ? 0 : element[REPLY_TTL]->integer;
    state->waiter_count = element[REPLY_QUEUE_LENGTH]->integer;
    state->used = element[REPLY_USED]->integer;
    state->limit = element[REPLY_LIMIT]->integer;
    state->per_ms = element[REPLY_PERIOD]->integer;
    for (size_t i = REPLY_FIRST_HOLDER;
         state->kind != KEY_OTHER && i + HOLDER_FIELD_COUNT <= reply->elements;
         i += HOLDER_FIELD_COUNT)
        parse_holder(state, element + i);
    return true;
}
