/* The rules that are specific to zookeeper:// URLs. */
#ifndef LOCKED_CONFIG_ZOOKEEPER_SETTINGS_H
#define LOCKED_CONFIG_ZOOKEEPER_SETTINGS_H

#include "config/settings_types.h"

/* Sets `settings->chroot` from the URL's decoded `path`, which is NULL if the URL has none. */
bool locked_parse_chroot(struct settings *settings, const char *path, struct error *error);

/* Checks the addresses and credentials. */
bool locked_check_zookeeper_settings(const struct settings *settings, struct error *error);

#endif
