/* The faults of a randomized run. */
#ifndef LOCKED_SIMULATION_INJECTION_H
#define LOCKED_SIMULATION_INJECTION_H

/* The body of a thread, which takes the `struct scenario`. It waits for a random call to start,
 * injects a random fault, and ends when that is healed. Faults of several threads may overlap. */
void inject_fault(void *argument);

#endif
