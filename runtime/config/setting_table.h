/* The definition of each setting, which drives parsing, error messages and docs/settings.md. */
#ifndef LOCKED_CONFIG_SETTING_TABLE_H
#define LOCKED_CONFIG_SETTING_TABLE_H

#include "config/settings_types.h"

enum setting_type {
    SETTING_TEXT,
    SETTING_PASSWORD,
    SETTING_PASSWORD_FILE,
    SETTING_NUMBER,
    SETTING_MILLISECONDS,
    SETTING_BOOLEAN,
    SETTING_TOPOLOGY,
    SETTING_ADDRESS
};

/* The URLs in which a setting is valid. */
enum setting_scope {
    SCOPE_ANY,
    SCOPE_SERVER, /* Redis and ZooKeeper */
    SCOPE_REDIS,
    SCOPE_SENTINEL, /* Redis with topology=sentinel */
    SCOPE_TLS       /* rediss:// */
};

struct setting {
    const char *name;
    enum setting_type type;
    enum setting_scope scope;
    size_t offset; /* in struct settings; settings that share one are mutually exclusive */
    const char *default_value; /* in URL syntax, or NULL */
    int64_t minimum, maximum;  /* inclusive bounds of a number, or of a string's length */
    const char *description;
};

extern const struct setting locked_setting_table[];
extern const size_t locked_setting_count;

/* Returns NULL if no setting has this name. */
const struct setting *locked_find_setting(const char *name);

/* Whether the scope of `setting` includes any URL of this store. */
bool locked_is_setting_supported(const struct setting *setting, enum store_type store_type);

/* A suggestion for the error message about an unknown setting `name`. */
struct setting_hint {
    char text[96];
};
struct setting_hint locked_get_setting_hint(const char *name);

/* The valid values of a setting, as a phrase. */
struct setting_values {
    char text[96];
};
struct setting_values locked_describe_setting_values(const struct setting *setting);

#endif
