// Time, in nanoseconds of the machine's monotonic clock.
#ifndef WEIR_CORE_BASE_CLOCK_H
#define WEIR_CORE_BASE_CLOCK_H

#include <pthread.h>
#include <stdint.h>

#define WEIR_MILLISECOND ((int64_t)1000000)
#define WEIR_SECOND ((int64_t)1000000000)
// A deadline that never comes.
#define WEIR_FOREVER INT64_MAX

int64_t weir_now(void);
void weir_sleep(int64_t nanoseconds);

// A condition variable whose deadlines are on weir_now's clock.
void weir_cond_init(pthread_cond_t *condition);
// Like pthread_cond_wait, it may return early.
void weir_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

#endif
