/* Any URL gives usable settings, or an error that holds no password. An input is a URL and, on a
 * second line, an unencoded password, in which each $ is replaced by SECRET. */
#include "config/settings.h"
#include "fuzz.h"

#define SECRET "s3cr3tPassw0rd"

/* Replaces locked_secret_file_read(), so that no input opens a real file. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's name */
char *__wrap_locked_secret_file_read(const char *path, const char *name, struct error *error);
char *__wrap_locked_secret_file_read(const char *, const char *, struct error *) {
    return strdup(SECRET);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static char *build_url(const char *prefix, const char *setting, const char *password,
                       const char *suffix) {
    char *url = nullptr;
    size_t length = 0;
    FILE *out = open_memstream(&url, &length);
    FUZZ_ASSERT(out);
    fputs(prefix, out);
    fputs(setting, out);
    for (; *password; password++)
        if (*password == '$')
            fputs(SECRET, out);
        else
            fputc(*password, out);
    fputs(suffix, out);
    FUZZ_ASSERT(fclose(out) == 0);
    return url;
}

static void check_settings(const struct settings *settings) {
    FUZZ_ASSERT(settings->prefix && settings->watchdog_ms > 0 && settings->timeout_ms > 0);
    if (settings->store_type == STORE_MEMORY)
        FUZZ_ASSERT(settings->address_count == 0 && !settings->password);
    else
        FUZZ_ASSERT(settings->address_count >= (settings->topology == TOPOLOGY_QUORUM ? 3U : 1U));
    FUZZ_ASSERT(settings->topology != TOPOLOGY_SENTINEL || settings->master_name);
    FUZZ_ASSERT((settings->chroot != nullptr) == (settings->store_type == STORE_ZOOKEEPER));
    if (settings->chroot) {
        FUZZ_ASSERT(!strstr(settings->chroot, SECRET) && !strstr(settings->chroot, "//"));
        FUZZ_ASSERT(!settings->user == !settings->password &&
                    settings->topology == TOPOLOGY_SINGLE);
    }
    FUZZ_ASSERT(settings->tls || !(settings->tls_ca || settings->tls_cert));
    for (size_t i = 0; i < settings->address_count; i++) {
        const struct address *address = &settings->addresses[i];
        FUZZ_ASSERT(address->host[0] != '\0' && address->port >= 0 && address->port <= UINT16_MAX);
    }
}

/* Frees the URL. */
static void check_url(char *url) {
    struct settings settings;
    struct error error = {.status = LOCKED_OK};
    if (locked_settings_parse(url, &settings, &error)) {
        check_settings(&settings);
        locked_settings_free(&settings);
    } else {
        FUZZ_ASSERT(error.status == LOCKED_INVALID && error.text[0] != '\0');
        FUZZ_ASSERT(!strstr(error.text, SECRET));
    }
    free(url);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The fuzzer learns the secret from comparisons, and may put it outside the password. */
    if (memmem(data, size, SECRET, strlen(SECRET)))
        return 0;
    char *text = strndup((const char *)data, size), *password = text;
    FUZZ_ASSERT(text);
    const char *url = strsep(&password, "\n");
    check_url(build_url(url, "", "", ""));
    if (password) {
        bool has_query = strchr(url, '?');
        check_url(build_url(url, has_query ? "&password=" : "?password=", password, ""));
        check_url(build_url(
            url, has_query ? "&sentinel_password=" : "?sentinel_password=", password, ""));
        check_url(build_url("redis://", "user:", password, "@host:6379/0?prefix=app"));
        check_url(build_url("rediss://", "", password, "@host"));
        check_url(build_url("zookeeper://", "user:", password, "@host/app?addr=other"));
        check_url(build_url("unix://", ":", password, "@/run/redis.sock"));
    }
    free(text);
    return 0;
}
