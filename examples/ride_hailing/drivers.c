/* Drivers, one process each, race for the same orders. Prints how many were assigned twice. */
#include "orders.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int DRIVER_COUNT = 8;

static int run_driver(long driver_id) {
    for (long order_id = 0; order_id < ORDER_COUNT; order_id++) {
        if (take_order(order_id, driver_id) != 0) {
            perror("take_order");
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

/* The drivers start together, when the last write end of the pipe closes. */
static bool run_drivers() {
    int start_pipe[2];
    if (pipe(start_pipe) != 0)
        return false;
    bool ok = true;
    for (long driver_id = 1; ok && driver_id <= DRIVER_COUNT; driver_id++) {
        pid_t pid = fork();
        if (pid == 0) {
            close(start_pipe[1]);
            exit(read(start_pipe[0], &(char){}, 1) == 0 ? run_driver(driver_id) : EXIT_FAILURE);
        }
        ok = pid > 0;
    }
    close(start_pipe[1]);
    close(start_pipe[0]);
    for (int status; wait(&status) > 0;)
        ok = ok && status == 0;
    return ok;
}

int main() {
    orders = mmap(nullptr, ORDER_COUNT * sizeof *orders, PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (orders == MAP_FAILED || !run_drivers()) {
        fputs("mmap, pipe, fork or a driver process failed\n", stderr);
        return EXIT_FAILURE;
    }
    int taken_count = 0;
    int double_booked_count = 0;
    for (int i = 0; i < ORDER_COUNT; i++) {
        taken_count += orders[i].confirmation_count > 0;
        double_booked_count += orders[i].confirmation_count > 1;
    }
    printf("%d drivers, %d orders taken, double bookings: %d\n", DRIVER_COUNT, taken_count,
           double_booked_count);
    return EXIT_SUCCESS;
}
