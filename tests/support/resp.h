/* Finds where one message of the Redis protocol ends, which hiredis's reader does not report. */
#ifndef LOCKED_SUPPORT_RESP_H
#define LOCKED_SUPPORT_RESP_H

#include <sys/types.h>

/* The size of the first message; 0 if it is incomplete, -1 if the bytes are not RESP2. */
ssize_t resp_message_size(const char *bytes, size_t size);

#endif
