#include "cli/step_log.h"

#include <stdlib.h>

#define MOST_SAMPLED 4096

static bool is_kept(const weir_step_log *log, int64_t step) {
    return step % ((int64_t)1 << log->halvings) == 0;
}

weir_error *weir_step_log_add(weir_arena *arena, weir_step_log *log, weir_step_result step) {
    if (!log->keeps_all && log->kept.count == MOST_SAMPLED) {
        for (size_t i = 0; i < MOST_SAMPLED / 2; i++)
            log->kept.at[i] = log->kept.at[2 * i];
        log->kept.count = MOST_SAMPLED / 2;
        log->halvings++;
    }
    if (is_kept(log, log->count))
        WEIR_PUSH(arena, log->kept, step);
    if (log->count++ == 0)
        log->first = step;
    log->last = step;
    return NULL;
}

void weir_step_log_extend(weir_step_log *log, int64_t ns) {
    if (log->count > 0 && is_kept(log, log->count - 1))
        log->kept.at[log->kept.count - 1].ns += ns;
}

static int compare_times(const void *a, const void *b) {
    int64_t left = ((const weir_step_result *)a)->ns, right = ((const weir_step_result *)b)->ns;
    return (left > right) - (left < right);
}

int64_t weir_step_log_median(weir_step_log *log) {
    qsort(log->kept.at, (size_t)log->kept.count, sizeof *log->kept.at, compare_times);
    return log->kept.at[log->kept.count / 2].ns;
}
