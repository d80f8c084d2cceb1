/* A command is a store request in one allocation with its name, the store's scratch area, and what
 * the engine needs to interpret the result. */
#ifndef LOCKED_SYNC_CONTEXT_COMMAND_H
#define LOCKED_SYNC_CONTEXT_COMMAND_H

#include "core/bytes.h"
#include "sync/context/session.h"

/* See retry_queue.h. */
struct retry_state {
    nanos expires_at;  /* after this the command can have no effect, and is dropped */
    nanos delay;       /* before the latest attempt */
    nanos sweep_start; /* 0 unless its owner id has a stray request */
    bool is_sweeping;
    bool returns_permits; /* that no lease may return, so a shutdown does not drop it */
    struct heap_node node;
};

struct command {
    struct session *session;
    struct grant *grant; /* that the result is about, or NULL */
    /* The grant's `exit_count` when the command was created: the bodies that it can confirm. */
    uint32_t exit_count;
    nanos created_at;             /* no later than it was sent */
    struct site_metrics *metrics; /* of the call whose status depends on the result, or NULL */
    union {                       /* what submitted it */
        struct async_call *async_call;
        struct deadlock_detector *detector;
    };
    /* Called once by the retry queue, with no mutex held. May be NULL. */
    void (*on_first_result)(struct command *command);
    struct retry_state retry;
    size_t allocation_size;
    struct store_request request;
    char permit_id[STORE_PERMIT_ID_SIZE]; /* a copy, for a request that outlives its call */
    alignas(max_align_t) char storage[];  /* the scratch area, the name and the record */
};

/* Copies `name`, and zeroes the parameters. NULL if memory ran out. */
struct command *locked_command_create(struct session *session, enum store_operation operation,
                                      enum store_kind kind, struct locked_bytes name,
                                      uint64_t serial);

/* The same with a copy of `record` as `parameters.record`, which the caller may change in place. */
struct command *locked_command_create_with_record(struct session *session,
                                                  enum store_operation operation,
                                                  enum store_kind kind, struct locked_bytes name,
                                                  uint64_t serial, struct locked_bytes record);

/* Any thread. */
void locked_command_free(struct command *command);

static inline struct command *get_command(struct store_request *request) {
    return CONTAINER_OF(request, struct command, request);
}

static inline void push_command(struct store_request **list, struct command *command) {
    command->request.next = *list;
    *list = &command->request;
}

/* Removes the first command of `*list`; NULL if it is empty. */
static inline struct command *pop_command(struct store_request **list) {
    struct store_request *request = *list;
    if (request == nullptr)
        return nullptr;
    *list = request->next;
    return get_command(request);
}

#endif
