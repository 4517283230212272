// `weir diff`: how two jobs differ, and where two runs first do.
#include "api/diff.h"

#include "api/inspect.h"
#include "cli/commands.h"
#include "cli/report.h"

static const char *changed_op(const weir_job *const *jobs, const weir_job_change *change) {
    return change->kind == WEIR_OP_REMOVED ? jobs[0]->nodes.at[change->before].name
                                           : jobs[1]->nodes.at[change->after].name;
}

static json_object *as_json(const weir_job *const *jobs, const weir_difference *difference) {
    static const char *const kinds[] = {"added", "removed", "changed"};
    json_object *object = json_object_new_object(), *changes = json_object_new_array();
    WEIR_EACH (const weir_job_change, change, difference->jobs.changes) {
        json_object *item = json_object_new_object();
        json_object_object_add(item, "change", weir_json_text(kinds[change->kind]));
        json_object_object_add(item, "op", weir_json_text(changed_op(jobs, change)));
        json_object_object_add(item, "detail", weir_json_text(change->detail));
        json_object_object_add(item, "follows", json_object_new_boolean(change->follows));
        json_object_object_add(item, "layout_only", json_object_new_boolean(change->layout_only));
        json_object_array_add(changes, item);
    }
    json_object_object_add(object, "changes", changes);
    json_object_object_add(object, "steps", json_object_new_int64(difference->steps));
    return object;
}

static void print_changes(const weir_job *const *jobs, const weir_difference *difference) {
    int32_t following = 0;
    weir_say(stdout, "%s\n", difference->summary);
    if (difference->steps > 0 && !difference->same_layout) {
        printf("Their layouts differ.\n");
        return;
    }
    WEIR_EACH (const weir_job_change, change, difference->jobs.changes) {
        static const char marks[] = "+-~";
        following += change->follows;
        if (!change->follows)
            weir_say(stdout, "  %c %s: %s\n", marks[change->kind], changed_op(jobs, change),
                     change->detail);
    }
    if (following > 0)
        printf("  The results of %d more op%s changed as their inputs did.\n", following,
               weir_plural(following));
}

static weir_error *compare(weir_args *args, weir_trace **traces, int *status) {
    weir_difference difference;
    WEIR_TRY(weir_inspect(args->path, NULL, &traces[0]));
    WEIR_TRY(weir_inspect(args->second, NULL, &traces[1]));
    weir_diff_params params = {args->name, args->tolerance, args->step < 0 ? 0 : args->step};
    WEIR_TRY(weir_diff(&args->arena, traces[0], traces[1], &params, &difference));
    const weir_job *jobs[2];
    for (int32_t side = 0; side < 2; side++)
        jobs[side] = weir_trace_describe(traces[side])->graphs.at[difference.graphs[side]].job;
    if (!args->json)
        print_changes(jobs, &difference);
    *status = difference.diagnosis.findings.count > 0 ? WEIR_EXIT_FINDING : WEIR_EXIT_GOOD;
    return weir_report_diagnosis(args->json ? as_json(jobs, &difference) : NULL,
                                 &difference.diagnosis);
}

weir_error *weir_diff_command(weir_args *args, int *status) {
    weir_trace *traces[2] = {0};
    weir_error *error = compare(args, traces, status);
    weir_trace_close(traces[0]);
    weir_trace_close(traces[1]);
    return error;
}
