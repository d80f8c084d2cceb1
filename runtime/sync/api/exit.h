/* What exit() does with locks, after every exit handler and destructor of the program. */
#ifndef LOCKED_SYNC_API_EXIT_H
#define LOCKED_SYNC_API_EXIT_H

#include "config/settings.h"

/* Call for each session that opens, under the clients' lifecycle mutex. */
void locked_exit_register(const struct settings *settings);

#endif
