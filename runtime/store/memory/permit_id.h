/* The text form of the owner id that a STORE_PERMIT was granted to. */
#ifndef LOCKED_STORE_MEMORY_PERMIT_ID_H
#define LOCKED_STORE_MEMORY_PERMIT_ID_H

#include "store/memory/context.h"

void locked_memory_format_permit_id(struct memory_owner owner, char id[STORE_PERMIT_ID_SIZE]);

/* False unless `id` is 32 hexadecimal digits. */
bool locked_memory_parse_permit_id(const char *id, struct memory_owner *owner);

#endif
