// Finds, by their checksums, the first copies that should be equal and are not: the replicas of a
// broadcast tensor, or a tensor as it was sent and as it arrived.
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "analysis/flow.h"
#include "analysis/replicas.h"
#include "core/ops/op.h"
#include "core/plan/blame.h"

typedef struct {
    weir_trace *trace;
    int32_t graph;
    const weir_plan *plan;
    weir_arena arena, step_arena;
    weir_replica_sets sets;
    weir_id *variable_of;        // for each register that is an update, its variable's
    weir_recorded_stats *latest; // for each register that is a variable; `read` once it is known
    weir_flow flow;
    weir_ids twins;       // for each of the step's recorded rows, the one that it was compared with
    bool spans_steps;     // one was compared with what an earlier step left in a variable
    weir_finding finding; // has no kind until there is one
} scan;

// Two copies that differ.
typedef struct {
    const weir_ids *set;
    const weir_recorded_stats *usual, *odd;
} mismatch;

static weir_error *link_variables(scan *self) {
    const weir_plan *plan = self->plan;
    WEIR_ALLOC(&self->arena, self->variable_of, plan->registers.count);
    WEIR_ALLOC(&self->arena, self->latest, plan->registers.count);
    for (weir_id id = 0; id < plan->registers.count; id++) {
        const weir_register *reg = &plan->registers.at[id];
        self->variable_of[id] = reg->kind == WEIR_REGISTER_VARIABLE ? id : WEIR_NONE;
        if (reg->kind != WEIR_REGISTER_UPDATE || reg->value == WEIR_NONE ||
            reg->producer.task == WEIR_NONE)
            continue;
        WEIR_EACH (const weir_edge, edge, plan->tasks.at[reg->producer.task].inputs)
            if (plan->registers.at[edge->reg].kind == WEIR_REGISTER_VARIABLE &&
                plan->registers.at[edge->reg].value == plan->job->values.at[reg->value].replaces)
                self->variable_of[id] = edge->reg;
    }
    return NULL;
}

// A variable that the program wrote on only some ranks has no stats on the others.
static weir_error *carry_variables(scan *self) {
    weir_flow *flow = &self->flow;
    int32_t recorded = flow->rows.count;
    bool complete =
        flow->step < weir_trace_describe(self->trace)->graphs.at[self->graph].steps_completed;
    for (weir_id id = 0; complete && id < self->plan->registers.count; id++)
        if (self->latest[id].read && flow->of_register[id].count == 0)
            WEIR_TRY(weir_flow_add(&self->step_arena, flow, self->latest[id]));
    for (int32_t updates = 0; updates < 2; updates++)
        for (const weir_recorded_stats *row = flow->rows.at; row && row < flow->rows.at + recorded;
             row++) {
            weir_id variable = self->variable_of[row->reg];
            if (variable != WEIR_NONE && row->read != updates)
                self->latest[variable] =
                    (weir_recorded_stats){row->rank,
                                          0,
                                          row->task,
                                          variable,
                                          self->plan->registers.at[variable].value,
                                          true,
                                          row->stats};
        }
    return NULL;
}

static bool differ(scan *self, const weir_recorded_stats *usual, const weir_recorded_stats *odd) {
    ptrdiff_t twin = usual - self->flow.rows.at, index = odd - self->flow.rows.at;
    if (twin < self->twins.count && index < self->twins.count)
        self->twins.at[index] = (weir_id)twin;
    self->spans_steps |= (twin < self->twins.count) != (index < self->twins.count);
    return usual->stats.checksum != odd->stats.checksum;
}

static bool find_mismatch(scan *self, const weir_ids *set, mismatch *out) {
    const weir_ids *first = NULL;
    WEIR_EACH (const weir_id, reg, *set) {
        first = first && first->count > 0 ? first : &self->flow.of_register[*reg];
        WEIR_EACH (const weir_id, index, *first) {
            const weir_recorded_stats *usual = &self->flow.rows.at[*index];
            *out = (mismatch){set, usual, weir_flow_find(&self->flow, *reg, usual->micro_batch)};
            if (out->odd && differ(self, usual, out->odd))
                return true;
        }
    }
    return false;
}

static weir_error *blame_minority(scan *self, mismatch *found) {
    weir_ids ranks = {0};
    WEIR_VEC(const weir_recorded_stats *) copies = {0};
    WEIR_VEC(uint64_t) checksums = {0};
    WEIR_EACH (const weir_id, reg, *found->set) {
        const weir_recorded_stats *row =
            weir_flow_find(&self->flow, *reg, found->usual->micro_batch);
        if (!row)
            continue;
        WEIR_PUSH(&self->step_arena, ranks, row->rank);
        WEIR_PUSH(&self->step_arena, copies, row);
        WEIR_PUSH(&self->step_arena, checksums, row->stats.checksum);
    }
    weir_vote vote;
    WEIR_TRY(weir_count_votes(&self->step_arena, ranks.at, checksums.at, ranks.count, &vote));
    self->finding.culprit_ranks = weir_outvoted(&vote);
    if (copies.count > 0 && vote.majority && vote.odd != WEIR_NONE)
        *found = (mismatch){found->set, copies.at[vote.usual], copies.at[vote.odd]};
    return NULL;
}

static const char *say_copy(scan *self, const weir_recorded_stats *row) {
    return weir_arena_printf(&self->step_arena, "on rank %d: %s; checksum %016" PRIx64, row->rank,
                             weir_stats_label(&row->stats).chars, row->stats.checksum);
}

static weir_error *start_finding(scan *self, const char *kind, const mismatch *found) {
    const weir_job *job = self->plan->job;
    const weir_value *value = &job->values.at[found->usual->value];
    weir_finding *finding = &self->finding;
    finding->kind = kind;
    finding->step = self->flow.step;

    finding->tensor = value->name;
    weir_point_at_node(&self->step_arena, job, value->producer, finding);
    WEIR_NEED(finding->expected = say_copy(self, found->usual));
    WEIR_NEED(finding->actual = say_copy(self, found->odd));
    return NULL;
}

// Returns whether it may be no more than rounding.
static bool say_cause(scan *self, const mismatch *found, weir_text *text) {
    const weir_job *job = self->plan->job;
    const weir_node *node = &job->nodes.at[job->values.at[found->usual->value].producer];
    weir_finding *finding = &self->finding;
    if (found->usual->read) {
        weir_text_printf(text, "the program wrote different values into the variable");
        finding->fix = "Initialise it from the same seed, and write it alike, on every rank.";
    } else if (self->plan->tasks.at[found->usual->task].kind == WEIR_TASK_INPUT) {
        weir_text_printf(text, "the ranks passed different values for the input");
        finding->fix = "Pass the same values on every rank; or, if each has a batch of its own, "
                       "declare the input split.";
    } else if (node->op && node->op->placing == WEIR_JOINS_LOCAL) {
        weir_text_printf(text,
                         "`%s` declares the ranks' own `%s` to be equal, and nothing made them so",
                         node->name, job->values.at[node->inputs.at[0]].name);
        finding->fix = "If they are terms of a sum, such as gradients, declare them partial, so "
                       "that they are reduced.";
    } else {
        weir_text_printf(text, "`%s` gave different results from equal inputs", node->name);
        finding->fix = "Make the op depend on nothing but its inputs, and give every rank the same "
                       "kind of device and as many threads.";
        return node->op && !node->op->host_kernel;
    }
    return false;
}

static weir_error *say_variables(scan *self) {
    const weir_job *job = self->plan->job;
    weir_id first = WEIR_NONE, last = WEIR_NONE;
    int32_t count = 0;
    WEIR_EACH (const weir_ids, set, self->sets) {
        const weir_register *reg = &self->plan->registers.at[set->at[0]];
        mismatch found;
        if (reg->kind != WEIR_REGISTER_UPDATE || job->values.at[reg->value].replaces == WEIR_NONE ||
            reg->value == last || !find_mismatch(self, set, &found))
            continue;
        last = reg->value;
        first = count++ ? first : last;
    }
    if (count == 0)
        return NULL;
    weir_label more =
        weir_label_printf(", as do those of %d more variable%s", count - 1, weir_plural(count - 1));
    const char *sentence = weir_arena_printf(
        &self->step_arena, "The copies of `%s` differ after `%s`%s.",
        job->values.at[job->values.at[first].replaces].name,
        job->nodes.at[job->values.at[first].producer].name, count > 1 ? more.chars : "");
    WEIR_NEED(sentence);
    WEIR_PUSH(&self->step_arena, self->finding.consequences, sentence);
    return NULL;
}

static weir_error *report_replicas(scan *self, mismatch found) {
    WEIR_TRY(blame_minority(self, &found));
    WEIR_TRY(start_finding(self, "replica-divergence", &found));
    weir_text text = {0};
    weir_text_printf(&text,
                     "`%s` is declared broadcast, but at step %" PRId64
                     " its copies on ranks %d and %d differ: ",
                     self->finding.tensor, self->flow.step, found.usual->rank, found.odd->rank);
    bool may_be_rounding = say_cause(self, &found, &text);
    weir_text_printf(&text, ".");
    WEIR_NEED(self->finding.summary = weir_text_finish(&text, &self->step_arena));
    WEIR_TRY(say_variables(self));
    self->finding.warning = may_be_rounding && self->finding.consequences.count == 0;
    return NULL;
}

static weir_error *report_transfer(scan *self, const weir_meeting *meeting, mismatch found) {
    WEIR_TRY(start_finding(self, "buffer-reuse-race", &found));
    weir_finding *finding = &self->finding;
    WEIR_PUSH(&self->step_arena, finding->culprit_ranks, found.usual->rank);
    finding->fix =
        "Give the register memory of its own, or free its slot only when the send has ended.";
    WEIR_NEED(finding->summary = weir_arena_printf(
                  &self->step_arena,
                  "Step %" PRId64
                  ", micro-batch %d: `%s` was overwritten on rank %d before `%s` had sent it, so "
                  "rank %d received other values than were computed.",
                  finding->step, found.odd->micro_batch, finding->tensor, found.usual->rank,
                  meeting->name, found.odd->rank));
    return NULL;
}

static weir_error *check_transfers(scan *self) {
    const weir_plan *plan = self->plan;
    weir_ids sources = {0};
    WEIR_EACH (const weir_recorded_stats, row, self->flow.rows) {
        const weir_task *task = &plan->tasks.at[row->task];
        if (row->read || task->kind != WEIR_TASK_RECEIVE || task->meeting == WEIR_NONE)
            continue;
        WEIR_TRY(weir_flow_sources(&self->step_arena, &self->flow, row, &sources));
        const weir_recorded_stats *sent =
            sources.count == 1 ? &self->flow.rows.at[sources.at[0]] : NULL;
        if (sent &&
            weir_same_meta(&plan->registers.at[sent->reg].meta,
                           &plan->registers.at[row->reg].meta) &&
            differ(self, sent, row))
            return report_transfer(self, &plan->meetings.at[task->meeting],
                                   (mismatch){NULL, sent, row});
    }
    return NULL;
}

static weir_error *check_step(scan *self, int64_t step) {
    weir_arena_free(&self->step_arena);
    self->finding = WEIR_BLANK_FINDING(NULL);
    WEIR_TRY(weir_flow_load(self->trace, &self->step_arena, self->graph, step, &self->flow));
    self->spans_steps = false;
    self->twins.count = self->flow.rows.count;
    WEIR_ALLOC(&self->step_arena, self->twins.at, self->twins.count);
    for (weir_id i = 0; i < self->twins.count; i++)
        self->twins.at[i] = i;
    WEIR_TRY(carry_variables(self));
    WEIR_TRY(check_transfers(self));
    mismatch found;
    WEIR_EACH (const weir_ids, set, self->sets)
        if (!self->finding.kind && find_mismatch(self, set, &found))
            return report_replicas(self, found);
    return NULL;
}

// After a sound step in which the program wrote no variable, most steps have the same rows, and
// need only their checksums compared. `next` is moved to the last of them, which is then checked in
// full for the variables that it leaves. A plan that sends a variable needs every step's.
static weir_error *skip_sound_steps(scan *self, int64_t end, int64_t *next) {
    int64_t completed = weir_trace_describe(self->trace)->graphs.at[self->graph].steps_completed;
    int64_t stop = *next;
    bool regular = !self->finding.kind && !self->spans_steps;
    for (int32_t i = 0; i < self->twins.count; i++)
        regular &= !self->flow.rows.at[i].read;
    if (regular)
        WEIR_TRY(weir_trace_skip_equal_twins(self->trace, &self->step_arena, self->graph,
                                             self->twins, end < completed ? end : completed,
                                             &stop));
    *next = stop > *next ? stop - 1 : stop;
    return NULL;
}

// Copies that differ from the step of another fault on are among its consequences.
static int64_t first_faulty_step(const weir_diagnosis *diagnosis, const char *graph) {
    int64_t first = INT64_MAX;
    WEIR_EACH (const weir_finding, finding, diagnosis->findings)
        if (finding->step >= 0 && finding->step < first && weir_same_text(finding->graph, graph))
            first = finding->step;
    return first;
}

static weir_error *scan_graph(scan *self, weir_arena *arena, weir_diagnosis *diagnosis) {
    WEIR_TRY(weir_plan_replicas(&self->arena, self->plan, &self->sets));
    if (self->sets.count == 0 && self->plan->meetings.count == 0)
        return NULL;
    WEIR_TRY(link_variables(self));
    int64_t end = first_faulty_step(diagnosis, self->plan->job->name), step = 0;
    for (bool warned = false;;) {
        WEIR_TRY(weir_trace_find_step(self->trace, self->graph, WEIR_ANY_STATS, WEIR_NONE, step,
                                      false, &step));
        if (step < 0 || step >= end)
            return NULL;
        WEIR_TRY(check_step(self, step));
        if (self->finding.kind && !self->finding.warning)
            return weir_findings_add(arena, &diagnosis->findings, &self->finding);
        if (self->finding.kind && !warned)
            WEIR_TRY(weir_findings_add(arena, &diagnosis->warnings, &self->finding));
        warned |= self->finding.kind != NULL;
        step++;
        WEIR_TRY(skip_sound_steps(self, end, &step));
    }
}

weir_error *weir_find_divergence(weir_trace *trace, weir_arena *arena, weir_diagnosis *diagnosis) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    for (int32_t graph = 0; weir_trace_has_stats(trace) && graph < contents->graphs.count;
         graph++) {
        scan self = {trace, graph, contents->graphs.at[graph].plan};
        weir_error *error = self.plan ? scan_graph(&self, arena, diagnosis) : NULL;
        weir_arena_free(&self.step_arena);
        weir_arena_free(&self.arena);
        WEIR_TRY(error);
    }
    return NULL;
}
