#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/base/thread.h"
#include "store/vitals.h"

#define BEAT_INTERVAL (200 * WEIR_MILLISECOND)

struct weir_pulse {
    int descriptor;
    int usage; // /proc/self/statm, or -1
    int64_t offset, epoch_ns;
    pthread_t thread;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t stop_asked;
    bool stopping;
    weir_heartbeat last;
};

static int64_t resident_bytes(int usage) {
    char line[128] = "";
    const char *second = pread(usage, line, sizeof line - 1, 0) > 0 ? strchr(line, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

// The write also sets the file's time, by which other machines know that the process is alive.
static weir_heartbeat beat(const weir_pulse *pulse) {
    weir_heartbeat now = {weir_now() - pulse->epoch_ns, resident_bytes(pulse->usage)};
    (void)!pwrite(pulse->descriptor, &now, sizeof now, pulse->offset);
    return now;
}

static void *pulse_main(void *data) {
    weir_pulse *pulse = data;
    pthread_mutex_lock(&pulse->lock);
    while (!pulse->stopping) {
        int64_t due = pulse->epoch_ns + pulse->last.at_ns + BEAT_INTERVAL;
        if (weir_now() < due) {
            weir_cond_wait(&pulse->stop_asked, &pulse->lock, due);
            continue;
        }
        pthread_mutex_unlock(&pulse->lock);
        weir_heartbeat last = beat(pulse);
        pthread_mutex_lock(&pulse->lock);
        pulse->last = last;
    }
    pthread_mutex_unlock(&pulse->lock);
    return NULL;
}

static void destroy(weir_pulse *pulse) {
    if (pulse->usage >= 0)
        close(pulse->usage);
    pthread_cond_destroy(&pulse->stop_asked);
    pthread_mutex_destroy(&pulse->lock);
    free(pulse);
}

weir_error *weir_pulse_start(int descriptor, int64_t offset, int64_t epoch_ns, weir_pulse **out) {
    weir_pulse *pulse = malloc(sizeof *pulse);
    WEIR_NEED(pulse);
    *pulse =
        (weir_pulse){descriptor, open("/proc/self/statm", O_RDONLY | O_CLOEXEC), offset, epoch_ns};
    pthread_mutex_init(&pulse->lock, NULL);
    weir_cond_init(&pulse->stop_asked);
    pulse->last = beat(pulse);
    weir_error *error = weir_thread_start_deaf("weir pulse", pulse_main, pulse, &pulse->thread);
    if (error)
        destroy(pulse);
    else
        *out = pulse;
    return error;
}

weir_heartbeat weir_pulse_last(weir_pulse *pulse) {
    pthread_mutex_lock(&pulse->lock);
    weir_heartbeat last = pulse->last;
    pthread_mutex_unlock(&pulse->lock);
    return last;
}

void weir_pulse_stop(weir_pulse *pulse) {
    if (!pulse)
        return;
    pthread_mutex_lock(&pulse->lock);
    pulse->stopping = true;
    pthread_cond_signal(&pulse->stop_asked);
    pthread_mutex_unlock(&pulse->lock);
    pthread_join(pulse->thread, NULL);
    destroy(pulse);
}
