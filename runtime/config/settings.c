#include "config/settings.h"

#include <stdlib.h>
#include <strings.h>

#include "config/secret_file.h"
#include "config/setting_table.h"
#include "config/url.h"
#include "config/zookeeper_settings.h"
#include "core/bytes.h"

static constexpr int SENTINEL_PORT = 26379;
static constexpr size_t QUORUM_MIN_SIZE = 3;

struct parser {
    struct settings *settings;
    struct error *error;
    const struct setting *applied[sizeof(struct settings)]; /* indexed by the member's offset */
    bool after_password; /* later query items may be fragments of a password */
};

static void *get_member(struct settings *settings, const struct setting *setting) {
    return (char *)settings + setting->offset;
}

static bool fail_invalid_value(const struct setting *setting, struct error *error) {
    return FAIL_INVALID_URL(error, "%s takes %s", setting->name,
                            locked_describe_setting_values(setting).text);
}

/* Rejects a value such as `app:?db=1`. As a prefix, it would silently give this service different
 * keys from its peers. */
static bool check_no_embedded_setting(const struct setting *setting, const char *value,
                                      struct error *error) {
    for (const char *cursor = value; (cursor = strpbrk(cursor, "?;, ")) != nullptr;) {
        cursor++;
        for (size_t i = 0; i < locked_setting_count; i++) {
            const char *name = locked_setting_table[i].name;
            if (strncmp(cursor, name, strlen(name)) == 0 && cursor[strlen(name)] == '=')
                return FAIL_INVALID_URL(error,
                                        "%s= is inside the value of %s; join the settings with &",
                                        name, setting->name);
        }
    }
    return true;
}

static bool parse_text(struct settings *settings, const struct setting *setting, const char *value,
                       struct error *error) {
    char **member = get_member(settings, setting);
    int64_t size = (int64_t)strlen(value);
    if (size < setting->minimum || size > setting->maximum)
        return fail_invalid_value(setting, error);
    if (setting->type == SETTING_TEXT && (!locked_url_check_printable(value, error) ||
                                          !check_no_embedded_setting(setting, value, error)))
        return false;
    free(*member);
    if (setting->type == SETTING_PASSWORD_FILE) {
        char **path = setting->scope == SCOPE_SENTINEL ? &settings->sentinel_password_path
                                                       : &settings->password_path;
        *member = locked_secret_file_read(value, setting->name, error);
        return *member != nullptr && locked_secret_file_resolve(value, path, error);
    }
    *member = strdup(value);
    return *member != nullptr || locked_fail_no_memory(error);
}

static bool parse_boolean(const char *value, bool *member) {
    static const char *const literals[] = {"false", "true", "0", "1", "no", "yes"};
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        *member = i % 2 == 1;
        if (strcasecmp(value, literals[i]) == 0)
            return true;
    }
    return false;
}

static bool parse_topology(const char *value, enum topology *member) {
    for (enum topology candidate = TOPOLOGY_SINGLE; candidate <= TOPOLOGY_QUORUM; candidate++) {
        *member = candidate;
        if (strcasecmp(value, locked_get_topology_name(candidate)) == 0)
            return true;
    }
    return false;
}

static bool parse_value(struct settings *settings, const struct setting *setting, const char *value,
                        struct error *error) {
    void *member = get_member(settings, setting);
    switch (setting->type) {
    case SETTING_NUMBER:
    case SETTING_MILLISECONDS:
        return locked_parse_number(to_bytes(value), setting->minimum, setting->maximum, member) ||
               fail_invalid_value(setting, error);
    case SETTING_BOOLEAN:
        return parse_boolean(value, member) || fail_invalid_value(setting, error);
    case SETTING_TOPOLOGY:
        return parse_topology(value, member) || fail_invalid_value(setting, error);
    case SETTING_ADDRESS:
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): one address per query item is
         * allocated */
        return locked_url_parse_address(value, settings->store_type,
                                        &settings->addresses[settings->address_count++], error);
    default:
        return parse_text(settings, setting, value, error);
    }
}

static bool apply_setting(struct parser *parser, const struct setting *setting, const char *value) {
    enum store_type store_type = parser->settings->store_type;
    if (!locked_is_setting_supported(setting, store_type))
        return FAIL_INVALID_URL(parser->error, "%s does not apply to %s", setting->name,
                                locked_get_store_name(store_type));
    const struct setting *previous = parser->applied[setting->offset];
    if (previous == setting && setting->type != SETTING_ADDRESS)
        return FAIL_INVALID_URL(parser->error, "%s is given twice", setting->name);
    if (previous != nullptr && previous != setting)
        return FAIL_INVALID_URL(parser->error, "give %s or %s, not both", previous->name,
                                setting->name);
    parser->applied[setting->offset] = setting;
    return parse_value(parser->settings, setting, value, parser->error);
}

static bool fail_unknown_setting(const struct parser *parser, const UriQueryListA *item) {
    if (parser->after_password)
        return FAIL_INVALID_URL(parser->error,
                                "an unknown setting follows a password; in a password "
                                "write & as %%26");
    /* A key such as "password:secret" must not appear in the message. */
    if (item->value == nullptr || strpbrk(item->key, ":; ") != nullptr)
        return FAIL_INVALID_URL(parser->error, "write each setting as name=value, joined by &");
    return FAIL_INVALID_URL(parser->error, "unknown setting %s; %s",
                            locked_quote_key(to_bytes(item->key)).text,
                            locked_get_setting_hint(item->key).text);
}

static bool parse_query(struct parser *parser, const UriQueryListA *item) {
    for (; item != nullptr; item = item->next) {
        if (item->key[0] == '\0' && item->value == nullptr)
            continue;
        const struct setting *setting = locked_find_setting(item->key);
        if (setting == nullptr)
            return fail_unknown_setting(parser, item);
        if (item->value == nullptr)
            return fail_invalid_value(setting, parser->error);
        if (!apply_setting(parser, setting, item->value))
            return false;
        parser->after_password = parser->after_password || setting->type == SETTING_PASSWORD;
    }
    return true;
}

static bool apply_if_present(struct parser *parser, const char *name, const char *value) {
    return value == nullptr || value[0] == '\0' ||
           apply_setting(parser, locked_find_setting(name), value);
}

static bool parse_path(struct parser *parser, const char *path) {
    return parser->settings->store_type == STORE_ZOOKEEPER
               ? locked_parse_chroot(parser->settings, path, parser->error)
               : apply_if_present(parser, "db", path);
}

/* As in redis-cli, userinfo without a colon is the password, unless the query specifies one. */
static bool parse_credentials(struct parser *parser, const struct url *url) {
    if (url->password == nullptr && parser->settings->password == nullptr)
        return apply_if_present(parser, "password", url->user);
    return apply_if_present(parser, "user", url->user) &&
           apply_if_present(parser, "password", url->password);
}

/* AUTH requires a password argument even for a `nopass` user. */
static bool complete_password(const char *user, char **password, struct error *error) {
    if (user == nullptr || *password != nullptr)
        return true;
    *password = strdup("");
    return *password != nullptr || locked_fail_no_memory(error);
}

static bool set_defaults(struct settings *settings, struct url *url, struct error *error) {
    size_t address_capacity = 1;
    for (const UriQueryListA *item = url->query; item != nullptr; item = item->next)
        address_capacity++;
    settings->addresses = calloc(address_capacity, sizeof *settings->addresses);
    if (settings->addresses == nullptr)
        return locked_fail_no_memory(error);
    if (url->scheme->location != LOCATION_NONE)
        settings->addresses[settings->address_count++] = url->address;
    url->address.host = nullptr;
    settings->store_type = url->scheme->store_type;
    settings->tls = url->scheme->tls;
    settings->replicas = settings->store_type == STORE_REDIS ? -1 : 0;
    for (size_t i = 0; i < locked_setting_count; i++) {
        const struct setting *setting = &locked_setting_table[i];
        if (setting->default_value != nullptr &&
            locked_is_setting_supported(setting, settings->store_type) &&
            !parse_value(settings, setting, setting->default_value, error))
            return false;
    }
    return true;
}

static bool complete_settings(struct settings *settings, const struct scheme *scheme,
                              struct error *error) {
    for (size_t i = 0; i < settings->address_count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): one address per query item is
         * allocated */
        if (settings->addresses[i].port == PORT_UNSPECIFIED)
            settings->addresses[i].port =
                settings->topology == TOPOLOGY_SENTINEL ? SENTINEL_PORT : scheme->default_port;
    }
    return complete_password(settings->user, &settings->password, error) &&
           complete_password(settings->sentinel_user, &settings->sentinel_password, error);
}

static bool check_scopes(const struct parser *parser) {
    for (size_t i = 0; i < locked_setting_count; i++) {
        const struct setting *setting = &locked_setting_table[i];
        if (parser->applied[setting->offset] != setting)
            continue;
        if (setting->scope == SCOPE_TLS && !parser->settings->tls)
            return FAIL_INVALID_URL(parser->error, "%s needs rediss://", setting->name);
        if (setting->scope == SCOPE_SENTINEL && parser->settings->topology != TOPOLOGY_SENTINEL)
            return FAIL_INVALID_URL(parser->error, "%s needs topology=sentinel", setting->name);
    }
    return true;
}

static bool check_tls(const struct settings *settings, struct error *error) {
    if ((settings->tls_cert == nullptr) != (settings->tls_key == nullptr))
        return FAIL_INVALID_URL(error, "tls_cert and tls_key must be given together");
    for (size_t i = 0; i < settings->address_count; i++) {
        if (settings->tls && settings->addresses[i].port == 0)
            return FAIL_INVALID_URL(error, "rediss:// cannot use a Unix socket");
    }
    return true;
}

static bool is_same_address(const struct address *a, const struct address *b) {
    return a->port == b->port && (a->port == 0 ? strcmp : strcasecmp)(a->host, b->host) == 0;
}

static bool check_quorum(const struct settings *settings, struct error *error) {
    for (size_t i = 0; i < settings->address_count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (is_same_address(&settings->addresses[i], &settings->addresses[j]))
                return FAIL_INVALID_URL(
                    error, "the quorum lists one server twice, as addresses %zu and %zu", j + 1,
                    i + 1);
        }
    }
    return settings->address_count >= QUORUM_MIN_SIZE ||
           FAIL_INVALID_URL(
               error, "a quorum needs at least %zu servers; add them with addr=", QUORUM_MIN_SIZE);
}

static bool check_topology(const struct settings *settings, struct error *error) {
    enum topology topology = settings->topology;
    const char *name = locked_get_topology_name(topology);
    if (topology == TOPOLOGY_SINGLE && settings->address_count > 1)
        return FAIL_INVALID_URL(error,
                                "addr needs a topology other than single, to say how the servers "
                                "are related");
    if (topology == TOPOLOGY_SENTINEL && settings->master_name == nullptr)
        return FAIL_INVALID_URL(error, "topology=sentinel needs master_name");
    if (topology == TOPOLOGY_PROXY && settings->database != 0)
        return FAIL_INVALID_URL(error, "a %s has only database 0", name);
    if ((topology == TOPOLOGY_PROXY || topology == TOPOLOGY_QUORUM) && settings->replicas > 0)
        return FAIL_INVALID_URL(error, "a %s cannot wait for replicas", name);
    return topology != TOPOLOGY_QUORUM || check_quorum(settings, error);
}

static bool check_store(const struct settings *settings, struct error *error) {
    if (settings->store_type == STORE_ZOOKEEPER)
        return locked_check_zookeeper_settings(settings, error);
    return check_tls(settings, error) && check_topology(settings, error);
}

bool locked_settings_parse(const char *url, struct settings *settings, struct error *error) {
    *settings = (struct settings){};
    struct parser parser = {.settings = settings, .error = error};
    struct url parts;
    bool parsed = locked_url_parse(url, &parts, error) && set_defaults(settings, &parts, error) &&
                  parse_path(&parser, parts.path) && parse_query(&parser, parts.query) &&
                  parse_credentials(&parser, &parts) &&
                  complete_settings(settings, parts.scheme, error) && check_scopes(&parser) &&
                  check_store(settings, error);
    locked_url_free(&parts);
    if (!parsed)
        locked_settings_free(settings);
    return parsed;
}

void locked_settings_free(struct settings *settings) {
    for (size_t i = 0; i < settings->address_count; i++)
        free(settings->addresses[i].host);
    free(settings->addresses);
    free(settings->chroot);
    free(settings->password_path);
    free(settings->sentinel_password_path);
    for (size_t i = 0; i < locked_setting_count; i++) {
        const struct setting *setting = &locked_setting_table[i];
        if (setting->type == SETTING_TEXT || setting->type == SETTING_PASSWORD)
            free(*(char **)get_member(settings, setting));
    }
    *settings = (struct settings){};
}
