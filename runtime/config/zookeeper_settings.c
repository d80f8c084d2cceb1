#include "config/zookeeper_settings.h"

#include <stdio.h>

#include "config/foreign_url.h"
#include "config/url.h"
#include "core/bytes.h"
#include "core/escape.h"

static constexpr size_t CHROOT_MAX_SIZE = 1024;

/* ZooKeeper rejects control characters, U+D800 to U+F8FF, and everything from U+FFF0. UTF-8 sorts
 * in code point order. */
static bool has_only_valid_characters(const char *path) {
    while (*path != '\0') {
        size_t size = locked_get_printable_size(to_bytes(path));
        if (size == 0 || strcmp(path, "\uFFF0") >= 0 ||
            (strcmp(path, "\uE000") >= 0 && strcmp(path, "\uF900") < 0))
            return false;
        path += size;
    }
    return true;
}

static bool has_only_valid_segments(const char *path) {
    for (;; path++) {
        size_t size = strcspn(path, "/");
        if (size <= 2 && strspn(path, ".") == size)
            return false;
        path += size;
        if (*path == '\0')
            return true;
    }
}

static bool check_chroot(const char *path, struct error *error) {
    if (strlen(path) >= CHROOT_MAX_SIZE)
        return FAIL_INVALID_URL(error, "the chroot has more than %zu bytes", CHROOT_MAX_SIZE);
    if (!has_only_valid_characters(path))
        return FAIL_INVALID_URL(error, "the chroot has a character that ZooKeeper does not allow "
                                       "in a path, or is not UTF-8");
    if (!has_only_valid_segments(path))
        return FAIL_INVALID_URL(error, "the chroot has an empty, \".\" or \"..\" segment");
    if (strcmp(path, "zookeeper") == 0 || strncmp(path, "zookeeper/", strlen("zookeeper/")) == 0)
        return FAIL_INVALID_URL(error, "the chroot cannot be in /zookeeper, which the server owns");
    /* A mistyped separator would give this service different keys from its peers. */
    return locked_url_check_printable(path, error) &&
           (strpbrk(path, "&,;") == nullptr ||
            FAIL_INVALID_URL(error, "the chroot has one of the separators & , and ; write the URL "
                                    "as " ZOOKEEPER_URL));
}

bool locked_parse_chroot(struct settings *settings, const char *path, struct error *error) {
    if (path != nullptr && !check_chroot(path, error))
        return false;
    char chroot[CHROOT_MAX_SIZE + 1] = "";
    if (path != nullptr)
        snprintf(chroot, sizeof chroot, "/%s", path);
    settings->chroot = strdup(chroot);
    return settings->chroot != nullptr || locked_fail_no_memory(error);
}

bool locked_check_zookeeper_settings(const struct settings *settings, struct error *error) {
    for (size_t i = 0; i < settings->address_count; i++) {
        if (settings->addresses[i].port == 0)
            return FAIL_INVALID_URL(error, "ZooKeeper cannot use a Unix socket");
    }
    bool has_password = settings->password != nullptr && settings->password[0] != '\0';
    if ((settings->user != nullptr) != has_password)
        return FAIL_INVALID_URL(error, "ZooKeeper needs both a user and a password, as in "
                                       "zookeeper://USER:PASSWORD@HOST, or neither");
    return settings->user == nullptr || strchr(settings->user, ':') == nullptr ||
           FAIL_INVALID_URL(error, "a ZooKeeper user cannot contain a colon");
}
