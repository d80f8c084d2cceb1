/* Runs woven code against a real server. */
#include "fixture.h"

#include <stdio.h>

struct fixture fixture;

int reset_fixture(void **state) {
    (void)state;
    fixture = (struct fixture){.server = fixture.server};
    server_execute(fixture.server, "FLUSHALL");
    return 0;
}

void expect_held_bytes(const void *key, size_t size) {
    fixture.bodies_run++;
    if (server_get_integer(fixture.server, "EXISTS lock:%b", key, size) != 1)
        fail_msg("expected lock:%s, but Redis has: %s", (const char *)key,
                 server_get_text(fixture.server, "KEYS *"));
}

void expect_held(const char *format, ...) {
    char key[1024];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(key, sizeof key, format, arguments);
    va_end(arguments);
    assert_in_range(size, 1, sizeof key - 1);
    expect_held_bytes(key, (size_t)size);
}

void record_body_run(void) {
    fixture.bodies_run++;
    snprintf(fixture.keys, sizeof fixture.keys, "%s", server_get_text(fixture.server, "KEYS *"));
    fixture.ttl = server_get_integer(fixture.server, "PTTL lock:ttl");
}

int append_trace(int letter) {
    fixture.trace[strlen(fixture.trace)] = (char)letter;
    return letter;
}

int main(void) {
    fixture.server = server_start(NULL);
    set_locked_url(fixture.server->url, NULL);
    int failures = run_key_tests() + run_shape_tests();
    failures += locked_shutdown(0) != LOCKED_OK;
    server_stop(fixture.server);
    return failures != 0;
}
