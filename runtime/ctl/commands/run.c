/* lockedctl run: runs a command while holding a lock. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <locked/client.h>
#include <locked/lock.h>
#include <locked/log.h>
#include <locked/owner.h>

#include "core/bytes.h"
#include "ctl/output.h"
#include "ctl/process/supervisor.h"
#include "ctl/target.h"
#include "telemetry/log.h"

/* How long to retry an unanswered release or rollback before exiting. Otherwise the key stays
 * locked until its lease expires. */
static constexpr int SHUTDOWN_TIMEOUT_MS = 3000;

static void handle_loss(const char *, size_t, void *) {
    terminate_program();
}

static void print_log_message(const char *message, void *) {
    print_error(0, "%s", message);
}

static int report_loss(const struct arguments *arguments) {
    if (arguments->lock.at_most == 0)
        return report_last_error();
    return print_error(EXIT_LOST, "%s; --at-most ends the hold after %" PRId64 " ms",
                       locked_last_error(), arguments->lock.at_most);
}

static void export_token(struct locked_owner *owner) {
    char token[DECIMAL_SIZE + 1];
    snprintf(token, sizeof token, "%" PRIu64, locked_owner_token(owner));
    export_variable("LOCKED_TOKEN", token);
}

/* A signal cancels the wait, so that no queue entry or grant is left behind, and is stored in
 * `signal_number`. */
static enum locked_status acquire_lock(const char *key, const struct locked_options *options,
                                       int *signal_number) {
    struct locked_pending *pending;
    enum locked_status status = locked_lock_async(&key, 1, options, nullptr, nullptr, &pending);
    if (status != LOCKED_OK)
        return status;
    int fd = locked_pending_fd(pending);
    if (fd >= 0 && (*signal_number = wait_for_fd_or_signal(fd)) != 0)
        locked_cancel(pending);
    return locked_finish(pending);
}

static int run_under_lock(const struct arguments *arguments, const struct locked_options *options) {
    int signal_number = 0;
    enum locked_status status = acquire_lock(arguments->operand, options, &signal_number);
    if (signal_number != 0)
        return EXIT_SIGNALLED + signal_number;
    /* Prints nothing, like flock(1): cron would mail the message from every host that skips the
     * job. */
    if (status == LOCKED_BUSY)
        return (int)arguments->busy_exit_code;
    if (status != LOCKED_OK)
        return report_last_error();
    if (options->fenced)
        export_token(options->owner);
    int exit_code = run_program(arguments);
    status = locked_unlock(arguments->operand, options);
    if (status == LOCKED_LOST)
        return report_loss(arguments);
    return status == LOCKED_OK ? exit_code : print_error(exit_code, "%s", locked_last_error());
}

static int supervise_run(const struct arguments *arguments) {
    locked_on_lost(handle_loss, nullptr);
    /* Without a timeout, a wrong URL would never produce an error, so report the retries. */
    if (arguments->lock.wait == LOCKED_FOREVER) {
        locked_log_select_topic(LOG_RETRY);
        locked_set_log(print_log_message, nullptr);
    }
    struct locked_options options = arguments->lock;
    options.owner = check_allocation(locked_owner_new());
    int exit_code = run_under_lock(arguments, &options);
    locked_owner_free(options.owner);
    locked_shutdown(SHUTDOWN_TIMEOUT_MS);
    return exit_code;
}

int execute_run(const struct arguments *arguments) {
    int exit_code = configure_default_client(arguments);
    return exit_code == EXIT_OK ? run_supervisor(supervise_run, arguments) : exit_code;
}
