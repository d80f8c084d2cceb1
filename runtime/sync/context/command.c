#include "sync/context/command.h"

#include <assert.h>

#include "sync/context/thread_state.h"

struct command *locked_command_create_with_record(struct session *session,
                                                  enum store_operation operation,
                                                  enum store_kind kind, struct locked_bytes name,
                                                  uint64_t serial, struct locked_bytes record) {
    assert(serial != 0);
    /* Rounded up, so that names of similar length can reuse each other's allocations. */
    size_t name_capacity = name.size | 63;
    size_t scratch_size =
        session->store->operations->get_scratch_size(session->store, name_capacity);
    size_t size = sizeof(struct command) + scratch_size + name_capacity + record.size;
    struct command *command = free_list_allocate(&locked_get_thread()->free_commands, &size);
    if (command == nullptr)
        return nullptr;
    memset(command, 0, offsetof(struct command, request.result));
    command->session = session;
    command->allocation_size = size;
    command->request.operation = operation;
    command->request.kind = kind;
    command->request.name.data = memcpy(command->storage + scratch_size, name.data, name.size);
    command->request.name.size = name.size;
    command->request.serial = serial;
    command->request.scratch = command->storage;
    if (record.size > 0)
        command->request.parameters.record = (struct locked_bytes){
            memcpy(command->storage + scratch_size + name_capacity, record.data, record.size),
            record.size};
    return command;
}

[[gnu::flatten]] struct command *locked_command_create(struct session *session,
                                                       enum store_operation operation,
                                                       enum store_kind kind,
                                                       struct locked_bytes name, uint64_t serial) {
    return locked_command_create_with_record(session, operation, kind, name, serial,
                                             (struct locked_bytes){});
}

void locked_command_free(struct command *command) {
    struct thread *thread = locked_get_thread();
    if (thread->has_exit_hook)
        free_list_release(&thread->free_commands, command, command->allocation_size);
    else
        free(command);
}
