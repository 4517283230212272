#include "core/passes/micro_batches.h"

#include <inttypes.h>

#include "core/job/copy.h"
#include "core/job/micro.h"
#include "core/ops/op.h"
#include "core/passes/backward.h"

typedef struct {
    weir_spread lies;
    weir_spread offered; // for a tensor made once a step: the split that follows the batch
    weir_id gatherer; // if it is made after the micro-batches: the node that first needs them all
    bool trains;      // it depends on a variable that trains
    bool needed_whole;
    // In the new job; a split is there plus one, or 0.
    weir_id made, whole, splits[WEIR_MAX_AXES];
} value_notes;

typedef struct {
    const weir_signature *row; // NULL if it runs once a step
    bool early;                // micro-batches need its result, so it runs before them
} node_notes;

typedef struct {
    weir_arena arena;
    const weir_job *old;
    weir_job *job;
    value_notes *values;
    node_notes *nodes;
} cutting;

static bool feeds_the_job(const weir_node *node) {
    return node->op->family == WEIR_FAMILY_INPUT ||
           (node->op->host_kernel && node->inputs.count == 0);
}

static weir_error *find_batch(cutting *work) {
    int32_t count = work->job->micro_batches;
    WEIR_EACH (const weir_node, node, work->old->nodes) {
        const weir_value *value =
            feeds_the_job(node) ? &work->old->values.at[node->outputs.at[0]] : NULL;
        if (!value || value->meta.ndim == 0)
            continue;
        work->job->batch_rows = value->meta.dims[0];
        if (value->meta.dims[0] > 0 && value->meta.dims[0] % count == 0)
            return NULL;
        return weir_error_at(
            weir_fail(WEIR_INVALID, "the %" PRId64 " row%s of `%s` cannot be shared out equally",
                      value->meta.dims[0], weir_plural(value->meta.dims[0]), value->name),
            node->source);
    }
    return weir_fail(WEIR_INVALID, "it has no input with a batch");
}

static bool holds_rows(const cutting *work, weir_id value, weir_spread spread) {
    int32_t axis = weir_spread_axis(spread);
    return axis < 0 || work->old->values.at[value].meta.dims[axis] % work->job->batch_rows == 0;
}

// How many inputs the signature takes as they lie or are offered; 0 if it cannot be used.
static int32_t agreement(const cutting *work, const weir_node *node, const weir_signature *row) {
    int32_t agreeing = 0;
    for (int32_t i = 0; i < node->inputs.count; i++) {
        const value_notes *input = &work->values[node->inputs.at[i]];
        weir_spread wanted = row->spreads[i];
        bool unpacks = input->lies == WEIR_BROADCAST && wanted > 0;
        if ((wanted != input->lies && !unpacks) || !holds_rows(work, node->inputs.at[i], wanted))
            return 0;
        agreeing += wanted != WEIR_BROADCAST && (wanted == input->lies || wanted == input->offered);
    }
    for (int32_t i = 0; i < node->outputs.count; i++) {
        weir_spread result = row->spreads[node->inputs.count + i];
        if (result == WEIR_BROADCAST || !holds_rows(work, node->outputs.at[i], result))
            return 0;
    }
    return agreeing;
}

static weir_error *choose_row(cutting *work, const weir_node *node, const weir_signature **out) {
    bool involved = false;
    WEIR_EACH (const weir_id, input, node->inputs)
        involved |= work->values[*input].lies || work->values[*input].offered;
    *out = NULL;
    if (!involved)
        return NULL;
    weir_signatures list;
    WEIR_TRY(weir_micro_signatures(&work->arena, work->old, node, &list));
    int32_t best = 0;
    WEIR_EACH (const weir_signature, row, list.rows)
        if (agreement(work, node, row) > best) {
            best = agreement(work, node, row);
            *out = row;
        }
    return NULL;
}

static weir_spread offer_of(const cutting *work, const weir_node *node, const weir_signature *row,
                            int32_t output) {
    const weir_meta *meta = &work->old->values.at[node->outputs.at[output]].meta;
    if (feeds_the_job(node))
        return meta->ndim > 0 && meta->dims[0] == work->job->batch_rows ? WEIR_SPLIT(0)
                                                                        : WEIR_BROADCAST;
    if (node->op->placing == WEIR_JOINS_LOCAL)
        return work->values[node->inputs.at[0]].offered;
    if (row && row->spreads[node->inputs.count + output] > 0)
        return row->spreads[node->inputs.count + output];
    return WEIR_BROADCAST;
}

static weir_error *arrange_node(cutting *work, weir_id id) {
    const weir_node *node = &work->old->nodes.at[id];
    const weir_signature *row = NULL;
    WEIR_TRY(choose_row(work, node, &row));
    weir_id gatherer = WEIR_NONE;
    bool trains = false, repeated = false;
    WEIR_EACH (const weir_id, input, node->inputs) {
        const value_notes *notes = &work->values[*input];
        gatherer = gatherer == WEIR_NONE ? notes->gatherer : gatherer;
        trains |= notes->trains;
        repeated |= notes->lies != WEIR_BROADCAST;
    }
    bool once = !row || work->nodes[id].early || (gatherer != WEIR_NONE && !repeated);
    work->nodes[id].row = once ? NULL : row;
    if (once && gatherer == WEIR_NONE && (repeated || node->op->updates > 0))
        gatherer = id;
    for (int32_t i = 0; i < node->outputs.count; i++)
        work->values[node->outputs.at[i]] = (value_notes){
            .lies = (weir_spread)(once ? WEIR_BROADCAST : row->spreads[node->inputs.count + i]),
            .offered = (weir_spread)(once && gatherer == WEIR_NONE ? offer_of(work, node, row, i)
                                                                   : WEIR_BROADCAST),
            .gatherer = once ? gatherer : WEIR_NONE,
            .trains = trains || weir_value_trains(work->old, node->outputs.at[i]),
        };
    return NULL;
}

// The input that the node's micro-batches need before it can be whole, or WEIR_NONE.
static weir_id late_input(const cutting *work, weir_id id) {
    const weir_node *node = &work->old->nodes.at[id];
    bool splits = work->nodes[id].row != NULL;
    WEIR_EACH (const weir_id, input, node->inputs)
        splits |= work->values[*input].lies > 0 && node->outputs.count > 0;
    WEIR_EACH (const weir_id, input, node->inputs) {
        const value_notes *notes = &work->values[*input];
        if (splits &&
            (notes->gatherer != WEIR_NONE || (!work->nodes[id].row && notes->lies == WEIR_PARTIAL)))
            return *input;
    }
    return WEIR_NONE;
}

// A sum over the data alone, such as a count of labels, is made for the whole batch beforehand if
// micro-batches will need it.
static void bring_forward(cutting *work) {
    const weir_job *old = work->old;
    for (weir_id id = old->nodes.count - 1; id >= 0; id--) {
        const weir_node *node = &old->nodes.at[id];
        const node_notes *own = &work->nodes[id];
        bool serves_micro_batches = own->row || node->pass == WEIR_PASS_BACKWARD;
        WEIR_EACH (const weir_id, input, node->inputs) {
            const value_notes *notes = &work->values[*input];
            bool late = notes->gatherer != WEIR_NONE || (!own->row && notes->lies == WEIR_PARTIAL);
            if (!notes->trains && (own->early || (late && serves_micro_batches)))
                work->nodes[old->values.at[*input].producer].early = true;
        }
    }
}

static weir_error *check_order(const cutting *work) {
    const weir_job *old = work->old;
    for (weir_id id = 0; id < old->nodes.count; id++) {
        weir_id input = late_input(work, id);
        if (input == WEIR_NONE)
            continue;
        weir_id gatherer = work->values[input].gatherer;
        const weir_node *cause = &old->nodes.at[gatherer == WEIR_NONE ? id : gatherer];
        return weir_error_at(
            weir_fail(WEIR_INVALID,
                      "`%s`, a %s, needs the whole batch at once, and `%s` goes on "
                      "to use `%s` with a micro-batch",
                      cause->name, cause->type, old->nodes.at[id].name, old->values.at[input].name),
            cause->source);
    }
    return NULL;
}

static weir_error *arrange_all(cutting *work) {
    for (weir_id id = 0; id < work->old->nodes.count; id++)
        WEIR_TRY(arrange_node(work, id));
    return NULL;
}

// Adds the op that takes a tensor between once a step and once a micro-batch.
static weir_error *convert(cutting *work, const char *type, const weir_node *served, weir_id from,
                           weir_spread to, weir_id *out) {
    const weir_value *value = &work->job->values.at[from];
    weir_sbp sbp = value->sbp;
    const char *name = weir_arena_printf(&work->arena, "%s.%s", value->name, type);
    WEIR_NEED(name);
    *out = work->job->values.count;
    return weir_job_add(work->job,
                        &(weir_node_request){type, .name = name, .scope = served->scope,
                                             .source = served->source, .pass = served->pass,
                                             .inputs = &from, .input_count = 1, .input_sbps = &sbp,
                                             .sbp = sbp, .output_micros = &to},
                        NULL);
}

static weir_error *take_input(cutting *work, weir_id id, int32_t index, weir_id *out) {
    const weir_node *node = &work->old->nodes.at[id];
    const weir_signature *row = work->nodes[id].row;
    value_notes *input = &work->values[node->inputs.at[index]];
    weir_spread wanted = (weir_spread)(row ? row->spreads[index] : WEIR_BROADCAST);
    *out = wanted == input->lies ? input->made : input->whole;
    if (wanted == input->lies || wanted == WEIR_BROADCAST)
        return NULL;
    weir_id *split = &input->splits[weir_spread_axis(wanted)];
    if (*split == 0) {
        WEIR_TRY(convert(work, "unpack", node, input->made, wanted, split));
        ++*split;
    }
    *out = *split - 1;
    return NULL;
}

static weir_error *copy_node(cutting *work, weir_id id) {
    const weir_node *node = &work->old->nodes.at[id];
    weir_node_request request;
    weir_id *inputs = NULL;
    WEIR_TRY(weir_node_request_like(&work->arena, work->old, id, &request));
    WEIR_ALLOC(&work->arena, inputs, node->inputs.count);
    for (int32_t i = 0; i < node->inputs.count; i++)
        WEIR_TRY(take_input(work, id, i, &inputs[i]));
    request.inputs = inputs;
    request.output_micros =
        work->nodes[id].row ? work->nodes[id].row->spreads + node->inputs.count : NULL;
    weir_id first = work->job->values.count;
    WEIR_TRY(weir_job_add(work->job, &request, NULL));
    // Gathering at once frees the micro-batch's own copy.
    for (int32_t i = 0; i < node->outputs.count; i++) {
        value_notes *output = &work->values[node->outputs.at[i]];
        output->made = first + i;
        if (output->needed_whole && output->lies != WEIR_BROADCAST)
            WEIR_TRY(convert(work, output->lies == WEIR_PARTIAL ? "accumulate" : "pack", node,
                             output->made, WEIR_BROADCAST, &output->whole));
    }
    return NULL;
}

static weir_error *cut(cutting *work, int32_t count) {
    const weir_job *old = work->old;
    WEIR_TRY(weir_check_micro_batch_count(count));
    WEIR_TRY(weir_job_check_runnable(old));
    if (old->micro_batches > 1)
        return weir_fail(WEIR_INVALID, "it has %d already", old->micro_batches);
    WEIR_EACH (const weir_value, value, old->values)
        WEIR_TRY(weir_wrap(weir_meta_check(&value->meta), "tensor `%s`", value->name));
    WEIR_TRY(weir_job_create_like(old, &work->job));
    work->job->micro_batches = count;
    WEIR_TRY(find_batch(work));
    WEIR_ALLOC(&work->arena, work->values, old->values.count);
    WEIR_ALLOC(&work->arena, work->nodes, old->nodes.count);
    WEIR_TRY(arrange_all(work));
    bring_forward(work);
    WEIR_TRY(arrange_all(work));
    WEIR_TRY(check_order(work));
    for (weir_id id = 0; id < old->nodes.count; id++)
        WEIR_EACH (const weir_id, input, old->nodes.at[id].inputs)
            work->values[*input].needed_whole |= !work->nodes[id].row;
    for (weir_id id = 0; id < old->nodes.count; id++)
        WEIR_TRY(copy_node(work, id));
    return weir_job_check_micro(work->job);
}

weir_error *weir_cut_micro_batches(const weir_job *job, int32_t count, weir_job **out) {
    cutting work = {.old = job};
    weir_error *error =
        count < 2 ? weir_fail(WEIR_INVALID, "it takes at least 2") : cut(&work, count);
    weir_arena_free(&work.arena);
    if (error)
        weir_job_destroy(work.job);
    else
        *out = work.job;
    return weir_wrap(error, "cannot cut `%s` into %d micro-batches", job->name, count);
}
