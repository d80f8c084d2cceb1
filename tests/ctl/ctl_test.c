#include "ctl_test.h"

#include <stdlib.h>
#include <unistd.h>

struct test_server *server;

static char *output_text;
static json_t *output_value;

int set_up_suite(void **) {
    char *path = format_string("%s:%s", LOCKEDCTL_DIRECTORY, getenv("PATH"));
    setenv("PATH", path, 1);
    free(path);
    /* ThreadSanitizer would otherwise sleep for a second at the end of each lockedctl. */
    const char *existing_options = getenv("TSAN_OPTIONS");
    char *options =
        format_string("%s atexit_sleep_ms=0", existing_options != nullptr ? existing_options : "");
    setenv("TSAN_OPTIONS", options, 1);
    free(options);
    server = server_start(nullptr);
    return 0;
}

int tear_down_suite(void **) {
    server_stop(server);
    return 0;
}

int set_up_test(void **) {
    server_execute(server, "FLUSHALL");
    set_locked_url(server->url, nullptr);
    char *directory = create_temporary_directory();
    int result = chdir(directory);
    free(directory);
    return result;
}

pid_t start_shell(const char *script) {
    unlink("output");
    return process_start((const char *const[]){"sh", "-c", script, nullptr}, "output");
}

int run_shell(const char *script) {
    return process_wait(start_shell(script));
}

const char *get_output(void) {
    free(output_text);
    output_text = file_read("output");
    return output_text;
}

void assert_shell(const char *script, int status, const char *expected_text) {
    int actual_status = run_shell(script);
    if (actual_status != status || strstr(get_output(), expected_text) == nullptr)
        fail_msg("%s\nexpected %d and \"%s\", got %d and: %s", script, status, expected_text,
                 actual_status, get_output());
}

json_t *get_json_output(void) {
    json_decref(output_value);
    output_value = json_loads(get_output(), JSON_ALLOW_NUL, nullptr);
    if (output_value == nullptr)
        fail_msg("not JSON: %s", get_output());
    return output_value;
}

void assert_members(json_t *value, const char *expected) {
    json_t *members = json_loads(expected, JSON_ALLOW_NUL, nullptr);
    assert_non_null(members);
    const char *name;
    json_t *member;
    json_object_foreach(members, name, member) {
        if (!json_equal(member, json_object_get(value, name)))
            fail_msg("\"%s\" differs from %s: %s", name, expected, get_output());
    }
    json_decref(members);
}

static pid_t read_pid(const char *path) {
    char *text = file_read(path);
    pid_t pid = (pid_t)strtol(text, nullptr, 10);
    free(text);
    return pid;
}

pid_t wait_for_pid_file(const char *path) {
    assert_becomes_true(read_pid(path) > 0);
    return read_pid(path);
}

/* A zombie counts as not running, because a container may have no init process to reap it. */
bool is_running(pid_t pid) {
    char *path = format_string("/proc/%d/stat", pid);
    char *status = file_read(path);
    bool running = status[0] != '\0' && strstr(status, ") Z ") == nullptr;
    free(status);
    free(path);
    return running;
}

void create_java_lock(struct test_server *target_server, const char *name) {
    server_execute(target_server, "HSET %s " JAVA_OWNER " 1", name);
    server_execute(target_server, "PEXPIRE %s 600000", name);
}

json_t *get_first_holder(json_t *entry) {
    return json_array_get(json_object_get(entry, "holders"), 0);
}
