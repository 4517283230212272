#include <inttypes.h>
#include <string.h>

#include "analysis/flow.h"
#include "api/diff/comparison.h"
#include "core/job/digest.h"
#include "core/passes/compile.h"
#include "core/plan/blame.h"

weir_id weir_counterpart(const weir_comparison *self, int32_t side, weir_id value) {
    const weir_job *job = self->sides[side].job, *other = self->sides[!side].job;
    weir_id producer = job->values.at[value].producer, match = self->sides[side].matches[producer];
    const weir_ids *outputs = &job->nodes.at[producer].outputs;
    for (int32_t i = 0;
         match != WEIR_NONE && i < outputs->count && i < other->nodes.at[match].outputs.count;
         i++) {
        weir_id twin = other->nodes.at[match].outputs.at[i];
        if (outputs->at[i] == value &&
            weir_same_meta(&job->values.at[value].meta, &other->values.at[twin].meta))
            return twin;
    }
    return WEIR_NONE;
}

weir_error *weir_comparison_warn(weir_comparison *self, const char *kind, int64_t step,
                                 const char *summary) {
    weir_finding warning = WEIR_BLANK_FINDING(kind);
    WEIR_NEED(warning.summary = summary);
    warning.warning = true;
    warning.step = step;
    WEIR_PUSH(self->arena, self->result->diagnosis.warnings, warning);
    return NULL;
}

static void say_change(weir_text *text, const weir_job_change *change) {
    if (change->kind == WEIR_OP_CHANGED)
        weir_text_printf(text, "is changed (%s)", change->detail);
    else
        weir_text_printf(text, "is only in the %s job",
                         change->kind == WEIR_OP_ADDED ? "second" : "first");
}

static bool takes_partial(const weir_side *side, weir_id id) {
    const weir_node *node = &side->job->nodes.at[id];
    bool partial = side->misfits && side->misfits[id] == WEIR_MISFITS_PARTIAL;
    for (int32_t i = 0; i < node->inputs.count; i++)
        partial |= weir_sbp_has(node->input_sbps[i], WEIR_PARTIAL) ||
                   side->job->values.at[node->inputs.at[i]].micro == WEIR_PARTIAL;
    return partial;
}

static const weir_job_change *real_change(const weir_comparison *self,
                                          const weir_departure *found) {
    WEIR_EACH (const weir_job_change, change, self->result->jobs.changes)
        if ((found->side ? change->after : change->before) == found->node && !change->layout_only &&
            !change->follows)
            return change;
    return NULL;
}

static void say_cause(const weir_comparison *self, const weir_departure *found,
                      weir_finding *finding, weir_text *text) {
    const weir_job *job = self->sides[found->side].job;
    const weir_node *node = &job->nodes.at[found->node];
    const weir_job_change *change = real_change(self, found);
    if (change && (self->result->same_layout || change->kind == WEIR_OP_CHANGED)) {
        finding->kind = "different-job";
        weir_text_printf(text, "; the op ");
        say_change(text, change);
    } else if (node->inputs.count == 0) {
        bool variable = node->op && node->op->family == WEIR_FAMILY_VARIABLE;
        finding->kind = "different-input";
        weir_text_printf(text, "; the runs were given different %s",
                         variable ? "values for this variable" : "data");
        finding->fix = variable ? "Start both runs from the same seed or checkpoint."
                                : "Give both runs the same batches: choose a row by its place in "
                                  "the whole batch, and not by the rank.";
    } else if (self->result->same_layout) {
        finding->kind = "different-result";
        weir_text_printf(text, ", though its inputs agree");
        finding->fix = "Look for what else the op depends on: the device, the number of threads, "
                       "the training step, or state of its own.";
    } else {
        finding->kind = "layout-dependent-result";
        bool partial = takes_partial(&self->sides[found->side], found->node);
        weir_text_printf(text, ", though its inputs agree%s",
                         partial ? "; it works on the terms of a partial sum" : "");
        finding->fix = partial
                           ? "Reduce the input first, unless each rank or micro-batch is meant to "
                             "use its own term."
                           : "Compute it from the whole tensor: add up sums and counts over the "
                             "ranks before dividing, and declare each tensor as it really lies.";
    }
}

weir_error *weir_report_departure(weir_comparison *self, const weir_departure *found) {
    const weir_job *job = self->sides[1].job;
    weir_finding finding = WEIR_BLANK_FINDING(NULL);
    weir_point_at_node(self->arena, self->sides[found->side].job, found->node, &finding);
    finding.step = found->step;
    finding.tensor = job->values.at[found->value].name;
    finding.expected = found->expected;
    finding.actual = found->actual;
    weir_text text = {0};
    weir_text_printf(&text,
                     "The second run first differs from the first at step %" PRId64 ", op `%s`",
                     found->step, finding.op);
    if (found->rank != WEIR_NONE && self->sides[1].shared)
        weir_text_printf(&text, ", on rank %d", found->rank);
    if (found->side == 0 || job->values.at[found->value].producer != found->node)
        weir_text_printf(&text, ", as seen in `%s`", finding.tensor);
    weir_text_printf(&text, ": %s", found->how);
    say_cause(self, found, &finding, &text);
    weir_text_printf(&text, ".");
    WEIR_NEED(finding.summary = weir_text_finish(&text, self->arena));
    return weir_findings_add(self->arena, &self->result->diagnosis.findings, &finding);
}

static bool is_own_piece(const weir_plan *plan, const weir_recorded_stats *row) {
    weir_task_kind kind = plan->tasks.at[row->task].kind;
    return row->read || kind == WEIR_TASK_COMPUTE || kind == WEIR_TASK_INPUT;
}

// Sets `rows` to the first pieces, by the second job's order, whose checksums differ; or to NULLs.
// A variable that the program wrote in only one run shows in the op that reads it.
static weir_error *compare_checksums(const weir_comparison *self, weir_arena *arena, int64_t step,
                                     const weir_recorded_stats **rows, int32_t *matched) {
    const weir_side *sides = self->sides;
    weir_step_stats stats[2];
    weir_ids *by_value = NULL;
    WEIR_ALLOC(arena, by_value, sides[0].job->values.count);
    for (int32_t side = 0; side < 2; side++)
        WEIR_TRY(weir_trace_stats(sides[side].trace, arena, sides[side].graph, WEIR_NONE, step,
                                  &stats[side]));
    for (int32_t i = 0; i < stats[0].count; i++)
        if (is_own_piece(sides[0].plan, &stats[0].at[i]))
            WEIR_PUSH(arena, by_value[stats[0].at[i].value], i);
    WEIR_EACH (const weir_recorded_stats, row, stats[1]) {
        weir_id value = weir_counterpart(self, 1, row->value);
        if (value == WEIR_NONE || !is_own_piece(sides[1].plan, row))
            continue;
        WEIR_EACH (const weir_id, index, by_value[value]) {
            const weir_recorded_stats *twin = &stats[0].at[*index];
            if (twin->rank != row->rank || twin->micro_batch != row->micro_batch)
                continue;
            ++*matched;
            if (twin->stats.checksum != row->stats.checksum &&
                (!rows[1] || row->value < rows[1]->value)) {
                rows[0] = twin;
                rows[1] = row;
            }
        }
    }
    return NULL;
}

static weir_error *compare_step(weir_comparison *self, weir_arena *arena, int64_t step) {
    const weir_recorded_stats *rows[2] = {0};
    int32_t matched = 0;
    if (self->result->same_layout)
        WEIR_TRY(compare_checksums(self, arena, step, rows, &matched));
    self->compared_any |= matched > 0;
    if (self->sides[0].rerun && (rows[1] || matched == 0 || self->result->jobs.changes.count > 0))
        return weir_compare_values(self, step);
    if (!rows[1])
        return NULL;
    const weir_task *task = &self->sides[1].plan->tasks.at[rows[1]->task];
    weir_departure found = {step,
                            1,
                            rows[1]->read || task->nodes.count == 0
                                ? self->sides[1].job->values.at[rows[1]->value].producer
                                : task->nodes.at[0],
                            rows[1]->value,
                            rows[1]->rank,
                            "the checksums differ"};
    WEIR_NEED(found.expected = weir_arena_strdup(arena, weir_stats_label(&rows[0]->stats).chars));
    WEIR_NEED(found.actual = weir_arena_strdup(arena, weir_stats_label(&rows[1]->stats).chars));
    return weir_report_departure(self, &found);
}

static weir_error *compare_runs(weir_comparison *self) {
    weir_difference *result = self->result;
    int64_t first = self->params->first_step, end = INT64_MAX;
    bool has_values =
        weir_trace_has_values(self->sides[0].trace) && weir_trace_has_values(self->sides[1].trace);
    for (weir_side *side = self->sides; side < self->sides + 2; side++) {
        const weir_trace_graph *graph = &weir_trace_describe(side->trace)->graphs.at[side->graph];
        first = graph->first_step > first ? graph->first_step : first;
        end = graph->steps_begun < end ? graph->steps_begun : end;
        if (has_values)
            WEIR_TRY(weir_rerun_open(side->trace, &side->rerun));
        if (has_values && side->shared)
            WEIR_TRY(weir_find_misfits(self->arena, side->job, &side->misfits));
    }
    if (!has_values && !self->result->same_layout)
        return weir_fail(
            WEIR_UNSUPPORTED,
            "the runs have different layouts, so comparing them needs --record values in both");
    if (first >= end)
        return weir_fail(WEIR_INVALID, "the runs have no step in common from step %" PRId64 " on",
                         first);
    for (; first + result->steps < end && result->diagnosis.findings.count == 0; result->steps++) {
        weir_arena arena = {0};
        weir_error *error = compare_step(self, &arena, first + result->steps);
        weir_arena_free(&arena);
        WEIR_TRY(error);
    }
    if (!self->compared_any)
        return weir_fail(WEIR_INVALID,
                         "the runs have no tensor of the same op and shape to compare");
    WEIR_NEED(result->summary = weir_arena_printf(
                  self->arena, "%s %" PRId64 " step%s of `%s`, from step %" PRId64 ", by their %s.",
                  result->diagnosis.findings.count ? "Compared" : "The runs agree in",
                  result->steps, weir_plural(result->steps), self->sides[1].job->name, first,
                  has_values ? "logical tensors" : "checksums, which allow no tolerance"));
    return NULL;
}

static weir_error *describe_op(weir_arena *arena, const weir_job *job, weir_id node,
                               const char **out) {
    weir_text text = {0};
    if (node == WEIR_NONE)
        weir_text_printf(&text, "no such op");
    else
        weir_node_describe(&text, job, node);
    WEIR_NEED(*out = weir_text_finish(&text, arena));
    return NULL;
}

static weir_error *report_jobs(weir_comparison *self) {
    weir_difference *result = self->result;
    const weir_job_change *change = result->jobs.changes.at;
    int32_t counts[3] = {0};
    WEIR_EACH (const weir_job_change, each, result->jobs.changes)
        counts[each->kind]++;
    bool were_run = weir_trace_describe(self->sides[0].trace)->status != WEIR_RUN_NONE &&
                    weir_trace_describe(self->sides[1].trace)->status != WEIR_RUN_NONE;
    weir_label tally = weir_label_printf(
        "The jobs differ: %d op%s added, %d removed and %d changed.", counts[WEIR_OP_ADDED],
        weir_plural(counts[WEIR_OP_ADDED]), counts[WEIR_OP_REMOVED], counts[WEIR_OP_CHANGED]);
    WEIR_NEED(result->summary =
                  weir_arena_strdup(self->arena, change ? tally.chars : "The jobs are the same."));
    if (were_run)
        WEIR_TRY(weir_comparison_warn(self, "incomplete-trace", -1,
                                      "Only the jobs were compared; to compare the runs, record "
                                      "both with --record stats or values."));
    if (!change)
        return NULL;
    weir_finding finding = WEIR_BLANK_FINDING("different-job");
    bool removed = change->kind == WEIR_OP_REMOVED;
    weir_point_at_node(self->arena, self->sides[!removed].job,
                       removed ? change->before : change->after, &finding);
    WEIR_TRY(describe_op(self->arena, self->sides[0].job, change->before, &finding.expected));
    WEIR_TRY(describe_op(self->arena, self->sides[1].job, change->after, &finding.actual));
    weir_text text = {0};
    weir_text_printf(&text, "The jobs first differ at op `%s`, which ", finding.op);
    say_change(&text, change);
    weir_text_printf(&text, ".");
    WEIR_NEED(finding.summary = weir_text_finish(&text, self->arena));
    return weir_findings_add(self->arena, &result->diagnosis.findings, &finding);
}

static weir_error *choose_graphs(weir_comparison *self) {
    const weir_trace_contents *first = weir_trace_describe(self->sides[0].trace),
                              *second = weir_trace_describe(self->sides[1].trace);
    const char *wanted = self->params->graph;
    for (int32_t a = 0; a < first->graphs.count; a++)
        for (int32_t b = 0; b < second->graphs.count; b++) {
            const char *name = first->graphs.at[a].job->name;
            bool only = !wanted && first->graphs.count == 1 && second->graphs.count == 1;
            if (only || (strcmp(name, second->graphs.at[b].job->name) == 0 &&
                         (!wanted || strcmp(name, wanted) == 0))) {
                self->sides[0].graph = self->result->graphs[0] = a;
                self->sides[1].graph = self->result->graphs[1] = b;
                return NULL;
            }
        }
    return wanted ? weir_fail(WEIR_INVALID, "they do not both have a graph `%s`", wanted)
                  : weir_fail(WEIR_INVALID, "they have no graph of the same name to compare");
}

static weir_error *compare(weir_comparison *self) {
    weir_side *sides = self->sides;
    bool have_stats = true;
    WEIR_TRY(choose_graphs(self));
    for (weir_side *side = sides; side < sides + 2; side++) {
        const weir_trace_graph *graph = &weir_trace_describe(side->trace)->graphs.at[side->graph];
        side->job = graph->job;
        side->plan = graph->plan;
        side->shared = graph->plan && graph->plan->rank_count > 1 && weir_job_is_global(graph->job);
        have_stats &= graph->plan && graph->steps_begun > 0 && weir_trace_has_stats(side->trace);
    }
    WEIR_TRY(weir_diff_jobs(self->arena, sides[0].job, sides[1].job, &self->result->jobs));
    sides[0].matches = self->result->jobs.to_after;
    sides[1].matches = self->result->jobs.to_before;
    self->result->same_layout = sides[0].job->micro_batches == sides[1].job->micro_batches;
    WEIR_EACH (const weir_job_change, change, self->result->jobs.changes)
        self->result->same_layout &= !change->layout_only;
    return have_stats ? compare_runs(self) : report_jobs(self);
}

weir_error *weir_diff(weir_arena *arena, weir_trace *first, weir_trace *second,
                      const weir_diff_params *params, weir_difference *out) {
    *out = (weir_difference){0};
    weir_comparison self = {arena, params, out, {{first}, {second}}};
    weir_error *error = compare(&self);
    weir_rerun_close(self.sides[0].rerun);
    weir_rerun_close(self.sides[1].rerun);
    if (self.host)
        self.host->backend->close(self.host);
    return error;
}
