/* locked_get_loss_fd() and locked_owner_get_loss_fd() */
#include "outcome/subjects.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* A background connection may reuse the number of a closed descriptor at any time. */
static bool is_open_eventfd(int fd) {
    char path[32], target[32] = {};
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, "[eventfd]") != nullptr;
}

TEST(the_descriptor_is_readable_until_every_lost_hold_is_released) {
    int fd = locked_get_loss_fd();
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_true(is_open_eventfd(fd));
    assert_ok(locked_lock_all((const char *[]){"a", "b", "intact"}, 3, nullptr));
    assert_ok(locked_lock("a", nullptr));
    assert_false(is_readable(fd, 0));
    remove_lock("a");
    assert_true(is_readable(fd, TEST_TIMEOUT_MS));
    assert_false(locked_still_held());
    assert_ok(locked_force_unlock("b", nullptr, nullptr));
    for (const char *const *key = (const char *[]){"a", "a", "b", nullptr}; *key != nullptr;
         key++) {
        assert_true(is_readable(fd, 0));
        assert_status(locked_unlock(*key, nullptr), LOCKED_LOST);
    }
    assert_false(is_readable(fd, 0));
    assert_int_equal(locked_get_loss_fd(), fd);
}

static int lose_before_first_call(void *fd, int) {
    REQUIRE_OK(locked_lock("order:1", nullptr));
    lose_order();
    *(int *)fd = locked_get_loss_fd();
    return is_readable(*(int *)fd, 0);
}

TEST(an_earlier_loss_shows_and_thread_exit_closes_the_descriptor) {
    int fd;
    int own_fd = locked_get_loss_fd();
    assert_true(task_join(task_start(lose_before_first_call, &fd, 0)));
    assert_false(is_open_eventfd(fd));
    assert_false(is_readable(own_fd, 0));
}

TEST(a_lease_that_runs_out_is_a_loss_of_its_handle_only) {
    struct locked_owner *owner = locked_owner_new();
    assert_ok(locked_limit_enter("lot", WITH(.owner = owner, .permits = 1, .lease = 200)));
    int fd = locked_owner_get_loss_fd(owner);
    assert_true(is_readable(fd, TEST_TIMEOUT_MS));
    assert_false(is_readable(locked_get_loss_fd(), 0));
    assert_status(locked_owner_free(owner), LOCKED_LOST);
    assert_false(is_open_eventfd(fd));
    assert_int_equal(locked_owner_get_loss_fd(nullptr), -1);
    assert_int_equal(errno, EINVAL);
}

TEST(readers_that_share_a_grant_each_see_its_loss) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_lock("key", AS(local_peer, .mode = LOCKED_READ)));
    assert_ok(locked_force_unlock("key", nullptr, nullptr));
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_false(is_readable(locked_get_loss_fd(), 0));
    assert_true(is_readable(locked_owner_get_loss_fd(local_peer.owner), 0));
}

TEST(a_loss_is_signalled_when_no_descriptor_can_be_opened) {
    int fd = locked_get_loss_fd();
    assert_ok(locked_lock("key", WITH(.lease = 200)));
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1, limit.rlim_max}), 0);
    int refused_fd = locked_owner_get_loss_fd(peer_a.owner);
    int refusal_errno = errno;
    bool was_signalled = is_readable(fd, TEST_TIMEOUT_MS);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_true(was_signalled);
    assert_int_equal(refused_fd, -1);
    assert_int_equal(refusal_errno, EMFILE);
}

TEST(a_forked_child_has_its_own_descriptor) {
    int fd = locked_get_loss_fd();
    assert_ok(locked_lock("order:1", nullptr));
    lose_order();
    pid_t child = fork();
    if (child == 0)
        _exit(is_open_eventfd(fd) || is_readable(locked_get_loss_fd(), 0));
    assert_int_equal(process_wait(child), 0);
    assert_true(is_readable(fd, 0));
}
