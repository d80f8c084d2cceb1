/* Selects the inspector of the URL's store. */
#ifndef LOCKED_CTL_INSPECTORS_H
#define LOCKED_CTL_INSPECTORS_H

#include "ctl/target.h"

/* Returns nullptr if this program has none for `store_type`. */
const struct inspector *find_inspector(enum store_type store_type);

/* Opens the target, calls `function`, closes the target, and returns the exit code of `function`.
 * If opening fails, prints the error and returns its exit code. */
int run_with_target(const struct arguments *arguments,
                    int (*function)(const struct target *target,
                                    const struct arguments *arguments));

#endif
