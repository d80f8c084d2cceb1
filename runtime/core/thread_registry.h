/* Counts the runtime's own threads. Thread-safe. */
#ifndef LOCKED_CORE_THREAD_REGISTRY_H
#define LOCKED_CORE_THREAD_REGISTRY_H

/* Each thread of the runtime calls these first and last, with no mutex held. */
void locked_register_runtime_thread(void);
void locked_unregister_runtime_thread(void);

/* A thread with this name counts without registering. The threads that another library starts
 * inherit it from their creator. */
#define LIBRARY_THREAD_NAME "locked-library"

/* Whether the main thread has exited, and all remaining threads are registered. Reads procfs. */
bool locked_has_only_runtime_threads(void);

#endif
