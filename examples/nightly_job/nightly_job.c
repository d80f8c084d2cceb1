/* Start this from cron on every host: one of them runs the job. With `wait=0` the others skip it.
 * `at_least` keeps the key after a short job, so a host whose clock is behind does not repeat it.
 */
#include <locked/locked.h>

#include <stdio.h>
#include <stdlib.h>

#define MINUTE_MS 60'000

LOCKED(keys = "job:invoices", wait = 0, at_least = 10 * MINUTE_MS)
static int send_invoices() {
    puts("invoices sent");
    return 0;
}

int main() {
    int result = send_invoices();
    switch (locked_last_status()) {
    case LOCKED_OK:
        return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    case LOCKED_BUSY:
        puts("skipped: another host holds the lock");
        return EXIT_SUCCESS;
    default: /* an outage does not imply that another host ran the job */
        fprintf(stderr, "%s\n", locked_last_error());
        return EXIT_FAILURE;
    }
}
