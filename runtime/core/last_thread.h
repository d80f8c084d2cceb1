/* After pthread_exit() in main(), a process ends with its last thread. The runtime's threads must
 * not count, so the loop watches for the moment when only they remain, and exit(0) is called. */
#ifndef LOCKED_CORE_LAST_THREAD_H
#define LOCKED_CORE_LAST_THREAD_H

/* Call it once, from a constructor with a priority above 101. Both functions run on the loop
 * thread. `start_exit` must make another thread call locked_exit_as_main_thread(). */
void locked_watch_last_thread(bool (*is_running_callbacks)(void), void (*start_exit)(void));

/* Restores the main thread's signal mask, and calls exit(0). Not on the loop thread, which exit
 * handlers may need. */
[[noreturn]] void locked_exit_as_main_thread(void);

#endif
