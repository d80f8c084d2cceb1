#include "support/wait.h"

#include <errno.h>
#include <time.h>

int64_t get_time_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t get_time_ms(void) {
    return get_time_us() / 1000;
}

void sleep_us(int64_t duration) {
    struct timespec left = {duration / 1000000, duration % 1000000 * 1000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void sleep_ms(int64_t duration) {
    sleep_us(duration * 1000);
}

void pause_between_polls(int64_t waited_ms) {
    sleep_us(waited_ms < 200 ? 500 + waited_ms * 50 : 10000);
}
