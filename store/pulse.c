#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/base/thread.h"
#include "store/vitals.h"

#define BEAT_INTERVAL (200 * WEIR_MILLISECOND)
#define CGROUP_ROOT "/sys/fs/cgroup"

struct weir_pulse {
    int descriptor;
    int64_t offset, epoch_ns;
    pthread_t thread;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t stop_asked;
    bool stopping;
    weir_heartbeat last;
};

// Empty if it cannot be read.
static const char *read_small_file(const char *path, char *buffer, size_t size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, buffer, size - 1);
    buffer[length < 0 ? 0 : length] = '\0';
    if (descriptor >= 0)
        close(descriptor);
    return buffer;
}

static int64_t resident_bytes(void) {
    char buffer[128];
    const char *second = strchr(read_small_file("/proc/self/statm", buffer, sizeof buffer), ' ');
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

// The least of `limit` and those in the file of this name in the group and the groups above it.
static int64_t group_limit(const char *mount, const char *group, const char *file, int64_t limit) {
    for (int length = (int)strcspn(group, "\n"); length >= 0; length--) {
        if (group[length] != '/' && group[length] != '\n')
            continue;
        char path[1024], buffer[32];
        snprintf(path, sizeof path, "%s%.*s/%s", mount, length, group, file);
        int64_t bytes = strtoll(read_small_file(path, buffer, sizeof buffer), NULL, 10);
        limit = bytes > 0 && bytes < limit ? bytes : limit;
    }
    return limit;
}

static int64_t memory_limit(void) {
    static const char old_style[] = ":memory:", new_style[] = "0::";
    int64_t limit = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    char buffer[4096];
    const char *groups = read_small_file("/proc/self/cgroup", buffer, sizeof buffer), *line;
    if ((line = strstr(groups, old_style)))
        return group_limit(CGROUP_ROOT "/memory", line + strlen(old_style), "memory.limit_in_bytes",
                           limit);
    if ((line = strstr(groups, new_style)))
        return group_limit(CGROUP_ROOT, line + strlen(new_style), "memory.max", limit);
    return limit;
}

// The write also sets the file's time, by which other machines know that the process is alive.
static weir_heartbeat beat(const weir_pulse *pulse, int64_t limit_bytes) {
    weir_heartbeat now = {weir_now() - pulse->epoch_ns, resident_bytes(), limit_bytes};
    (void)!pwrite(pulse->descriptor, &now, sizeof now, pulse->offset);
    return now;
}

static void *pulse_main(void *data) {
    weir_pulse *pulse = data;
    pthread_mutex_lock(&pulse->lock);
    while (!pulse->stopping) {
        weir_heartbeat last = pulse->last;
        int64_t due = pulse->epoch_ns + last.at_ns + BEAT_INTERVAL;
        if (weir_now() < due) {
            weir_cond_wait(&pulse->stop_asked, &pulse->lock, due);
            continue;
        }
        pthread_mutex_unlock(&pulse->lock);
        last = beat(pulse, last.limit_bytes);
        pthread_mutex_lock(&pulse->lock);
        pulse->last = last;
    }
    pthread_mutex_unlock(&pulse->lock);
    return NULL;
}

static void destroy(weir_pulse *pulse) {
    pthread_cond_destroy(&pulse->stop_asked);
    pthread_mutex_destroy(&pulse->lock);
    free(pulse);
}

weir_error *weir_pulse_start(int descriptor, int64_t offset, int64_t epoch_ns, weir_pulse **out) {
    weir_pulse *pulse = malloc(sizeof *pulse);
    WEIR_NEED(pulse);
    *pulse = (weir_pulse){descriptor, offset, epoch_ns};
    pthread_mutex_init(&pulse->lock, NULL);
    weir_cond_init(&pulse->stop_asked);
    pulse->last = beat(pulse, memory_limit());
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
