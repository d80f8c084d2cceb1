/* Runs a function of this program in a new process. The program is executed again with exec(), so
 * the child has no threads, locks or connections of ours, and sanitizers work in it. It inherits
 * the environment, LOCKED_URL included. End it with the calls of support/process.h.
 *
 *     struct race { atomic_int inside; };
 *     static int racer(void *shared, int index) { ...; return 0; }
 *
 *     struct race *race = shared_allocate(sizeof *race);
 *     pid_t child = child_start(racer, race, 0);
 *     assert_becomes_true(race->inside == 1);
 *     assert_int_equal(process_wait(child), 0);
 */
#ifndef LOCKED_SUPPORT_CHILD_H
#define LOCKED_SUPPORT_CHILD_H

#include <stddef.h>
#include <sys/types.h>

/* The result is the child's exit status. */
typedef int child_function(void *shared, int index);

/* Call first in main(). In a child it runs the function and exits. */
void child_dispatch(int argc, char **argv);

/* Zeroed memory that children see too, at another address: it can hold no pointers. */
void *shared_allocate(size_t size) __attribute__((returns_nonnull));
void shared_free(void *shared);

/* `shared` is from shared_allocate(), or NULL. */
pid_t child_start(child_function *function, void *shared, int index);

#endif
