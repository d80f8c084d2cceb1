#include "zookeeper_store/fixture.h"

struct zookeeper_ensemble *ensemble;
struct fault_proxy *proxy;
struct locked_client *client_a, *client_b;
char chroot_path[32];

static struct CMUnitTest tests[48];
static size_t test_count;
static struct locked_client *clients[8];
static size_t client_count;

char *format_url(int port, const char *credentials, const char *settings) {
    return format_string("zookeeper://%s127.0.0.1:%d%s?prefix=&%s", credentials, port, chroot_path,
                         settings);
}

struct locked_client *open_client(int port, const char *credentials, const char *settings) {
    REQUIRE(client_count < COUNT_OF(clients));
    char *url = format_url(port, credentials, settings);
    REQUIRE(locked_client_open(url, &clients[client_count]) == LOCKED_OK);
    free(url);
    return clients[client_count++];
}

int count_nodes(void) {
    return ensemble_count_nodes(ensemble, chroot_path);
}

int count_children(const char *key) {
    char *path = format_string("%s/%s", chroot_path, key);
    int count = ensemble_count_nodes(ensemble, path);
    free(path);
    return count;
}

void check_status(enum locked_status status, enum locked_status expected, const char *file,
                  int line) {
    if (status != expected)
        fail_msg("%s:%d: the status is %s, expected %s. %s", file, line, locked_status_name(status),
                 locked_status_name(expected), locked_last_error());
}

static int set_up(void **) {
    static int chroot_count;
    snprintf(chroot_path, sizeof chroot_path, "/tests/%d", ++chroot_count);
    char *url = format_url(ensemble->servers[0].port, "", "timeout=20000");
    set_locked_url(url, nullptr);
    free(url);
    client_a = open_client(proxy_get_port(proxy), "", "timeout=20000");
    client_b = open_client(ensemble->servers[0].port, "", "timeout=20000");
    return 0;
}

static int tear_down(void **) {
    proxy_clear_faults(proxy);
    int failure_count = locked_unwind(0) != LOCKED_OK;
    while (client_count > 0)
        failure_count += locked_client_close(clients[--client_count], TEST_TIMEOUT_MS) != LOCKED_OK;
    return failure_count;
}

void register_test(const char *test_name, CMUnitTestFunction test) {
    REQUIRE(test_count < COUNT_OF(tests));
    tests[test_count++] = (struct CMUnitTest){test_name, test, set_up, tear_down, nullptr};
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    ensemble = ensemble_start(nullptr);
    proxy = ensemble->servers[0].proxy;
    int failure_count = cmocka_run_group_tests(tests, nullptr, nullptr);
    ensemble_stop(ensemble);
    return failure_count;
}
