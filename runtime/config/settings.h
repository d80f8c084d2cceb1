/* Parses and validates a URL. */
#ifndef LOCKED_CONFIG_SETTINGS_H
#define LOCKED_CONFIG_SETTINGS_H

#include "config/settings_types.h"
#include "core/error.h"

/* After success, free with locked_settings_free(). No error message contains a password. */
bool locked_settings_parse(const char *url, struct settings *settings, struct error *error);
void locked_settings_free(struct settings *settings);

#endif
