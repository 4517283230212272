#include "api/fit.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "core/plan/blame.h"
#include "kernels/devices.h"

// A file that is missing, or says "max", sets no limit.
static int64_t lower_to_file(int64_t bytes, const char *folder, const char *group,
                             const char *name) {
    char path[3 * PATH_MAX], line[32] = "";
    snprintf(path, sizeof path, "%s%s/%s", folder, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return bytes;
    int64_t limit = fgets(line, sizeof line, file) ? strtoll(line, NULL, 10) : 0;
    fclose(file);
    return limit > 0 && limit < bytes ? limit : bytes;
}

// A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH", with no controllers in version 2. A group
// is bound by its ancestors' limits too.
static int64_t lower_to_group(int64_t bytes, const char *root, char *line) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n"), folder[PATH_MAX];
    if (!group || (*controllers && strcmp(controllers, "memory") != 0))
        return bytes;
    snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, controllers);
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        bytes = lower_to_file(bytes, folder, group,
                              *controllers ? "memory.limit_in_bytes" : "memory.max");
    }
    return bytes;
}

int64_t weir_host_memory(const char *root) {
    struct sysinfo machine;
    int64_t bytes = sysinfo(&machine) == 0
                        ? (int64_t)((machine.totalram + machine.totalswap) * machine.mem_unit)
                        : INT64_MAX;
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    while (groups && fgets(line, sizeof line, groups))
        bytes = lower_to_group(bytes, root, line);
    if (groups)
        fclose(groups);
    return bytes;
}

int64_t weir_memory_limit_for(const weir_graph_options *options, const weir_device *device) {
    if (options->memory_limit != 0)
        return options->memory_limit > 0 ? options->memory_limit : 0;
    if (!device)
        return 0;
    return device->backend->host_memory ? weir_host_memory("") : device->memory_bytes;
}

weir_error *weir_check_offline(weir_arena *arena, const weir_plan *plan,
                               const weir_graph_options *options, weir_findings *findings) {
    WEIR_TRY(weir_plan_check(arena, plan, findings));
    // A device that this machine lacks has no limit to go by.
    weir_device *device = NULL;
    weir_error *absent = weir_device_open(plan->device, &(weir_device_params){1, 0}, &device);
    int64_t bytes = weir_memory_limit_for(options, absent ? NULL : device);
    if (!absent)
        device->backend->close(device);
    weir_error_free(absent);
    weir_memory_limit *limits = NULL;
    WEIR_ALLOC(arena, limits, plan->rank_count);
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        limits[rank].bytes = bytes;
    return weir_plan_check_memory(arena, plan, limits, false, findings);
}

weir_error *weir_check_call_counts(weir_arena *arena, const weir_plan *plan, const int64_t *calls,
                                   weir_findings *findings) {
    int32_t longest = 0, shortest = WEIR_NONE;
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        longest = calls[rank] > calls[longest] ? rank : longest;
    weir_finding finding = WEIR_BLANK_FINDING("uneven-input");
    const weir_task *missed = NULL;
    WEIR_EACH (const weir_task, task, plan->tasks) {
        if (task->meeting == WEIR_NONE || calls[task->rank] <= 0 ||
            calls[task->rank] == calls[longest])
            continue;
        WEIR_TRY(weir_finding_blame(arena, &finding, task->rank));
        if (!missed || calls[task->rank] < calls[shortest]) {
            missed = task;
            shortest = task->rank;
        }
    }
    if (!missed)
        return NULL;
    const weir_meeting *meeting = &plan->meetings.at[missed->meeting];
    weir_point_at_task(arena, plan, missed, &finding);
    finding.step = calls[shortest];
    finding.fix = "Pad or trim the ranks' shares of the data, so that all make as many calls.";
    WEIR_NEED(finding.expected = weir_arena_printf(arena, "%" PRId64 " calls", calls[longest]));
    WEIR_NEED(finding.actual = weir_arena_printf(arena, "%" PRId64 " call%s", calls[shortest],
                                                 weir_plural(calls[shortest])));
    WEIR_NEED(finding.summary = weir_arena_printf(
                  arena,
                  "Rank %d has input for %s of `%s` and rank %d for %" PRId64
                  ", so at step %" PRId64 " the %s `%s` would wait for rank %d for ever.",
                  shortest, finding.actual, finding.graph, longest, calls[longest], finding.step,
                  meeting->type, meeting->name, shortest));
    WEIR_PUSH(arena, *findings, finding);
    return NULL;
}
