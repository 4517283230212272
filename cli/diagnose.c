// `weir diagnose` and `weir check`: the findings about a run, and about a plan.
#include <inttypes.h>

#include "api/fit.h"
#include "api/inspect.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "store/collectives.h"

static weir_error *conclude(const weir_args *args, const weir_diagnosis *diagnosis, int *status) {
    *status = diagnosis->findings.count > 0 ? WEIR_EXIT_FINDING : WEIR_EXIT_GOOD;
    return weir_report_diagnosis(args->json ? json_object_new_object() : NULL, diagnosis);
}

static void print_all_clear(const weir_trace_contents *contents) {
    if (contents->status == WEIR_RUN_NONE) {
        printf(
            "No findings. This is not a trace, so only what shows before running was looked at.\n");
        return;
    }
    printf("No findings%s",
           contents->status == WEIR_RUN_LIVE ? " so far; the run is still going" : "");
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs)
        weir_say(stdout, "%s `%s` completed %" PRId64 " step%s",
                 graph == contents->graphs.at ? ":" : ",", graph->job->name, graph->steps_completed,
                 weir_plural(graph->steps_completed));
    printf(".\n");
}

static weir_error *diagnose(weir_args *args, weir_trace *trace, int *status) {
    weir_diagnosis diagnosis = {0};
    WEIR_TRY(weir_diagnose(trace, &args->arena, &diagnosis));
    if (!args->json && diagnosis.findings.count == 0)
        print_all_clear(weir_trace_describe(trace));
    return conclude(args, &diagnosis, status);
}

weir_error *weir_diagnose_command(weir_args *args, int *status) {
    weir_trace *trace = NULL;
    WEIR_TRY(weir_inspect(args->path, NULL, &trace));
    weir_error *error = diagnose(args, trace, status);
    weir_trace_close(trace);
    return error;
}

static void print_proof(const weir_plan *plan) {
    int64_t memory = 0;
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        memory = plan->memory_bytes[rank] > memory ? plan->memory_bytes[rank] : memory;
    weir_say(stdout, "`%s` is free of deadlock at every step%s.\n", plan->job->name,
             plan->rank_count > 1 ? ", given that every rank makes the same calls" : "");
    printf("  %d task%s on %d rank%s", plan->tasks.count, weir_plural(plan->tasks.count),
           plan->rank_count, weir_plural(plan->rank_count));
    if (memory > 0)
        printf(", with %s%s of registers%s", plan->rank_count > 1 ? "at most " : "",
               weir_bytes_label(memory).chars, plan->rank_count > 1 ? " on each" : "");
    printf("\n");
}

// Opening a job or a plan has checked it already. A trace's plans are checked here.
static weir_error *check(weir_args *args, weir_trace *trace, int *status) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    weir_diagnosis diagnosis = {0};
    bool recorded = contents->status != WEIR_RUN_NONE;
    if (!recorded)
        WEIR_TRY(weir_diagnose(trace, &args->arena, &diagnosis));
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs) {
        int32_t before = recorded ? diagnosis.findings.count : 0;
        if (recorded && graph->plan)
            WEIR_TRY(weir_check_offline(&args->arena, graph->plan, &args->shaping.options,
                                        &diagnosis.findings));
        if (diagnosis.findings.count > before)
            continue;
        const char *reason = weir_trace_note(trace, "no_plan");
        if (!graph->plan)
            return weir_fail(WEIR_UNSUPPORTED, "`%s` has no plan to check%s%s", graph->job->name,
                             reason ? ": " : "", reason ? reason : "");
        if (!args->json)
            print_proof(graph->plan);
    }
    return conclude(args, &diagnosis, status);
}

weir_error *weir_check_command(weir_args *args, int *status) {
    weir_trace *trace = NULL;
    WEIR_TRY(weir_inspect(args->path, &args->shaping, &trace));
    weir_error *error = (weir_trace_is_imported(trace) ? diagnose : check)(args, trace, status);
    weir_trace_close(trace);
    return error;
}
