#include "config/settings.h"
#include "config/url.h"
#include "unit.h"

static struct settings parse_valid_url(const char *url) {
    struct settings settings;
    struct error error;
    if (!locked_settings_parse(url, &settings, &error))
        fail_msg("%s: %s", url, error.text);
    return settings;
}

/* Passwords in these tests are made of "XX" and "YY". */
static void assert_refused(const char *url, const char *reason) {
    struct settings settings;
    struct error error;
    if (locked_settings_parse(url, &settings, &error))
        fail_msg("accepted %s", url);
    assert_int_equal(error.status, LOCKED_INVALID);
    if (strstr(error.text, reason) == nullptr || strstr(error.text, "XX") != nullptr ||
        strstr(error.text, "YY") != nullptr)
        fail_msg("%s: %s", url, error.text);
}

static const char *get_text_or_dash(const char *text) {
    return text != nullptr ? text : "-";
}

static void defaults_are_the_documented_ones(void **) {
    struct settings settings = parse_valid_url("redis://db");
    assert_string_equal(settings.prefix, "lock:");
    assert_int_equal(settings.watchdog_ms, 30000);
    assert_int_equal(settings.timeout_ms, 3000);
    assert_int_equal(settings.topology, TOPOLOGY_SINGLE);
    assert_int_equal(settings.replicas, -1);
    assert_int_equal(settings.address_count, 1);
    assert_true(settings.java_peers);
    assert_false(settings.allow_eviction || settings.tls);
    locked_settings_free(&settings);
}

static void common_url_forms_are_parsed(void **) {
    static const char *const cases[][2] = {
        /* user, password, host, port, database, prefix */
        {"redis://db", "- - db 6379 0 lock:"},
        {" \tREDIS://db:7000/\r\n", "- - db 7000 0 lock:"},
        {"redis://my_db.local/3/?", "- - my_db.local 6379 3 lock:"},
        {"redis://[::1]:7000/2", "- - ::1 7000 2 lock:"},
        {"redis://:pw@db", "- pw db 6379 0 lock:"},
        {"redis://pw@db", "- pw db 6379 0 lock:"},
        {"redis://:@db", "- - db 6379 0 lock:"},
        {"redis://app:@db", "app  db 6379 0 lock:"},
        {"redis://app@db?password=a+b=", "app a+b= db 6379 0 lock:"},
        {"redis://a%3Ab:%40%2F%23%3F%25@db", "a:b @/#?% db 6379 0 lock:"},
        {"redis://app:p@s:s[{^ é@[::1]", "app p@s:s[{^ é ::1 6379 0 lock:"},
        {"redis://db?prefix=app:{x}[1]&&db=4&", "- - db 6379 4 app:{x}[1]"},
        {"redis://db?prefix=", "- - db 6379 0 "},
        {"unix:///run/my redis@1/r%2Esock", "- - /run/my redis@1/r.sock 0 0 lock:"},
        {"unix:///r.sock?user=app&password=p@w&db=1", "app p@w /r.sock 0 1 lock:"},
        {"UNIX://app:pw@/r.sock/", "app pw /r.sock 0 0 lock:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings = parse_valid_url(cases[i][0]);
        char text[128];
        snprintf(text, sizeof text, "%s %s %s %d %d %s", get_text_or_dash(settings.user),
                 get_text_or_dash(settings.password), settings.addresses[0].host,
                 settings.addresses[0].port, (int)settings.database, settings.prefix);
        assert_string_equal(text, cases[i][1]);
        locked_settings_free(&settings);
    }
}

static void every_setting_reaches_its_member(void **) {
    struct settings settings = parse_valid_url(
        "rediss://a?topology=Sentinel&addr=b:1&addr=[::2]&master_name=m&sentinel_user=su&"
        "sentinel_password=sp&tls_ca=ca&tls_cert=crt&tls_key=key&tls_server_name=n&"
        "watchdog=900&timeout=50&replicas=2&allow_eviction=yes&java_peers=0");
    char text[128];
    snprintf(text, sizeof text, "%d %s:%d %s:%d %s %s %s %s %s %s %s", settings.addresses[0].port,
             settings.addresses[1].host, settings.addresses[1].port, settings.addresses[2].host,
             settings.addresses[2].port, settings.master_name, settings.sentinel_user,
             settings.sentinel_password, settings.tls_ca, settings.tls_cert, settings.tls_key,
             settings.tls_server_name);
    assert_string_equal(text, "26379 b:1 ::2:26379 m su sp ca crt key n");
    assert_int_equal(settings.watchdog_ms, 900);
    assert_int_equal(settings.timeout_ms, 50);
    assert_int_equal(settings.replicas, 2);
    assert_true(settings.tls && settings.allow_eviction && !settings.java_peers);
    locked_settings_free(&settings);
}

static void errors_name_the_setting_and_omit_passwords(void **) {
    static const char *const cases[][2] = {
        {nullptr, "NULL"},
        {"", "must start with redis://"},
        {":XX@db:6379", "must start with redis://"},
        {"\"redis://:XX@db\"", "must start with redis://"},
        {"redis://", "no host"},
        {"redis://:XX@", "no host"},
        {"redis://app:XX", "host:port"},
        {"redis://::1", "[IPv6]:port"},
        {"redis://db:0", "1 to 65535"},
        {"redis://db:65536", "1 to 65535"},
        {"redis://a,b", "addr="},
        {"redis://db\n?password=XX", "line break"},
        {"redis://:XX/YY@db", "%2F"},
        {"redis://app:12?prefix=XX@db", "%3F"},
        {"redis://:XX@YY/1@db", "%2F"},
        {"redis://:XX#YY@db", "%23"},
        {"redis://:XX%YY@db", "%25"},
        {"redis://:XX%00YY@db", "%00"},
        {"redis://db?password=XX&YY=1", "%26"},
        {"redis://db?password:XX=", "name=value"},
        {"redis://db?XX", "name=value"},
        {"redis://db?db=1;password=XX", "db takes a number"},
        {"unix:///run/r.sock&password=XX", "password= is inside"},
        {"redis://a?topology=sentinel&master_name=m;sentinel_password=XX", "password= is inside"},
        {"rediss://db?tls_ca=ca.pem?password=XX", "password= is inside"},
        {"redis://db?pasword=XX", "did you mean password?"},
        {"redis://db?masterName=m", "did you mean master_name?"},
        {"redis://db?password_file=XX", "password_file: No such file"},
        {"redis://:XX@db?password=YY", "password is given twice"},
        {"redis://db?password=XX&password_file=YY", "not both"},
        {"redis://db/1?db=1", "db is given twice"},
        {"redis://db/x", "db takes a number"},
        {"redis://db?watchdog=30", "milliseconds from 100 to"},
        {"redis://db?timeout=3s", "milliseconds from 10 to"},
        {"redis://db?timeout=99999999999999999999", "milliseconds from 10 to"},
        {"redis://db?replicas=-1", "a number from 0"},
        {"redis://db?allow_eviction", "true or false"},
        {"redis://db?topology=redlock", "cluster, proxy or quorum"},
        {"unix://run/r.sock", "absolute path"},
        {"unix://:XX/YY@/r.sock", "%2F"},
        {"unix:///", "no socket"},
        {"redis://a?topology=cluster&addr=redis://:XX@b", "%40"},
        {"redis://a?topology=cluster&addr=redis://b", "host:port"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void conflicting_settings_are_refused(void **) {
    static const char *const cases[][2] = {
        {"redis://a?topology=sentinel", "needs master_name"},
        {"redis://a?master_name=m", "needs topology=sentinel"},
        {"redis://a?sentinel_password=XX", "needs topology=sentinel"},
        {"redis://a?addr=b", "needs a topology"},
        {"redis://a/1?topology=proxy", "only database 0"},
        {"redis://a?topology=proxy&replicas=1", "cannot wait for replicas"},
        {"redis://a?topology=quorum&addr=b", "at least 3"},
        {"redis://a?topology=quorum&addr=b&addr=A:6379", "addresses 1 and 3"},
        {"redis://a?tls_ca=ca.pem", "needs rediss://"},
        {"rediss://a?tls_cert=c.pem", "must be given together"},
        {"rediss://a?topology=replicated&addr=/r.sock", "Unix socket"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void memory_urls_take_only_store_independent_settings(void **) {
    static const char *const equivalent_urls[] = {"memory://", " MEMORY:///\n", "memory://?"};
    for (size_t i = 0; i < COUNT_OF(equivalent_urls); i++) {
        struct settings settings = parse_valid_url(equivalent_urls[i]);
        assert_int_equal(settings.store_type, STORE_MEMORY);
        assert_string_equal(settings.prefix, "lock:");
        assert_int_equal(settings.address_count, 0);
        assert_int_equal(settings.restart_grace_ms, 0);
        locked_settings_free(&settings);
    }
    struct settings settings = parse_valid_url("memory://?prefix=a@{b}:&watchdog=200&timeout=50");
    assert_string_equal(settings.prefix, "a@{b}:");
    assert_int_equal(settings.watchdog_ms, 200);
    assert_int_equal(settings.timeout_ms, 50);
    locked_settings_free(&settings);
    static const char *const cases[][2] = {
        {"memory:", "valkeys://, unix://, zookeeper:// or memory://"},
        {"memory://db", "takes no host"},
        {"memory:///1", "takes no host"},
        {"memory://:XX@", "takes no host"},
        {"memory://?replicas=1", "replicas does not apply to memory://"},
        {"memory://?password_file=XX", "password_file does not apply to memory://"},
        {"memory://?tls_ca=ca.pem", "tls_ca does not apply to memory://"},
        {"memory://?watchdg=200", "did you mean watchdog?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void zookeeper_url_forms_are_parsed(void **) {
    static const char *const cases[][2] = {
        /* user, password, chroot, last address */
        {"zookeeper://zk", "- -  zk:2181"},
        {" ZooKeeper://zk:2182/\n", "- -  zk:2182"},
        {"zookeeper://[::1]/apps/locks//", "- - /apps/locks ::1:2181"},
        {"zookeeper://a/7?addr=b&addr=[::2]:2183", "- - /7 ::2:2183"},
        {"zookeeper://app:p%40:s@a/caf%C3%A9 1/...", "app p@:s /café 1/... a:2181"},
        {"zookeeper://app@a/zookeepers?password=pw&addr=b", "app pw /zookeepers b:2181"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings = parse_valid_url(cases[i][0]);
        const struct address *last = &settings.addresses[settings.address_count - 1];
        char text[128];
        snprintf(text, sizeof text, "%s %s %s %s:%d", get_text_or_dash(settings.user),
                 get_text_or_dash(settings.password), settings.chroot, last->host, last->port);
        assert_string_equal(text, cases[i][1]);
        assert_int_equal(settings.store_type, STORE_ZOOKEEPER);
        locked_settings_free(&settings);
    }
}

static void invalid_zookeeper_urls_are_refused(void **) {
    static const char *const cases[][2] = {
        {"a:2181,b:2181/app", "zookeeper://HOST1:2181/CHROOT?addr=HOST2"},
        {"zk://app:XX@a", "zookeeper://HOST1:2181/CHROOT?addr=HOST2"},
        {"zookeeper://app:XX@a:2181,b:2181/app", "zookeeper://HOST1:2181/CHROOT?addr=HOST2"},
        {"zookeeper://a,b", "zookeeper://HOST1:2181/CHROOT?addr=HOST2"},
        {"zookeeper://a?addr=b,c", "zookeeper://HOST1:2181/CHROOT?addr=HOST2"},
        {"zookeeper://a/app,b:2181", "separators"},
        {"zookeeper://a/app&addr=b", "separators"},
        {"zookeeper://a/app/password=XX", "password= is inside"},
        {"zookeeper://a//app", "segment"},
        {"zookeeper://a/app/../other", "segment"},
        {"zookeeper://a/app%2F", "segment"},
        {"zookeeper://a/zookeeper/quota", "/zookeeper"},
        {"zookeeper://a/%01", "character"},
        {"zookeeper://a/%FF", "character"},
        {"zookeeper://a/\uE000", "character"},
        {"zookeeper://a/\U0001F512", "character"},
        {"zookeeper://XX@a", "both a user and a password"},
        {"zookeeper://app:@a", "both a user and a password"},
        {"zookeeper://a?user=app", "both a user and a password"},
        {"zookeeper://a%3AXX:YY@a", "colon"},
        {"zookeeper://a?addr=/run/zk.sock", "Unix socket"},
        {"zookeeper://a?db=1", "db does not apply to ZooKeeper"},
        {"zookeeper://a?topology=quorum", "topology does not apply to ZooKeeper"},
        {"zookeeper://a?tls_ca=ca.pem", "tls_ca does not apply to ZooKeeper"},
        {"zookeeper://a?sessionTimeout=4000", "watchdog is the session timeout"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void sizes_are_limited(void **) {
    static char url[URL_MAX_SIZE + 2];
    snprintf(url, sizeof url, "unix:///%0107d", 0);
    assert_refused(url, "at most 107 bytes");
    snprintf(url, sizeof url, "redis://db?prefix=%01025d", 0);
    assert_refused(url, "0 to 1024 bytes");
    memset(url, 'a', URL_MAX_SIZE + 1);
    assert_refused(url, "more than 16384 bytes");
}

static const char *make_url_with_password_file(FILE *file, struct locked_bytes contents) {
    static char url[64];
    assert_int_equal(ftruncate(fileno(file), 0), 0);
    assert_int_equal(pwrite(fileno(file), contents.data, contents.size, 0), contents.size);
    snprintf(url, sizeof url, "redis://app@db?password_file=/dev/fd/%d", fileno(file));
    return url;
}

static void common_password_file_formats_are_read(void **) {
    static const char *const saved[] = {"p w#", "p w#\n", "p w#\r\n\r\n", "\xef\xbb\xbfp w#\r\n"};
    FILE *file = tmpfile();
    assert_non_null(file);
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        struct settings settings =
            parse_valid_url(make_url_with_password_file(file, to_bytes(saved[i])));
        assert_string_equal(settings.user, "app");
        assert_string_equal(settings.password, "p w#");
        locked_settings_free(&settings);
    }
    assert_refused(make_url_with_password_file(file, to_bytes("\n")), "empty");
    assert_refused(make_url_with_password_file(file, to_bytes("XX\nYY\n")), "more than one line");
    assert_refused(make_url_with_password_file(file, (struct locked_bytes){"X\0X\0", 4}), "UTF-8");
    fclose(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_the_documented_ones),
        cmocka_unit_test(common_url_forms_are_parsed),
        cmocka_unit_test(every_setting_reaches_its_member),
        cmocka_unit_test(errors_name_the_setting_and_omit_passwords),
        cmocka_unit_test(conflicting_settings_are_refused),
        cmocka_unit_test(memory_urls_take_only_store_independent_settings),
        cmocka_unit_test(zookeeper_url_forms_are_parsed),
        cmocka_unit_test(invalid_zookeeper_urls_are_refused),
        cmocka_unit_test(sizes_are_limited),
        cmocka_unit_test(common_password_file_formats_are_read),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
