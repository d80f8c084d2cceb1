/* Visibility of the runtime's own functions. */
#ifndef LOCKED_CORE_EXPORT_H
#define LOCKED_CORE_EXPORT_H

#include <locked/base.h>

/* Exported only for liblocked-data, which always has the same version. Not part of the public ABI.
 */
#define LOCKED_FOR_DATA LOCKED_API

#endif
