/* Builds a call's keys from the parts that generated code passes, or from a printf format. */
#ifndef LOCKED_GUARD_KEY_FORMAT_H
#define LOCKED_GUARD_KEY_FORMAT_H

#include <locked/internal/woven.h>
#include <stdarg.h>

#include "sync/context/key_list.h"

LOCKED_FOR_DATA bool locked_keys_from_parts(struct key_list *keys, const struct locked_part *parts,
                                            size_t count, struct error *error);

bool locked_key_from_format(struct key_list *keys, struct error *error, const char *format,
                            va_list arguments) __attribute__((format(printf, 3, 0)));

#endif
