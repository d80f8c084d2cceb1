/* A seeded sequence of operations, spread over the owners of several processes, must give the
 * results that a small model of each kind predicts. LOCKED_TEST_SEED picks another sequence. */
#include "integration/fixture/actors.h"

#include <semaphore.h>
#include <stdio.h>
#include <time.h>

enum {
    PROCESSES = 3,
    OWNERS = 2 * PROCESSES,
    KEYS = 3,
    MODES = 4,
    STEPS = 2500
};
enum {
    PERMITS = 3,
    RATE = 40
};

static const char *const names[KEYS] = {"a", "b", "c"};

enum operation_type {
    LOCK,
    UNLOCK,
    ENTER_LIMIT,
    LEAVE_LIMIT,
    THROTTLE,
    ACQUIRE,
    RELEASE,
    TAKE_PERMIT,
    RETURN_PERMIT,
    SET_LATCH,
    COUNT_DOWN,
    AWAIT_LATCH,
    QUIT
};

struct operation {
    enum operation_type type;
    int owner;
    unsigned key_set; /* a bit for each key */
    enum locked_mode mode;
    bool fenced;
    int amount;
    struct locked_permit permit;
    enum locked_status status;
    uint64_t token;
};

struct mailbox {
    sem_t request_ready[PROCESSES], reply_ready;
    struct operation operation;
};

/* The processes. */

static enum locked_status execute_operation(struct operation *operation,
                                            struct locked_owner *owner) {
    const char *keys[KEYS];
    size_t count = 0;
    for (int key = 0; key < KEYS; key++)
        if (operation->key_set >> key & 1)
            keys[count++] = names[key];
    const struct locked_options *options =
        WITH(.wait = 0, .owner = owner, .mode = operation->mode, .fenced = operation->fenced,
             .permits = PERMITS, .rate = RATE, .per = 3600000);
    switch (operation->type) {
    case LOCK:
        return locked_lock_all(keys, count, options);
    case UNLOCK:
        return locked_unlock_all(keys, count, options);
    case ENTER_LIMIT:
        return locked_limit_enter("a", options);
    case LEAVE_LIMIT:
        return locked_limit_leave("a", options);
    case THROTTLE:
        return locked_throttle("a", options);
    case ACQUIRE:
        return locked_semaphore_acquire("semaphore", operation->amount, options);
    case RELEASE:
        return locked_semaphore_release("semaphore", operation->amount, options);
    case TAKE_PERMIT:
        return locked_permit_acquire("permits", 3600000, options, &operation->permit);
    case RETURN_PERMIT:
        return locked_permit_release("permits", &operation->permit, options);
    case SET_LATCH:
        return locked_latch_init("latch", operation->amount, options, nullptr);
    case COUNT_DOWN:
        return locked_latch_count_down("latch", options);
    default:
        return locked_latch_await("latch", options);
    }
}

static int serve_operations(void *shared, int process) {
    struct mailbox *mailbox = shared;
    struct operation *operation = &mailbox->operation;
    struct locked_owner *handle = locked_owner_new();
    while (sem_wait(&mailbox->request_ready[process]) == 0 && operation->type != QUIT) {
        struct locked_owner *owner = operation->owner % 2 ? handle : nullptr;
        operation->status = execute_operation(operation, owner);
        operation->token = owner ? locked_owner_token(owner) : locked_token();
        sem_post(&mailbox->reply_ready);
    }
    REQUIRE_OK(locked_owner_free(handle));
    REQUIRE_OK(locked_unwind(0));
    return 0;
}

/* The model. */

static struct mailbox *mailbox;
static unsigned seed;

static struct {
    int holds[KEYS][OWNERS][MODES];
    uint64_t tokens[KEYS];
    int entries[OWNERS], entered;
    int throttled, semaphore, latch;
    struct locked_permit permits[PERMITS + 1];
    bool permit_is_held[PERMITS + 1];
    int held_permit_count;
} model;

static int get_random(int count) {
    return rand_r(&seed) % count;
}

static struct operation run_operation(struct operation operation) {
    mailbox->operation = operation;
    sem_post(&mailbox->request_ready[operation.owner / 2]);
    struct timespec limit = {.tv_sec = time(nullptr) + TEST_TIMEOUT_MS / 1000};
    assert_int_equal(sem_timedwait(&mailbox->reply_ready, &limit), 0);
    return mailbox->operation;
}

/* Runs an operation that must succeed exactly if `possible`, and returns that. */
static bool run_and_check(struct operation operation, bool possible, enum locked_status refusal) {
    assert_status(run_operation(operation).status, possible ? LOCKED_OK : refusal);
    return possible;
}

static bool holds_to_write(int key, int owner) {
    const int *holds = model.holds[key][owner];
    return holds[LOCKED_EXCLUSIVE] || holds[LOCKED_FAIR] || holds[LOCKED_WRITE];
}

static bool holds_any(int key, int owner) {
    return holds_to_write(key, owner) || model.holds[key][owner][LOCKED_READ];
}

static bool is_excluded(int key, const struct operation *operation) {
    for (int other = 0; other < OWNERS; other++)
        if (other != operation->owner &&
            (operation->mode == LOCKED_READ ? holds_to_write(key, other) : holds_any(key, other)))
            return true;
    return false;
}

/* Only a read lock nested in `write` is promised to be shared once the outer lock has gone, and
 * nothing is promised for a stronger mode on top of such a pair. */
static bool is_specified(int key, const struct operation *operation) {
    const int *holds = model.holds[key][operation->owner];
    if (operation->mode == LOCKED_READ)
        return !holds[LOCKED_EXCLUSIVE] && !holds[LOCKED_FAIR];
    if (holds[LOCKED_READ])
        return !holds_to_write(key, operation->owner);
    return !holds_to_write(key, operation->owner) || operation->mode != LOCKED_WRITE ||
           holds[LOCKED_WRITE];
}

#define FOR_EACH_KEY(key, operation)          \
    for (int(key) = 0; (key) < KEYS; (key)++) \
        if ((operation).key_set >> (key) & 1)

static void step_lock(struct operation operation) {
    bool excluded = false;
    bool upgrade = false;
    bool re_entry = false;
    FOR_EACH_KEY(key, operation) {
        if (!is_specified(key, &operation))
            return;
        excluded |= is_excluded(key, &operation);
        upgrade |= operation.mode != LOCKED_READ && model.holds[key][operation.owner][LOCKED_READ];
        re_entry |= holds_any(key, operation.owner);
    }
    operation.fenced = operation.mode != LOCKED_READ && !re_entry && get_random(2);
    if (!run_and_check(operation, !excluded && !upgrade, upgrade ? LOCKED_DEADLOCK : LOCKED_BUSY))
        return;
    FOR_EACH_KEY(key, operation) {
        model.holds[key][operation.owner][operation.mode]++;
        if (operation.fenced) {
            assert_true(mailbox->operation.token > model.tokens[key]);
            model.tokens[key] = mailbox->operation.token;
        }
    }
}

static bool holds_all(const struct operation *operation) {
    FOR_EACH_KEY(key, *operation)
        if (!model.holds[key][operation->owner][operation->mode])
            return false;
    return true;
}

static struct operation random_operation(enum operation_type type) {
    struct operation operation = {
        .type = type, .owner = get_random(OWNERS), .amount = 1 + get_random(3)};
    if (type == LOCK || type == UNLOCK) {
        operation.key_set =
            get_random(3) ? 1U << get_random(KEYS) : 1U + (unsigned)get_random((1 << KEYS) - 1);
        operation.mode = get_random(3) ? (enum locked_mode)get_random(MODES) : LOCKED_READ;
    }
    return operation;
}

/* Prefers an operation on held keys, because otherwise the keys would never be unlocked. */
static void step_unlock(struct operation operation) {
    for (int tries = get_random(5) ? 60 : 0; tries > 0 && !holds_all(&operation); tries--)
        operation = random_operation(UNLOCK);
    if (run_and_check(operation, holds_all(&operation), LOCKED_NOT_OWNER))
        FOR_EACH_KEY(key, operation)
            model.holds[key][operation.owner][operation.mode]--;
}

static void step_limit(struct operation operation) {
    int *entries = &model.entries[operation.owner];
    int change = operation.type == ENTER_LIMIT
                     ? run_and_check(operation, model.entered < PERMITS, LOCKED_BUSY)
                     : -run_and_check(operation, *entries > 0, LOCKED_NOT_OWNER);
    *entries += change;
    model.entered += change;
}

static void step_permit(struct operation operation) {
    int slot = get_random(PERMITS + 1);
    bool *is_held = &model.permit_is_held[slot];
    if (operation.type == TAKE_PERMIT && !*is_held) {
        *is_held = run_and_check(operation, model.held_permit_count < PERMITS, LOCKED_BUSY);
        model.held_permit_count += *is_held;
        if (*is_held)
            model.permits[slot] = mailbox->operation.permit;
    } else if (operation.type == RETURN_PERMIT && model.permits[slot].id[0]) {
        operation.permit = model.permits[slot];
        model.held_permit_count -= run_and_check(operation, *is_held, LOCKED_NOT_OWNER);
        *is_held = false;
    }
}

static void run_step(struct operation operation) {
    switch (operation.type) {
    case LOCK:
        step_lock(operation);
        break;
    case UNLOCK:
        step_unlock(operation);
        break;
    case ENTER_LIMIT:
    case LEAVE_LIMIT:
        step_limit(operation);
        break;
    case TAKE_PERMIT:
    case RETURN_PERMIT:
        step_permit(operation);
        break;
    case THROTTLE:
        model.throttled += run_and_check(operation, model.throttled < RATE, LOCKED_BUSY);
        break;
    case ACQUIRE:
        if (run_and_check(operation, model.semaphore >= operation.amount, LOCKED_BUSY))
            model.semaphore -= operation.amount;
        break;
    case RELEASE:
        assert_ok(run_operation(operation).status);
        model.semaphore += operation.amount;
        break;
    case SET_LATCH:
        assert_ok(run_operation(operation).status);
        model.latch = model.latch ? model.latch : operation.amount;
        break;
    case COUNT_DOWN:
        assert_ok(run_operation(operation).status);
        model.latch -= model.latch > 0;
        break;
    default:
        run_and_check(operation, model.latch == 0, LOCKED_BUSY);
    }
}

static void assert_server_agrees(void) {
    for (int key = 0; key < KEYS; key++) {
        bool held = false;
        for (int owner = 0; owner < OWNERS; owner++)
            held |= holds_any(key, owner);
        assert_int_equal(server_get_integer(server, "EXISTS lock:%s", names[key]), held);
    }
    assert_int_equal(server_get_integer(server, "GET lock:semaphore"), model.semaphore);
    assert_int_equal(server_get_integer(server, "GET lock:latch"), model.latch);
}

TEST(random_operations_follow_the_model) {
    static char position[64];
    const char *seed_text = getenv("LOCKED_TEST_SEED");
    const unsigned first_seed = seed = seed_text ? (unsigned)strtoul(seed_text, nullptr, 10) : 1;
    pid_t processes[PROCESSES];
    mailbox = shared_allocate(sizeof *mailbox);
    sem_init(&mailbox->reply_ready, 1, 0);
    for (int i = 0; i < PROCESSES; i++) {
        sem_init(&mailbox->request_ready[i], 1, 0);
        processes[i] = child_start(serve_operations, mailbox, i);
    }
    assert_ok(locked_semaphore_init("permits", PERMITS, nullptr, nullptr));

    failure_context = position;
    for (int i = 0; i < STEPS; i++) {
        enum operation_type type =
            (enum operation_type)(get_random(2) ? get_random(UNLOCK + 1) : get_random(QUIT));
        snprintf(position, sizeof position, "seed %u, step %d, verb %d:", first_seed, i, type);
        run_step(random_operation(type));
        if (i % 10 == 0)
            assert_server_agrees();
    }

    mailbox->operation.type = QUIT;
    for (int i = 0; i < PROCESSES; i++) {
        sem_post(&mailbox->request_ready[i]);
        assert_int_equal(process_wait(processes[i]), 0);
    }
    assert_int_equal(server_get_integer(server, "KEYS lock:?"), 0);
    shared_free(mailbox);
}
