#include "sync/testing/injection.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct injection {
    struct injection *prev, *next;
    enum locked_status status;
    int64_t remaining_count;
    char pattern[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct injection *injections; /* oldest first */

bool locked_add_injection(const char *pattern, enum locked_status status, int64_t count,
                          struct error *error) {
    size_t pattern_size = strlen(pattern) + 1;
    struct injection *injection = malloc(sizeof *injection + pattern_size);
    if (injection == nullptr)
        return locked_fail_no_memory(error);
    *injection = (struct injection){.status = status, .remaining_count = count};
    memcpy(injection->pattern, pattern, pattern_size);
    pthread_mutex_lock(&mutex);
    DL_APPEND(injections, injection);
    pthread_mutex_unlock(&mutex);
    return true;
}

static void remove_injection(struct injection *injection) {
    DL_DELETE(injections, injection);
    free(injection);
}

/* A binary key is matched up to its first NUL. */
static bool find_match(const char *pattern, const struct key_list *keys, size_t *key_index) {
    for (*key_index = 0; *key_index < keys->count; ++*key_index)
        if (fnmatch(pattern, get_user_key(&keys->ids[*key_index]).data, 0) == 0)
            return true;
    return false;
}

enum locked_status locked_take_injection(const struct key_list *keys, size_t *key_index) {
    pthread_mutex_lock(&mutex);
    struct injection *injection = injections;
    while (injection != nullptr && !find_match(injection->pattern, keys, key_index))
        injection = injection->next;
    enum locked_status status = injection != nullptr ? injection->status : LOCKED_OK;
    if (injection != nullptr && --injection->remaining_count == 0)
        remove_injection(injection);
    pthread_mutex_unlock(&mutex);
    return status;
}

void locked_clear_injections(void) {
    pthread_mutex_lock(&mutex);
    while (injections != nullptr)
        remove_injection(injections);
    pthread_mutex_unlock(&mutex);
}
