#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "core/fd_registry.h"
#include "core/spin.h"
#include "unit.h"

struct probe {
    struct loop_task task;
    _Atomic nanos ran_at;
    atomic_int position; /* among all runs */
    atomic_int runs;
};

static void record_run(struct loop_task *task) {
    static int positions;
    struct probe *probe = CONTAINER_OF(task, struct probe, task);
    probe->ran_at = read_clock();
    probe->position = ++positions;
    probe->runs++;
}

static void do_nothing(void *) {
}

static void a_task_runs_once_at_its_earliest_due_time(void **) {
    static struct probe probe = {.task.run = record_run};
    nanos due = read_clock() + 50 * MILLISECOND;
    locked_loop_schedule(&probe.task, due + 3600 * SECOND);
    locked_loop_call(do_nothing, nullptr);
    locked_loop_schedule(&probe.task, due);
    locked_loop_schedule(&probe.task, due + 3600 * SECOND);
    assert_becomes_true(probe.runs == 1);
    assert_true(probe.ran_at >= due);
    locked_loop_cancel(&probe.task);
}

static void spinning_times_out_and_loses_no_task(void **) {
    static struct probe probe = {.task.run = record_run};
    static const atomic_bool is_done = false;
    for (int i = 1; i <= 30; i++) {
        locked_loop_spin_until(&is_done); /* the loop is about to stop spinning too */
        locked_loop_schedule(&probe.task, i % 2 == 0 ? 0 : read_clock() + SPIN_TIME);
        assert_becomes_true(probe.runs == i);
    }
}

static void unsuccessful_spins_double_the_skip_count(void **) {
    struct spin_backoff backoff = {};
    for (int expected = 0; expected < 16; expected = 2 * expected + 1) {
        locked_spin_end(&backoff, false);
        int skip_count = 0;
        while (!locked_spin_begin(&backoff))
            skip_count++;
        assert_int_equal(skip_count, expected);
    }
    locked_spin_end(&backoff, true);
    assert_true(locked_spin_begin(&backoff));
}

static struct probe queued[100];

static void schedule_all_and_cancel_the_last(void *due) {
    for (size_t i = 0; i < COUNT_OF(queued); i++) {
        queued[i].task.run = record_run;
        queued[i].runs = 0;
        locked_loop_schedule(&queued[i].task, *(nanos *)due);
    }
    locked_loop_cancel(&queued[COUNT_OF(queued) - 1].task);
}

static void tasks_due_together_keep_their_order(void **) {
    nanos times[] = {read_clock() + 20 * MILLISECOND, 0};
    for (size_t round = 0; round < COUNT_OF(times); round++) {
        locked_loop_call(schedule_all_and_cancel_the_last, &times[round]);
        assert_becomes_true(queued[98].runs == 1);
        locked_loop_call(do_nothing, nullptr);
        for (int i = 0; i < 99; i++)
            assert_int_equal(queued[i].position, queued[0].position + i);
        assert_int_equal(queued[99].runs, 0);
    }
}

static struct loop_watch watches[2];
static atomic_int ready_calls;

static void unwatch_both(struct loop_watch *watch, uint32_t events) {
    REQUIRE(events == EPOLLIN && watch->events == EPOLLIN);
    locked_loop_unwatch(&watches[0]);
    locked_loop_unwatch(&watches[1]);
    ready_calls++;
}

static void watch_two_ready_descriptors(void *) {
    ready_calls = 0;
    for (size_t i = 0; i < COUNT_OF(watches); i++) {
        struct error error;
        int fd = eventfd(1, EFD_CLOEXEC);
        watches[i] = (struct loop_watch){.ready = unwatch_both};
        REQUIRE(locked_loop_watch(&watches[i], fd, EPOLLOUT, &error));
        REQUIRE(locked_loop_watch(&watches[i], fd, EPOLLIN, &error));
    }
}

static void unwatching_drops_events_already_collected(void **) {
    locked_loop_call(watch_two_ready_descriptors, nullptr);
    assert_becomes_true(ready_calls > 0);
    locked_loop_call(do_nothing, nullptr);
    assert_int_equal(ready_calls, 1);
    close(watches[0].fd);
    close(watches[1].fd);
}

static void spin(struct loop_task *task) {
    locked_loop_schedule(task, 0);
}

static void cancel(void *task) {
    locked_loop_cancel(task);
}

static void a_spinning_task_starves_neither_io_nor_timers(void **state) {
    static struct loop_task spinner = {.run = spin};
    static struct probe timed = {.task.run = record_run};
    locked_loop_schedule(&spinner, 0);
    locked_loop_schedule(&timed.task, read_clock() + 5 * MILLISECOND);
    unwatching_drops_events_already_collected(state);
    assert_becomes_true(timed.runs == 1);
    locked_loop_call(cancel, &spinner);
}

static void count_call(void *calls) {
    REQUIRE(locked_loop_is_current());
    ++*(int *)calls;
}

static void call_again(void *calls) {
    locked_loop_call(count_call, calls);
}

static int call_repeatedly(void *calls, int) {
    for (int i = 0; i < 500; i++)
        locked_loop_call(call_again, calls);
    return 0;
}

static void concurrent_calls_lose_no_wakeup(void **) {
    int calls = 0;
    tasks_run(4, call_repeatedly, &calls);
    assert_int_equal(calls, 2000);
    assert_false(locked_loop_is_current());
}

static atomic_int raised_calls;

static void count_signal_callback(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    REQUIRE(locked_loop_is_current() && sigismember(&blocked, SIGTERM));
    raised_calls++;
}

static void raise_on_loop(int number) {
    (void)number;
    locked_loop_schedule_from_signal(count_signal_callback);
}

static void a_signal_handler_reaches_the_loop_only_while_it_runs(void **state) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = raise_on_loop}, nullptr);
    raise(SIGUSR1);
    assert_int_equal(start_loop(state), 0);
    locked_loop_call(do_nothing, nullptr);
    assert_int_equal(raised_calls, 0);
    raise(SIGUSR1);
    assert_becomes_true(raised_calls == 1);
    stop_loop(state);
}

static void the_last_release_leaves_no_thread_or_descriptor(void **state) {
    int descriptors = count_descriptors();
    assert_int_equal(start_loop(state), 0);
    assert_int_equal(start_loop(state), 0);
    int threads = count_threads();
    stop_loop(state);
    locked_loop_call(do_nothing, nullptr);
    stop_loop(state);
    assert_becomes_true(count_threads() < threads);
    assert_int_equal(count_descriptors(), descriptors);
}

static struct probe inherited[3];
static int adopted_fd;
static int users_fd;

static int check_child(void) {
    REQUIRE(fcntl(adopted_fd, F_GETFD) == -1 && fcntl(users_fd, F_GETFD) != -1);
#ifndef __SANITIZE_THREAD__ /* which cannot start a thread in such a child */
    REQUIRE(start_loop(nullptr) == 0);
    locked_loop_schedule(&inherited[1].task, 0);
    locked_loop_cancel(&inherited[2].task);
    WAIT_UNTIL(inherited[1].runs == 1);
    stop_loop(nullptr);
#endif
    return inherited[0].runs;
}

static void a_forked_child_inherits_no_loop_state(void **) {
    users_fd = locked_fd_register(eventfd(0, EFD_CLOEXEC));
    adopted_fd = locked_fd_register(eventfd(0, EFD_CLOEXEC));
    locked_fd_close(users_fd);
    assert_int_equal(eventfd(0, EFD_CLOEXEC), users_fd);
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        inherited[i].task.run = record_run;
        locked_loop_schedule(&inherited[i].task, read_clock() + 3600 * SECOND);
    }
    locked_loop_call(do_nothing, nullptr);
    assert_int_equal(run_in_forked_child(check_child), 0);
    locked_loop_schedule(&inherited[0].task, 0);
    assert_becomes_true(inherited[0].runs == 1);
    assert_int_equal(eventfd_write(adopted_fd, 1), 0);
    locked_fd_close(adopted_fd);
    close(users_fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_task_runs_once_at_its_earliest_due_time),
        LOOP_TEST(spinning_times_out_and_loses_no_task),
        cmocka_unit_test(unsuccessful_spins_double_the_skip_count),
        LOOP_TEST(tasks_due_together_keep_their_order),
        LOOP_TEST(unwatching_drops_events_already_collected),
        LOOP_TEST(a_spinning_task_starves_neither_io_nor_timers),
        LOOP_TEST(concurrent_calls_lose_no_wakeup),
        cmocka_unit_test(a_signal_handler_reaches_the_loop_only_while_it_runs),
        cmocka_unit_test(the_last_release_leaves_no_thread_or_descriptor),
        LOOP_TEST(a_forked_child_inherits_no_loop_state),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
