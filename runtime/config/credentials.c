#include "config/credentials.h"

#include <stdlib.h>
#include <string.h>

#include "config/provider_call.h"
#include "config/secret_file.h"
#include "core/backoff.h"

static constexpr struct backoff_policy retry_policy = {100 * MILLISECOND, 2 * SECOND};
static constexpr nanos MIN_CALL_INTERVAL = 100 * MILLISECOND;
static constexpr nanos REJECTED_CALL_INTERVAL = SECOND;
static constexpr int64_t MIN_CALL_TIMEOUT_MS = 1000;
static constexpr nanos WAIT_POLL_PERIOD = 2 * MILLISECOND;
static constexpr nanos BACKGROUND_POLL_PERIOD = 50 * MILLISECOND;

/* A provider often returns its cached token until five minutes before the expiry, and Azure needs
 * the next one three minutes before. Calling after a third of the remaining time meets both. */
static constexpr int LIFETIME_DIVISOR = 3;

static void free_password(char *password) {
    if (password != nullptr)
        explicit_bzero(password, strlen(password));
    free(password);
}

static void free_credentials(struct credentials credentials) {
    free(credentials.user);
    free_password(credentials.password);
}

static bool is_same_text(const char *a, const char *b) {
    return a == nullptr || b == nullptr ? a == b : strcmp(a, b) == 0;
}

/* Copies its arguments. False if memory ran out. */
static bool store_credentials(struct credentials_source *source, const char *user,
                              const char *password) {
    struct credentials replaced = source->latest;
    if (is_same_text(user, replaced.user) && is_same_text(password, replaced.password))
        return true;
    struct credentials copy = {.user = user != nullptr ? strdup(user) : nullptr,
                               .password = strdup(password),
                               .version = replaced.version + 1};
    if (copy.password == nullptr || (user != nullptr && copy.user == nullptr)) {
        free_credentials(copy);
        return false;
    }
    source->latest = copy;
    if (!replaced.accepted && source->previous.password != nullptr) {
        free_credentials(replaced);
    } else {
        free_credentials(source->previous);
        source->previous = replaced;
    }
    return true;
}

bool locked_credentials_init(struct credentials_source *source, const char *user,
                             const char *password, const char *path) {
    *source = (struct credentials_source){.user = user, .path = path};
    pthread_mutex_init(&source->mutex, nullptr);
    return password == nullptr || store_credentials(source, user, password);
}

static void release_calls(struct provider_state *state) {
    locked_provider_release_call(state->call);
    locked_provider_release_call(state->overdue_call);
    state->call = state->overdue_call = nullptr;
}

void locked_credentials_destroy(struct credentials_source *source) {
    release_calls(&source->provider);
    free_credentials(source->latest);
    free_credentials(source->previous);
    pthread_mutex_destroy(&source->mutex);
}

/* An empty password restores the URL's login. A password file is read by the next refresh. */
static bool store_result(struct credentials_source *source,
                         const struct locked_credentials *result) {
    if (result->password[0] != '\0')
        return store_credentials(source, result->user[0] != '\0' ? result->user : nullptr,
                                 result->password);
    const char *url_password = source->provider_settings->password;
    return source->path != nullptr || url_password == nullptr ||
           store_credentials(source, source->user, url_password);
}

/* Returns false if the finished `call` gave no credentials. */
static bool apply_result(struct credentials_source *source, const struct provider_call *call,
                         nanos now) {
    if (!call->succeeded || !store_result(source, &call->result))
        return false;
    struct provider_state *state = &source->provider;
    int64_t lifetime_ms = call->result.expires_in_ms;
    state->has_password = call->result.password[0] != '\0';
    state->retry_delay = 0;
    state->expires_at = lifetime_ms > 0 ? add_ms(call->started_at, lifetime_ms) : NEVER;
    state->next_call_at = lifetime_ms > 0
                              ? max_i64(add_ms(call->started_at, lifetime_ms / LIFETIME_DIVISOR),
                                        now + MIN_CALL_INTERVAL)
                              : NEVER;
    return true;
}

static void collect_results(struct credentials_source *source, nanos now) {
    struct provider_state *state = &source->provider;
    if (state->overdue_call != nullptr && state->overdue_call->is_finished) {
        apply_result(source, state->overdue_call, now);
        locked_provider_release_call(state->overdue_call);
        state->overdue_call = nullptr;
    }
    if (state->call == nullptr || !state->call->is_finished)
        return;
    if (apply_result(source, state->call, now)) {
        release_calls(state); /* the result of an overdue call would be older */
        return;
    }
    state->retry_delay = get_backoff_delay(retry_policy, state->retry_delay);
    state->next_call_at = now + state->retry_delay;
    locked_provider_release_call(state->call);
    state->call = nullptr;
}

/* A running call becomes the overdue one. The timeout doubles with each consecutive replacement, so
 * a slow provider gets enough time, and one that always blocks occupies few threads. */
static void start_call(struct credentials_source *source, nanos now) {
    struct provider_state *state = &source->provider;
    int64_t exceeded_timeout_ms = state->call != nullptr ? state->call_timeout_ms : 0;
    if (state->call != nullptr) {
        locked_provider_release_call(state->overdue_call);
        state->overdue_call = state->call;
    }
    state->call_timeout_ms =
        max_i64(max_i64(source->provider_settings->timeout_ms, MIN_CALL_TIMEOUT_MS),
                2 * exceeded_timeout_ms);
    state->called_at = now;
    state->call = locked_provider_start_call(source->provider_settings, exceeded_timeout_ms);
}

/* Takes the results of finished calls, and starts the next if it is due. */
static void poll_provider(struct credentials_source *source) {
    struct provider_state *state = &source->provider;
    uint64_t generation =
        source->provider_settings != nullptr ? locked_provider_get_generation() : 0;
    nanos now = read_clock();
    if (generation != state->generation) {
        release_calls(state);
        *state = (struct provider_state){.generation = generation};
    }
    collect_results(source, now);
    if (generation != 0 && now >= state->next_call_at &&
        (state->call == nullptr || now >= add_ms(state->called_at, state->call_timeout_ms)))
        start_call(source, now);
}

uint64_t locked_credentials_refresh(struct credentials_source *source) {
    struct error ignored;
    char *password =
        source->path != nullptr ? locked_secret_file_read(source->path, "", &ignored) : nullptr;
    pthread_mutex_lock(&source->mutex);
    poll_provider(source);
    if (password != nullptr && !source->provider.has_password)
        store_credentials(source, source->user, password);
    uint64_t version = source->latest.version;
    pthread_mutex_unlock(&source->mutex);
    free_password(password);
    return version;
}

nanos locked_credentials_get_refresh_time(struct credentials_source *source) {
    pthread_mutex_lock(&source->mutex);
    const struct provider_state *state = &source->provider;
    nanos due = state->generation != 0
                    ? max_i64(state->next_call_at, read_clock() + BACKGROUND_POLL_PERIOD)
                    : NEVER;
    pthread_mutex_unlock(&source->mutex);
    return due;
}

/* Waits for the running call of the provider, or unless `needs_new_result`, for valid credentials.
 * Returns the state at that time. */
static struct provider_state wait_for_provider(struct credentials_source *source,
                                               bool needs_new_result, struct deadline deadline) {
    for (;;) {
        pthread_mutex_lock(&source->mutex);
        poll_provider(source);
        struct provider_state state = source->provider;
        pthread_mutex_unlock(&source->mutex);
        nanos slice = min_i64(get_next_wait_slice(deadline), WAIT_POLL_PERIOD);
        if (state.call == nullptr || slice == 0 ||
            (!needs_new_result && read_clock() < state.expires_at))
            return state;
        struct timespec pause = to_timespec(slice);
        nanosleep(&pause, nullptr);
    }
}

bool locked_credentials_wait(struct credentials_source *source, struct deadline deadline,
                             struct error *error) {
    locked_credentials_refresh(source);
    struct provider_state state = wait_for_provider(source, false, deadline);
    return state.generation == 0 || read_clock() < state.expires_at ||
           locked_fail_outage(error, "no valid credentials: the credentials provider %s",
                              state.call != nullptr    ? "has not returned"
                              : state.retry_delay != 0 ? "failed"
                                                       : "returned expired ones");
}

void locked_credentials_mark_rejected(struct credentials_source *source) {
    pthread_mutex_lock(&source->mutex);
    struct provider_state *state = &source->provider;
    state->next_call_at = min_i64(state->next_call_at, state->called_at + REJECTED_CALL_INTERVAL);
    pthread_mutex_unlock(&source->mutex);
}

bool locked_credentials_replace(struct credentials_source *source, uint64_t version,
                                struct deadline deadline) {
    locked_credentials_mark_rejected(source);
    return wait_for_provider(source, true, deadline).generation != 0 &&
           locked_credentials_refresh(source) > version;
}

bool locked_credentials_visit(struct credentials_source *source,
                              bool (*visit)(const struct credentials *credentials, void *context),
                              void *context) {
    pthread_mutex_lock(&source->mutex);
    bool is_complete =
        (source->previous.password == nullptr || visit(&source->previous, context)) &&
        (source->latest.password == nullptr || visit(&source->latest, context));
    pthread_mutex_unlock(&source->mutex);
    return is_complete;
}

void locked_credentials_mark_accepted(struct credentials_source *source, uint64_t version) {
    pthread_mutex_lock(&source->mutex);
    source->latest.accepted |= source->latest.version == version;
    pthread_mutex_unlock(&source->mutex);
}
