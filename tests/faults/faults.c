/* The faults of workers and of their links, which every store has. */
#include "faults/faults.h"

#include <signal.h>

constexpr int FAULTY_REQUEST_COUNT = 6; /* of each type */

void start_worker(struct environment *environment, int index) {
    int number = environment->shared_state->history.worker_count++;
    environment->worker_numbers[index] = number;
    environment->topology->backend->export_url(environment, index);
    environment->worker_pids[index] = child_start(worker_main, environment->shared_state, number);
}

void do_nothing(struct injection *) {
}

/* Faults of worker processes */

static struct worker *get_worker(const struct injection *injection) {
    struct environment *environment = injection->environment;
    return &environment->shared_state->history
                .workers[environment->worker_numbers[injection->worker_index]];
}

static void replace_worker(struct injection *injection, int expected_status) {
    int status = process_wait(injection->environment->worker_pids[injection->worker_index]);
    if (status != expected_status)
        get_worker(injection)->exit_status = status;
    start_worker(injection->environment, injection->worker_index);
}

static void kill_worker(struct injection *injection) {
    REQUIRE(kill(injection->environment->worker_pids[injection->worker_index], SIGKILL) == 0);
    replace_worker(injection, 128 + SIGKILL);
}

static void exit_worker(struct injection *injection) {
    get_worker(injection)->must_exit = true;
    replace_worker(injection, 0);
}

static void pause_worker(struct injection *injection) {
    process_pause(injection->environment->worker_pids[injection->worker_index]);
}

static void resume_worker(struct injection *injection) {
    process_resume(injection->environment->worker_pids[injection->worker_index]);
}

/* Network faults */

static void refuse_connections(struct injection *injection) {
    proxy_refuse(injection->link);
}

static void discard_traffic(struct injection *injection) {
    proxy_discard_traffic(injection->link);
}

static void discard_replies(struct injection *injection) {
    proxy_discard_replies(injection->link);
}

static void stall_link(struct injection *injection) {
    proxy_stall(injection->link);
}

static void delay_link(struct injection *injection) {
    int request_us = draw_random(&injection->environment->prng, TIMEOUT_MS * (int)MS / 3);
    proxy_delay(injection->link, request_us,
                draw_random(&injection->environment->prng, TIMEOUT_MS * (int)MS / 3));
}

static void drop_replies(struct injection *injection) {
    for (int i = 0; i < FAULTY_REQUEST_COUNT; i++) {
        proxy_drop_reply(injection->link, "key:");
        proxy_drop_request(injection->link, "key:");
        proxy_drop_reply(injection->link, injection->key);
    }
}

static void deliver_late(struct injection *injection) {
    for (int i = 0; i < FAULTY_REQUEST_COUNT; i++) {
        proxy_delay_request(injection->link,
                            "key:", draw_random(&injection->environment->prng, 2 * TIMEOUT_MS));
        proxy_delay_reply(injection->link,
                          "key:", draw_random(&injection->environment->prng, 2 * TIMEOUT_MS));
    }
}

static void heal_link(struct injection *injection) {
    proxy_clear_faults(injection->link);
}

const struct fault_kind common_fault_kinds[] = {
    {"kill a worker", FAULT_OF_WORKER, ON_ALL, kill_worker, do_nothing},
    {"exit inside a body", FAULT_OF_WORKER, ON_ALL, exit_worker, do_nothing},
    {"pause a worker", FAULT_OF_WORKER, ON_ALL, pause_worker, resume_worker},

    {"refuse connections", FAULT_OF_SERVERS, ON_ALL, refuse_connections, heal_link},
    {"drop all traffic", FAULT_OF_SERVERS, ON_ALL, discard_traffic, heal_link},
    {"swallow replies", FAULT_OF_SERVERS, ON_ALL, discard_replies, heal_link},
    {"stall a link", FAULT_OF_SERVERS, ON_ALL, stall_link, heal_link},
    {"delay a link", FAULT_OF_SERVERS, ON_ALL, delay_link, heal_link},
    {"drop requests and replies", FAULT_OF_SERVERS, ON_ALL, drop_replies, heal_link},
    {"deliver requests and replies late", FAULT_OF_SERVERS, ON_ALL, deliver_late, heal_link},
    {},
};
