#include "sync/context/thread_state.h"

static thread_local struct {
    struct thread own;
    struct thread *adopted;
} current;

struct thread *locked_get_thread(void) {
    return current.adopted != nullptr ? current.adopted : &current.own;
}

void locked_thread_adopt(struct thread *thread) {
    (thread != nullptr ? thread : current.adopted)->is_adopted = thread != nullptr;
    current.adopted = thread;
}
