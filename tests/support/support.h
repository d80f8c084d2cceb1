/* Everything that a program needs to test against real servers. Suites include support/test.h. */
#ifndef LOCKED_SUPPORT_SUPPORT_H
#define LOCKED_SUPPORT_SUPPORT_H

#include "support/child.h"
#include "support/deployment.h"
#include "support/port.h"
#include "support/process.h"
#include "support/proxy.h"
#include "support/require.h"
#include "support/roles.h"
#include "support/server.h"
#include "support/task.h"
#include "support/wait.h"

#endif
