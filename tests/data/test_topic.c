#include "fixture.h"

#include <dlfcn.h>
#include <locked/semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

static const struct locked_object it = {"it", nullptr};

struct receiver {
    struct locked_subscription *subscription;
    atomic_int messages, gaps, last, out_of_order;
    atomic_bool held, unsubscribing, inside;
};

/* A message starts with its number. */
static void on_message(struct locked_bytes message, void *context) {
    struct receiver *receiver = context;
    receiver->inside = true;
    WAIT_UNTIL(!receiver->held);
    int number;
    memcpy(&number, message.data, sizeof number);
    receiver->out_of_order += number <= receiver->last;
    receiver->last = number;
    if (receiver->unsubscribing)
        locked_topic_unsubscribe(receiver->subscription);
    receiver->inside = false;
    receiver->messages++;
}

static void on_gap(void *context) {
    ((struct receiver *)context)->gaps++;
}

static void subscribe(struct receiver *receiver) {
    assert_ok(locked_topic_subscribe(it, (struct locked_subscriber){on_message, on_gap, receiver},
                                     &receiver->subscription));
}

static void publish(int number) {
    REQUIRE(locked_topic_publish(it, locked_binary(&number, sizeof number), nullptr) == LOCKED_OK);
}

static void every_subscriber_receives_every_message_in_order(void **) {
    struct receiver one = {0}, two = {0};
    subscribe(&one);
    subscribe(&two);
    for (int i = 1; i <= 600; i++)
        publish(i);
    assert_becomes_true(one.messages == 600 && two.messages == 600);
    locked_topic_unsubscribe(one.subscription);
    publish(601);
    assert_becomes_true(two.messages == 601);
    locked_topic_unsubscribe(two.subscription);
    assert_int_equal(one.messages, 600);
    assert_int_equal(one.out_of_order + two.out_of_order + one.gaps + two.gaps, 0);
    assert_becomes_true(sum_info_field("pubsub_channels") == 0);
    assert_number(locked_topic_publish(it, T("unheard"), &number), 0);
}

static void a_subscription_survives_a_reconnect_and_reports_a_gap(void **) {
    struct receiver receiver = {0};
    subscribe(&receiver);
    execute_on_all_servers("CLIENT KILL TYPE pubsub");
    assert_becomes_true(receiver.gaps == 1);
    publish(1);
    assert_becomes_true(receiver.messages == 1);
    locked_topic_unsubscribe(receiver.subscription);
}

static void a_slow_subscriber_has_a_bounded_backlog(void **) {
    enum {
        SIZE = 1 << 20,
        SENT = LOCKED_TOPIC_BACKLOG / SIZE + 6
    };
    struct receiver slow = {.held = true}, fast = {0};
    subscribe(&slow);
    subscribe(&fast);
    int *message = allocate_zeroed(SIZE);
    for (*message = 1; *message <= SENT; ++*message) {
        assert_ok(locked_topic_publish(it, locked_binary(message, SIZE), nullptr));
        assert_becomes_true(fast.messages == *message);
    }
    free(message);
    slow.held = false;
    assert_becomes_true(slow.gaps >= 1);
    publish(SENT + 1);
    assert_becomes_true(slow.last == SENT + 1);
    locked_topic_unsubscribe(slow.subscription);
    locked_topic_unsubscribe(fast.subscription);
    assert_in_range(slow.messages, SENT - 6, SENT - 1);
    assert_int_equal(slow.out_of_order + fast.gaps, 0);
}

static int unsubscribe(void *argument, int) {
    struct receiver *receiver = argument;
    locked_topic_unsubscribe(receiver->subscription);
    return receiver->inside;
}

static void unsubscribing_waits_for_the_callback(void **) {
    struct receiver receiver = {.held = true};
    subscribe(&receiver);
    publish(1);
    assert_becomes_true(receiver.inside);
    struct task *task = task_start(unsubscribe, &receiver, 0);
    sleep_ms(50);
    receiver.held = false;
    assert_int_equal(task_join(task), false);
}

static void a_callback_may_unsubscribe(void **) {
    static struct receiver receiver = {.held = true, .unsubscribing = true};
    subscribe(&receiver);
    publish(1);
    publish(2);
    receiver.held = false;
    assert_becomes_true(receiver.messages >= 1 && sum_info_field("pubsub_channels") == 0);
    assert_int_equal(receiver.messages, 1);
}

static void a_subscription_neither_delays_a_shutdown_nor_outlives_it(void **) {
    struct receiver receiver = {0};
    subscribe(&receiver);
    reconfigure_client(deployment->url, nullptr);
    assert_becomes_true(sum_info_field("pubsub_channels") == 0);
    locked_topic_unsubscribe(receiver.subscription);
}

static int unsubscribe_and_publish(void *argument) {
    struct receiver *inherited = argument, own = {0};
    locked_topic_unsubscribe(inherited->subscription);
    subscribe(&own);
    publish(1);
    WAIT_UNTIL(own.messages == 1);
    return inherited->messages;
}

static void a_forked_child_cannot_end_its_parents_subscription(void **) {
    skip_unless_forkable();
    struct receiver receiver = {0};
    subscribe(&receiver);
    assert_int_equal(run_forked(unsubscribe_and_publish, &receiver), 0);
    publish(2);
    assert_becomes_true(receiver.messages == 2);
    locked_topic_unsubscribe(receiver.subscription);
}

static void bad_arguments_are_refused(void **) {
    struct locked_subscription *subscription;
    assert_refused(locked_topic_subscribe(it, (struct locked_subscriber){0}, &subscription),
                   "callback");
    assert_refused(locked_topic_subscribe(locked_named(""),
                                          (struct locked_subscriber){.message = on_message},
                                          &subscription),
                   "name");
    assert_null(subscription);
    locked_topic_unsubscribe(nullptr);
}

static void slow_subscribers_leave_threads_for_others(void **) {
    struct receiver slow[6] = {0}, fast = {0};
    for (size_t i = 0; i < COUNT_OF(slow); i++) {
        slow[i].held = true;
        subscribe(&slow[i]);
    }
    subscribe(&fast);
    publish(1);
    assert_becomes_true(fast.messages == 1);
    locked_topic_unsubscribe(fast.subscription);
    for (size_t i = 0; i < COUNT_OF(slow); i++) {
        slow[i].held = false;
        locked_topic_unsubscribe(slow[i].subscription);
    }
}

static void a_reconfiguration_ends_subscriptions_while_a_release_is_pending(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    reconfigure_client(deployment->url, "timeout=500");
    struct receiver receiver = {0};
    struct locked_subscriber subscriber = {on_message, on_gap, &receiver};
    assert_becomes_true(locked_topic_subscribe(it, subscriber, &receiver.subscription) ==
                        LOCKED_OK);
    execute_on_all_servers("CLIENT PAUSE 600000 WRITE");
    assert_ok(locked_semaphore_release("name", 1, nullptr));
    assert_ok(locked_configure("memory://"));
    assert_becomes_true(sum_info_field("pubsub_channels") == 0);
    assert_status(locked_shutdown(0), LOCKED_BUSY);
    execute_on_all_servers("CLIENT UNPAUSE");
    locked_topic_unsubscribe(receiver.subscription);
    reconfigure_client(deployment->url, nullptr);
}

static void ignore_message(struct locked_bytes, void *) {
}

static void the_module_of_the_gap_callback_stays_loaded(void **) {
    void *plugin = dlopen(GAP_PLUGIN_PATH, RTLD_NOW);
    assert_non_null(plugin);
    struct locked_subscriber subscriber = {.message = ignore_message};
    void *symbol = dlsym(plugin, "ignore_gap");
    memcpy((void *)&subscriber.gap, (const void *)&symbol, sizeof symbol);
    struct locked_subscription *subscription;
    assert_ok(locked_topic_subscribe(locked_named("topic"), subscriber, &subscription));
    assert_int_equal(dlclose(plugin), 0);
    assert_non_null(dlopen(GAP_PLUGIN_PATH, RTLD_NOW | RTLD_NOLOAD));
    locked_topic_unsubscribe(subscription);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(the_module_of_the_gap_callback_stays_loaded),
        DATA_TEST(every_subscriber_receives_every_message_in_order),
        DATA_TEST(a_subscription_survives_a_reconnect_and_reports_a_gap),
        DATA_TEST(a_slow_subscriber_has_a_bounded_backlog),
        DATA_TEST(unsubscribing_waits_for_the_callback),
        DATA_TEST(a_callback_may_unsubscribe),
        DATA_TEST(a_subscription_neither_delays_a_shutdown_nor_outlives_it),
        DATA_TEST(a_reconfiguration_ends_subscriptions_while_a_release_is_pending),
        DATA_TEST(a_forked_child_cannot_end_its_parents_subscription),
        DATA_TEST(bad_arguments_are_refused),
        DATA_TEST(slow_subscribers_leave_threads_for_others),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
