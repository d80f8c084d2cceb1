/* The threads of a simulated client, which make random calls through the public API. Each function
 * is the body of such a thread, and takes the `struct scenario`. */
#ifndef LOCKED_SIMULATION_WORKLOAD_H
#define LOCKED_SIMULATION_WORKLOAD_H

void create_semaphore(void *argument);

/* Makes CALLS_PER_CALLER calls. */
void run_caller(void *argument);

/* After the last fault: acquires each key, and checks the semaphore. */
void run_final_calls(void *argument);

#endif
