#include <inttypes.h>
#include <string.h>

#include "analysis/summary.h"
#include "api/drift.h"
#include "api/inspect.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/show_step.h"

#define MOST_PORTS 8
#define MOST_COSTS 10

static const char *status_word(weir_run_status status) {
    switch (status) {
    case WEIR_RUN_NONE: return "not run";
    case WEIR_RUN_CLOSED: return "ended";
    case WEIR_RUN_LIVE: return "still running";
    case WEIR_RUN_INTERRUPTED: break;
    }
    return "interrupted";
}

static void print_ports(const weir_job *job, const weir_ports *ports, const char *label) {
    for (int32_t i = 0; i < ports->count && i < MOST_PORTS; i++) {
        const weir_value *value = &job->values.at[ports->at[i].value];
        weir_tensor_form form = {&value->meta, &job->placements.at[value->placement], value->sbp};
        weir_say(stdout, "  %-10s %s: %s\n", i ? "" : label, ports->at[i].name,
                 weir_form_label(form).chars);
    }
    if (ports->count > MOST_PORTS)
        printf("  %-10s and %d more\n", "", ports->count - MOST_PORTS);
}

// "conv2d+add+relu", or the kind of a task that computes nothing.
static weir_label task_type(const weir_job *job, const weir_task *task) {
    weir_label type = weir_label_printf(
        "%s", task->kind == WEIR_TASK_COMPUTE ? "" : weir_task_kind_name(task->kind));
    for (int32_t i = 0; task->kind == WEIR_TASK_COMPUTE && i < task->nodes.count; i++)
        type = weir_label_printf("%s%s%s", type.chars, i ? "+" : "",
                                 job->nodes.at[task->nodes.at[i]].type);
    return type;
}

// An exporter's name for an op may not say where it is.
static const char *task_scope(const weir_job *job, const weir_task *task) {
    const char *scope = task->nodes.count ? job->nodes.at[task->nodes.at[0]].scope : "";
    return strstr(task->name, scope) ? "" : scope;
}

static void print_costs(const weir_job *job, const weir_summary *summary) {
    if (summary->costs.count > 0)
        printf("\n  %10s %6s  %-22s %s\n", "a firing", "share", "type", "costliest tasks");
    for (int32_t i = 0; i < summary->costs.count && i < MOST_COSTS; i++) {
        const weir_cost *cost = &summary->costs.at[i];
        const char *scope = task_scope(job, cost->task);
        weir_say(stdout, "  %10s %5.1f%%  %-22s %s%s%s\n",
                 weir_duration_label(cost->total_ns / cost->firings).chars,
                 100 * (double)cost->total_ns / (double)(summary->total_ns ? summary->total_ns : 1),
                 task_type(job, cost->task).chars, cost->task->name, *scope ? " in " : "", scope);
    }
}

static void print_graph(const weir_trace *trace, const weir_trace_graph *graph,
                        const weir_summary *summary) {
    const weir_job *job = graph->job;
    const weir_plan *plan = graph->plan;
    weir_say(stdout, "Job `%s`: %d op%s", job->name, job->nodes.count,
             weir_plural(job->nodes.count));
    if (job->variables.count > 0)
        printf(", of which %d variable%s (%s)", job->variables.count,
               weir_plural(job->variables.count), weir_bytes_label(summary->variable_bytes).chars);
    printf("\n");
    print_ports(job, &job->inputs, "inputs");
    print_ports(job, &job->outputs, "outputs");
    if (!plan) {
        const char *reason = weir_trace_note(trace, "no_plan");
        weir_say(stdout, "  %-10s none%s%s\n", "plan", reason ? ": " : "", reason ? reason : "");
        return;
    }
    weir_say(stdout, "  %-10s %d tasks, %d registers and %d streams on %d rank%s, for %s\n", "plan",
             plan->tasks.count, plan->registers.count, plan->streams.count, plan->rank_count,
             weir_plural(plan->rank_count), plan->device);
    printf("  %-10s %s%s (%s without reuse)\n", "memory",
           weir_bytes_label(summary->memory_bytes).chars,
           plan->rank_count > 1 ? " on the fullest rank" : "",
           weir_bytes_label(summary->unshared_bytes).chars);
    if (weir_trace_describe(trace)->status != WEIR_RUN_NONE)
        printf("  %-10s %" PRId64 " completed%s\n", "steps", graph->steps_completed,
               graph->first_step ? weir_label_printf("; the trace keeps those from %" PRId64 " on",
                                                     graph->first_step)
                                       .chars
                                 : "");
    print_costs(job, summary);
}

static void add_graph(json_object *jobs, json_object *plans, const weir_trace_graph *graph,
                      const weir_summary *summary, const weir_step_report *report) {
    json_object *job = weir_json_add_named(jobs, graph->job->name);
    weir_json_add_int(job, "ops", graph->job->nodes.count);
    weir_json_add_int(job, "variable_bytes", summary->variable_bytes);
    if (!graph->plan)
        return;
    json_object *plan = weir_json_add_named(plans, graph->job->name);
    weir_json_add_int(plan, "tasks", graph->plan->tasks.count);
    weir_json_add_int(plan, "registers", graph->plan->registers.count);
    weir_json_add_int(plan, "memory_bytes", summary->memory_bytes);
    weir_json_add_int(plan, "steps", graph->steps_completed);
    weir_json_add_int(plan, "first_step", graph->first_step);
    weir_add_step_json(plan, report);
    json_object *costs = weir_json_add_list(plan, "costliest");
    for (int32_t i = 0; i < summary->costs.count && i < MOST_COSTS; i++) {
        json_object *cost = weir_json_add_named(costs, summary->costs.at[i].task->name);
        weir_json_add_int(cost, "firings", summary->costs.at[i].firings);
        weir_json_add_int(cost, "total_ns", summary->costs.at[i].total_ns);
    }
}

static weir_error *print_json(const weir_trace_contents *contents, const weir_summary *summaries,
                              const weir_step_report *reports) {
    json_object *object = json_object_new_object();
    json_object *jobs = weir_json_add_list(object, "jobs"),
                *plans = weir_json_add_list(object, "plans");
    int64_t steps = 0;
    for (int32_t i = 0; i < contents->graphs.count; i++) {
        add_graph(jobs, plans, &contents->graphs.at[i], &summaries[i], &reports[i]);
        steps = contents->graphs.at[i].steps_completed > steps
                    ? contents->graphs.at[i].steps_completed
                    : steps;
    }
    weir_json_add_int(object, "ranks", contents->rank_count);
    weir_json_add_int(object, "steps", steps);
    json_object_object_add(object, "status", weir_json_text(status_word(contents->status)));
    return weir_json_print(object);
}

static weir_error *show(weir_args *args, weir_trace *trace) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    weir_summary *summaries = NULL;
    weir_diagnosis diagnosis;
    WEIR_ALLOC(&args->arena, summaries, contents->graphs.count);
    weir_step_report *reports = NULL;
    WEIR_ALLOC(&args->arena, reports, contents->graphs.count);
    bool has_step = args->step < 0;
    for (int32_t i = 0; i < contents->graphs.count; i++) {
        WEIR_TRY(weir_summarize(trace, &args->arena, i, &summaries[i]));
        WEIR_TRY(weir_report_step(trace, &args->arena, i, args->step, &reports[i]));
        has_step |= reports[i].memory != NULL;
    }
    if (!has_step)
        return weir_fail(WEIR_INVALID, "%s has no work of step %" PRId64, args->path, args->step);
    if (args->json)
        return print_json(contents, summaries, reports);
    WEIR_TRY(weir_diagnose(trace, &args->arena, &diagnosis));
    const char *device = weir_trace_note(trace, "device_description");
    const char *summary = weir_trace_note(trace, "summary");
    if (summary)
        weir_say(stdout, contents->graphs.count ? "%s\n\n" : "%s\n", summary);
    else if (contents->status != WEIR_RUN_NONE)
        weir_say(stdout, "A run of %d rank%s%s%s, %s.\n\n", contents->rank_count,
                 weir_plural(contents->rank_count), device ? " on " : "", device ? device : "",
                 status_word(contents->status));
    for (int32_t i = 0; i < contents->graphs.count; i++) {
        fputs(i ? "\n" : "", stdout);
        print_graph(trace, &contents->graphs.at[i], &summaries[i]);
        WEIR_TRY(weir_print_step(&args->arena, &reports[i]));
    }
    int32_t findings = diagnosis.findings.count, warnings = diagnosis.warnings.count;
    if (findings + warnings > 0)
        printf("\n%d finding%s and %d warning%s: `weir diagnose` explains.\n", findings,
               weir_plural(findings), warnings, weir_plural(warnings));
    return NULL;
}

weir_error *weir_show_command(weir_args *args, int *status) {
    (void)status;
    weir_trace *trace = NULL;
    WEIR_TRY(weir_inspect(args->path, &args->shaping, &trace));
    weir_error *error = show(args, trace);
    weir_trace_close(trace);
    return error;
}
