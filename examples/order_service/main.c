/* An order service, of which any number of instances share one Redis and one PostgreSQL.
 * `./run orders` starts it, and docs/recipes.md explains it. */
#include "api.h"
#include "credentials.h"
#include "database.h"
#include "http.h"
#include "orders.h"
#include "worker.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int print_usage() {
    fputs("usage: order_service --create-schema\n"
          "       order_service PORT [SECONDS_TO_PAY]\n"
          "PORT is from 1 to 65535, or 0 for any. SECONDS_TO_PAY is from 1 to 2147483647.\n"
          "DATABASE_URL must be set, and LOCKED_URL to serve.\n",
          stderr);
    return 2;
}

static int serve_until_signal(uint16_t port) {
    /* Blocked before any thread starts, so that only sigwait() receives them. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    configure_credentials();
    port = start_http_server(port, route_request);
    if (port == 0 || !start_worker()) {
        fputs("order_service: cannot start\n", stderr);
        return EXIT_FAILURE;
    }
    printf("listening on http://127.0.0.1:%d\n", port);
    fflush(stdout);
    sigwait(&signals, &(int){});

    /* From here on, requests that need a lock get 503, and running bodies finish. */
    if (!stop_worker())
        return EXIT_FAILURE;
    stop_http_server();
    close_database();
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3 || !getenv("DATABASE_URL"))
        return print_usage();
    if (argc == 2 && strcmp(argv[1], "--create-schema") == 0)
        return create_schema() ? EXIT_SUCCESS : EXIT_FAILURE;
    int64_t port = parse_integer(argv[1]);
    if (argc == 3)
        payment_timeout_seconds = parse_integer(argv[2]);
    if (port < 0 || port > UINT16_MAX || payment_timeout_seconds < 1 ||
        payment_timeout_seconds > INT32_MAX || !getenv("LOCKED_URL"))
        return print_usage();
    return serve_until_signal((uint16_t)port);
}
