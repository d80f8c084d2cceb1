/* Ends the annotated calls that an exception leaves, in C code that has no cleanup tables. */
#include <locked/internal/woven.h>

#include <unwind.h>

#include "sync/context/frame.h"
#include "sync/context/thread_state.h"

typedef _Unwind_Reason_Code personality_routine(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class exception_class,
                                                struct _Unwind_Exception *exception,
                                                struct _Unwind_Context *context);

/* LOCKED_SET_PERSONALITY names it in assembly, as the personality routine of its function. */
[[gnu::used]] LOCKED_API personality_routine locked_personality;

[[gnu::weak]] personality_routine cxx_personality __asm__("__gxx_personality_v0");

void locked_mark_path_cold(void) {
}

static void leave_function(uintptr_t stack_pointer) {
    struct thread *thread = locked_get_thread();
    for (struct frame *frame; (frame = locked_frame_find_in_function(thread, stack_pointer));)
        locked_leave(frame->guard);
}

_Unwind_Reason_Code locked_personality(int version, _Unwind_Action actions,
                                       _Unwind_Exception_Class exception_class,
                                       struct _Unwind_Exception *exception,
                                       struct _Unwind_Context *context) {
    _Unwind_Reason_Code result = _URC_CONTINUE_UNWIND;
    /* Link-time optimization can put an always_inline function into one that has handlers. */
    if (_Unwind_GetLanguageSpecificData(context) != nullptr && cxx_personality != nullptr)
        result = cxx_personality(version, actions, exception_class, exception, context);
    /* A thread that exits or is cancelled keeps its locks until its cleanup handlers have run. */
    if (result == _URC_CONTINUE_UNWIND && actions == _UA_CLEANUP_PHASE)
        leave_function(_Unwind_GetCFA(context));
    return result;
}
