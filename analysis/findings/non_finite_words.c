// Says why a firing made a NaN or an infinity, as far as the stats of its inputs show.
#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/findings/non_finite.h"
#include "core/plan/blame.h"
#include "core/plan/breakpoint.h"

typedef enum {
    HAS_ZERO,
    HAS_NEGATIVE,
    HAS_MINUS_INFINITY
} evidence;

// An op that fails outside its domain, and the sign of that in one of its inputs.
typedef struct {
    const char *type;
    int32_t input;
    evidence sign;
    bool nan; // otherwise it gives an infinity
    const char *reason, *fix;
} hazard;

#define GUARD_DIVISOR                                                                              \
    "Keep the divisor away from zero; for a mean over ranks, divide by the count of all of them."

static const hazard hazards[] = {
    {"div", 1, HAS_ZERO, true, "0 divided by 0", GUARD_DIVISOR},
    {"div", 1, HAS_ZERO, false, "a division by 0", GUARD_DIVISOR},
    {"log", 0, HAS_NEGATIVE, true, "the logarithm of a negative number", "Clip its input."},
    {"log", 0, HAS_ZERO, false, "the logarithm of 0", "Add a small constant to its input."},
    {"sqrt", 0, HAS_NEGATIVE, true, "the square root of a negative number", "Clip its input."},
    {"softmax", 0, HAS_MINUS_INFINITY, true, "a row that is all -inf has no softmax",
     "Leave at least one element of each row unmasked, or mask with a large finite number."},
    {"mul", 0, HAS_MINUS_INFINITY, true, "-inf times 0",
     "Add the mask instead of multiplying by it."},
    {"mul", 1, HAS_MINUS_INFINITY, true, "-inf times 0",
     "Add the mask instead of multiplying by it."},
};

typedef struct {
    weir_arena *arena;
    const weir_flow *flow;
    const weir_job *job;
    const weir_recorded_stats *origin;
    const weir_task *task;
    weir_ids sources;
    const weir_node *node; // that is blamed, or NULL
    weir_finding *finding;
} account;

static const weir_stats *source_of(const account *self, weir_id value) {
    WEIR_EACH (const weir_id, index, self->sources)
        if (self->flow->rows.at[*index].value == value)
            return &self->flow->rows.at[*index].stats;
    return NULL;
}

static bool shows(const weir_stats *stats, evidence sign) {
    return sign == HAS_ZERO       ? stats->zeros > 0
           : sign == HAS_NEGATIVE ? stats->min < 0
                                  : stats->negative_infinities > 0;
}

static const hazard *find_hazard(account *self) {
    WEIR_EACH (const weir_id, id, self->task->nodes) {
        const weir_node *node = &self->job->nodes.at[*id];
        for (const hazard *each = hazards; each < hazards + WEIR_LENGTH(hazards); each++) {
            if (strcmp(each->type, node->type) != 0 || each->input >= node->inputs.count ||
                each->nan != (self->origin->stats.nans > 0))
                continue;
            const weir_stats *input = source_of(self, node->inputs.at[each->input]);
            if (input && shows(input, each->sign)) {
                self->node = node;
                return each;
            }
        }
    }
    return NULL;
}

static double largest_finite(weir_dtype dtype) {
    return dtype == WEIR_F16 ? 65504 : dtype == WEIR_F64 ? DBL_MAX : FLT_MAX;
}

static double largest_input(const account *self) {
    double largest = 0;
    WEIR_EACH (const weir_id, index, self->sources) {
        const weir_stats *stats = &self->flow->rows.at[*index].stats;
        if (stats->min <= stats->max)
            largest = fmax(largest, fmax(-stats->min, stats->max));
    }
    return largest;
}

static void say_reason(account *self, bool given, weir_text *text) {
    weir_finding *finding = self->finding;
    const weir_value *value = &self->job->values.at[self->origin->value];
    weir_dtype dtype = value->meta.dtype;
    if (given) {
        weir_text_printf(text, "the %s `%s` held it already when the program passed it in",
                         self->origin->read ? "variable" : "input", value->name);
        finding->fix = self->origin->read
                           ? "Check how the variable is initialised, loaded or written."
                           : "Check the data, and the code that prepares it.";
        return;
    }
    if (self->task->kind != WEIR_TASK_COMPUTE) {
        weir_text_printf(
            text,
            "the reduction of `%s` itself overflowed: its terms reach %.5g, and %s ends at %.5g",
            value->name, largest_input(self), weir_dtype_name(dtype), largest_finite(dtype));
        finding->fix = "Reduce in a wider dtype, or scale the terms first.";
        return;
    }
    const hazard *known = find_hazard(self);
    weir_text_printf(text, "op `%s`", self->node->name);
    if (known) {
        weir_text_printf(text, ", %s", known->reason);
        finding->fix = known->fix;
        return;
    }
    if (self->task->nodes.count > 1)
        weir_text_printf(
            text, " or one of the ops fused after it, up to `%s`",
            self->job->nodes.at[self->task->nodes.at[self->task->nodes.count - 1]].name);
    bool masked = false;
    WEIR_EACH (const weir_id, index, self->sources)
        masked |= self->flow->rows.at[*index].stats.negative_infinities > 0;
    if (self->origin->stats.nans && masked) {
        weir_text_printf(text, ", which cannot take the -inf in its input");
        finding->fix = "Mask with a large finite number instead.";
    } else if (largest_input(self) > sqrt(largest_finite(dtype)) / 100) {
        weir_text_printf(text, ", an overflow: its inputs reach %.5g, and %s ends at %.5g",
                         largest_input(self), weir_dtype_name(dtype), largest_finite(dtype));
        finding->fix = "Use a wider dtype or scale its inputs; in training, lower the learning "
                       "rate or clip the gradients.";
    } else {
        weir_text_printf(text, ", from finite inputs of at most %.5g", largest_input(self));
        finding->fix = "Record with --record values, and look at its inputs with `weir tensor`.";
    }
}

static weir_error *say_values(account *self) {
    weir_text text = {0};
    weir_text_printf(&text, "`%s` is %s", self->job->values.at[self->origin->value].name,
                     weir_stats_label(&self->origin->stats).chars);
    for (int32_t i = 0; i < self->sources.count && i < 4; i++) {
        const weir_recorded_stats *row = &self->flow->rows.at[self->sources.at[i]];
        weir_text_printf(&text, "; `%s`", self->job->values.at[row->value].name);
        if (self->task->meeting != WEIR_NONE)
            weir_text_printf(&text, " on rank %d", row->rank);
        weir_text_printf(&text, " was %s", weir_stats_label(&row->stats).chars);
    }
    self->finding->expected = "finite values";
    WEIR_NEED(self->finding->actual = weir_text_finish(&text, self->arena));
    return NULL;
}

static weir_error *add_consequence(const account *self, weir_text *text) {
    const char *sentence = weir_text_finish(text, self->arena);
    WEIR_NEED(sentence);
    WEIR_PUSH(self->arena, self->finding->consequences, sentence);
    return NULL;
}

static weir_error *say_other_ranks(const account *self, weir_ids culprits) {
    const weir_plan *plan = self->flow->plan;
    enum {
        CLEAN,
        CULPRIT,
        REACHED
    } *states = NULL;
    const weir_meeting *through = NULL;
    WEIR_ALLOC(self->arena, states, plan->rank_count);
    WEIR_EACH (const int32_t, rank, culprits)
        states[*rank] = CULPRIT;
    WEIR_EACH (const weir_recorded_stats, row, self->flow->rows) {
        const weir_task *task = &plan->tasks.at[row->task];
        if (weir_stats_harmful(&row->stats) && states[task->rank] == CLEAN &&
            task->meeting != WEIR_NONE) {
            states[task->rank] = REACHED;
            through = through ? through : &plan->meetings.at[task->meeting];
        }
    }
    if (!through)
        return NULL;
    weir_ids reached = {0};
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        if (states[rank] == REACHED)
            WEIR_PUSH(self->arena, reached, rank);
    weir_text text = {0};
    weir_text_printf(&text, "It reached ");
    weir_text_ranks(&text, reached.at, reached.count);
    weir_text_printf(&text, " through the %s `%s`.", through->type, through->name);
    return add_consequence(self, &text);
}

static weir_error *say_variables(const account *self) {
    const char *first = NULL;
    int32_t count = 0;
    bool *spoilt = NULL;
    WEIR_ALLOC(self->arena, spoilt, self->job->values.count);
    WEIR_EACH (const weir_recorded_stats, row, self->flow->rows) {
        weir_id variable = self->job->values.at[row->value].replaces;
        if (variable == WEIR_NONE || spoilt[variable] || !weir_stats_non_finite(&row->stats))
            continue;
        spoilt[variable] = true;
        first = count++ ? first : self->job->values.at[variable].name;
    }
    if (count == 0)
        return NULL;
    weir_text text = {0};
    weir_text_printf(&text, "The same step wrote it into `%s`", first);
    if (count > 1)
        weir_text_printf(&text, " and %d more variable%s", count - 1, weir_plural(count - 1));
    weir_text_printf(&text, ".");
    return add_consequence(self, &text);
}

weir_error *weir_explain_non_finite(weir_arena *arena, const weir_flow *flow,
                                    const weir_non_finite *found, weir_finding *out) {
    const weir_job *job = flow->plan->job;
    const weir_recorded_stats *origin = found->origin;
    const weir_task *task = &flow->plan->tasks.at[origin->task];
    weir_id node = origin->read || task->nodes.count == 0 ? job->values.at[origin->value].producer
                                                          : task->nodes.at[0];
    account self = {arena, flow, job, origin, task, .node = &job->nodes.at[node], .finding = out};
    *out = WEIR_BLANK_FINDING("non-finite-origin");
    WEIR_TRY(weir_flow_sources(arena, flow, origin, &self.sources));
    weir_text text = {0};
    weir_text_printf(&text, "First %s: ", origin->stats.nans ? "NaN" : "infinity");
    weir_text_ranks(&text, found->ranks.at, found->ranks.count);
    weir_text_printf(&text, ", step %" PRId64 ", ", flow->step);
    if (task->firings_per_step > 1 && !origin->read)
        weir_text_printf(&text, "micro-batch %d, ", origin->micro_batch);
    say_reason(&self, found->given, &text);
    weir_text_printf(&text, ".");
    WEIR_NEED(out->summary = weir_text_finish(&text, arena));
    // No rank's term is at fault for a sum that overflows.
    if (found->given || task->kind == WEIR_TASK_COMPUTE)
        out->culprit_ranks = found->ranks;
    out->step = flow->step;
    weir_point_at_node(arena, job, (weir_id)(self.node - job->nodes.at), out);
    out->tensor = job->values.at[origin->value].name;

    WEIR_TRY(say_values(&self));
    if (found->first_nan) {
        weir_text_printf(&text, "It became NaN in `%s`, on rank %d.",
                         job->values.at[found->first_nan->value].name, found->first_nan->rank);
        WEIR_TRY(add_consequence(&self, &text));
    }
    WEIR_TRY(say_other_ranks(&self, found->ranks));
    return say_variables(&self);
}
