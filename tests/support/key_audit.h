/* Checks with MONITOR that scripts declare every key that they use, as some services require. */
#ifndef LOCKED_SUPPORT_KEY_AUDIT_H
#define LOCKED_SUPPORT_KEY_AUDIT_H

#include "support/server.h"

/* If this environment variable is set, every server is audited from its start. */
#define KEY_AUDIT_VARIABLE "LOCKED_TEST_AUDIT_KEYS"

/* Until the server exits, a script's use of an undeclared key ends this process with an error. */
void start_key_audit(const struct test_server *server);

#endif
