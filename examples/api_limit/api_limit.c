/* api_limit CUSTOMER...
 *
 * Handles one request per argument. Each customer is limited to five a minute across all processes.
 * The limit only protects capacity, so requests are served while Redis is down. */
#include <locked/locked.h>

#include <inttypes.h>
#include <stdio.h>

THROTTLED(keys = "api:%s", rate = 5, per = 60 * 1000, on_outage = run)
static bool handle_request(const char *customer) {
    printf("%s: 200 OK\n", customer);
    return true;
}

static void print_rejection(const char *customer) {
    if (locked_last_status() == LOCKED_BUSY) {
        int64_t retry_seconds = (locked_retry_after() + 999) / 1000;
        printf("%s: 429 Too Many Requests, Retry-After: %" PRId64 "\n", customer, retry_seconds);
    } else {
        printf("%s: 500 %s\n", customer, locked_last_error());
    }
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!handle_request(argv[i]))
            print_rejection(argv[i]);
    }
    return 0;
}
