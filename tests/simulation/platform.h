/* Included before each source file of the simulation's build of the engine. It redirects the calls
 * that block, start threads or open a store to platform.c and network.c. */
#ifndef LOCKED_SIMULATION_PLATFORM_H
#define LOCKED_SIMULATION_PLATFORM_H

#undef NDEBUG

#define clock_gettime simulated_clock_gettime
#define pthread_mutex_lock simulated_mutex_lock
#define pthread_mutex_unlock simulated_mutex_unlock
#define pthread_cond_wait simulated_cond_wait
#define pthread_cond_clockwait simulated_cond_clockwait
#define pthread_cond_broadcast simulated_cond_broadcast
#define pthread_cond_signal simulated_cond_signal
#define pthread_key_create simulated_key_create
#define pthread_setspecific simulated_setspecific
#define sem_clockwait simulated_sem_clockwait
#define sem_post simulated_sem_post

#define locked_log simulated_log
#define locked_loop_retain simulated_loop_retain
#define locked_loop_release simulated_loop_release
#define locked_store_open simulated_store_open
#define locked_thread_pool_submit simulated_worker_submit
#define locked_thread_pool_reserve_worker simulated_workers_reserve
#define locked_thread_pool_release_worker simulated_workers_unreserve
#define locked_thread_pool_join_idle_workers simulated_worker_retire_idle

#endif
