#include "core/base/clock.h"

#include <errno.h>
#include <time.h>

static struct timespec to_timespec(int64_t nanoseconds) {
    return (struct timespec){nanoseconds / WEIR_SECOND, nanoseconds % WEIR_SECOND};
}

int64_t weir_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEIR_SECOND + now.tv_nsec;
}

void weir_sleep(int64_t nanoseconds) {
    struct timespec left = to_timespec(nanoseconds);
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

void weir_cond_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void weir_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline) {
    if (deadline == WEIR_FOREVER) {
        pthread_cond_wait(condition, mutex);
        return;
    }
    struct timespec until = to_timespec(deadline);
    pthread_cond_timedwait(condition, mutex, &until);
}
