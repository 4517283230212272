// Decides where a new node runs and which SBP signature it takes. The choice is greedy: the
// signature that costs least to box the inputs into.
#include <inttypes.h>
#include <math.h>

#include "core/base/finding.h"
#include "core/job/draft.h"
#include "core/job/piece.h"

static const weir_value *input_value(const weir_draft *draft, int32_t index) {
    return &draft->job->values.at[draft->request->inputs[index]];
}

static const weir_placement *placement_of(const weir_draft *draft, weir_id id) {
    return &draft->job->placements.at[id];
}

static weir_sbp asked_sbp(const weir_node_request *request, int32_t output) {
    return request->output_sbps ? request->output_sbps[output] : request->sbp;
}

// Turns the reason into a finding.
static weir_error *illegal(weir_draft *draft, weir_error *reason, const char *fix) {
    if (weir_error_code(reason) != WEIR_INVALID)
        return reason;
    weir_finding finding = WEIR_BLANK_FINDING("illegal-layout");
    finding.graph = draft->job->name;
    finding.op = draft->node.name;
    finding.source = weir_source_text(&draft->scratch, draft->node.source);
    finding.fix = fix;
    finding.summary = weir_arena_printf(&draft->scratch, "Op `%s`: %s.", draft->node.name,
                                        weir_error_message(reason));
    weir_error_free(reason);
    WEIR_NEED(finding.summary);
    return weir_fail_finding(&finding);
}

// " (placed at model.c:12)", from the nearest op upstream that chose a placement.
static weir_label placed_where(const weir_job *job, const weir_value *value) {
    const weir_node *node = &job->nodes.at[value->producer];
    while (node->op && node->op->placing == WEIR_FOLLOWS_INPUTS && node->inputs.count > 0)
        node = &job->nodes.at[job->values.at[node->inputs.at[0]].producer];
    if (!node->source.file)
        return (weir_label){""};
    return weir_label_printf(" (placed at %s:%d)", node->source.file, node->source.line);
}

static weir_error *check_one_placement(weir_draft *draft) {
    const weir_value *first = input_value(draft, 0);
    const weir_placement *here = placement_of(draft, first->placement);
    for (int32_t i = 1; i < draft->request->input_count; i++) {
        const weir_value *other = input_value(draft, i);
        const weir_placement *there = placement_of(draft, other->placement);
        if (other->placement == first->placement)
            continue;
        if (here->self != there->self)
            return illegal(draft,
                           weir_fail(WEIR_INVALID,
                                     "`%s` is local and `%s` is global, on %s; convert the first "
                                     "with to_global or the second with to_local",
                                     (here->self ? first : other)->name,
                                     (here->self ? other : first)->name,
                                     weir_placement_label(here->self ? there : here).chars),
                           "Make the inputs all local or all global.");
        return illegal(draft,
                       weir_fail(WEIR_INVALID, "`%s` is on %s%s and `%s` is on %s%s", first->name,
                                 weir_placement_label(here).chars,
                                 placed_where(draft->job, first).chars, other->name,
                                 weir_placement_label(there).chars,
                                 placed_where(draft->job, other).chars),
                       "Move one of them with to_global.");
    }
    return NULL;
}

// Roughly the bytes that all ranks together move along one mesh axis.
static double boxing_cost(const weir_meta *meta, weir_spread from, weir_spread to, int32_t ranks) {
    double bytes = (double)weir_meta_bytes(meta) + 1;
    if (from == to)
        return 0;
    if (to == WEIR_PARTIAL) // moves nothing now, but has to be summed later
        return (from == WEIR_BROADCAST ? 2 : 4) * bytes * ranks;
    if (from == WEIR_BROADCAST) // a local slice
        return 0.5;
    if (from == WEIR_PARTIAL)
        return (to == WEIR_BROADCAST ? 2 : 1) * bytes * (ranks - 1) + 1;
    return (to == WEIR_BROADCAST ? bytes : bytes / ranks) * (ranks - 1) + 1;
}

// One row of the op's signatures for each mesh axis.
typedef struct {
    const weir_signature *rows[WEIR_MAX_MESH_AXES];
    int32_t axes;
} candidate;

static weir_sbp operand_sbp(const candidate *choice, int32_t operand) {
    weir_sbp sbp = {0};
    for (int32_t axis = 0; axis < choice->axes; axis++)
        sbp.along[axis] = choice->rows[axis]->spreads[operand];
    return sbp;
}

static bool operand_fits(const candidate *choice, int32_t operand, const weir_meta *meta,
                         const weir_placement *placement) {
    weir_sbp sbp = operand_sbp(choice, operand);
    if (!weir_sbp_fits(meta, placement, sbp))
        return false;
    for (int32_t axis = 0; axis < choice->axes; axis++) {
        int32_t split = weir_spread_axis(sbp.along[axis]);
        if (choice->rows[axis]->even && split >= 0 &&
            meta->dims[split] % weir_sbp_parts(placement, sbp, split) != 0)
            return false;
    }
    return true;
}

// Infinite for a signature that the shapes or the request rule out.
static double candidate_cost(const weir_draft *draft, const candidate *choice) {
    const weir_placement *placement = placement_of(draft, draft->node.placement);
    const weir_node_request *request = draft->request;
    for (int32_t i = 0; i < draft->output_count; i++)
        if (!operand_fits(choice, request->input_count + i, &draft->output_metas[i], placement) ||
            (request->input_sbps &&
             !weir_same_sbp(operand_sbp(choice, request->input_count + i), asked_sbp(request, i))))
            return INFINITY;
    double cost = 0;
    for (int32_t i = 0; i < request->input_count; i++) {
        const weir_value *value = input_value(draft, i);
        weir_sbp wanted = operand_sbp(choice, i);
        if (!operand_fits(choice, i, &value->meta, placement) ||
            (request->input_sbps && !weir_same_sbp(wanted, request->input_sbps[i])) ||
            (i < draft->node.op->updates && !weir_same_sbp(wanted, value->sbp)))
            return INFINITY;
        if (request->held_sbps && weir_same_sbp(wanted, request->held_sbps[i]))
            continue;
        for (int32_t axis = 0; axis < choice->axes; axis++)
            cost += boxing_cost(&value->meta, value->sbp.along[axis], wanted.along[axis],
                                placement->mesh[axis]);
    }
    return cost;
}

static weir_error *choose_signature(weir_draft *draft) {
    int32_t inputs = draft->request->input_count;
    weir_signatures list = {&draft->scratch, inputs, draft->output_count, {0}};
    WEIR_TRY(weir_signature_add_uniform(&list, WEIR_BROADCAST, WEIR_BROADCAST));
    if (draft->node.op->signatures)
        WEIR_TRY(draft->node.op->signatures(&draft->args, draft->output_metas, &list));

    candidate choice = {.axes = placement_of(draft, draft->node.placement)->mesh_ndim}, best = {0};
    int64_t combinations = 1;
    for (int32_t axis = 0; axis < choice.axes; axis++)
        combinations *= list.rows.count;
    double lowest = INFINITY;
    for (int64_t number = 0; number < combinations && lowest > 0; number++) {
        int64_t rest = number;
        for (int32_t axis = 0; axis < choice.axes; axis++, rest /= list.rows.count)
            choice.rows[axis] = &list.rows.at[rest % list.rows.count];
        double cost = candidate_cost(draft, &choice);
        if (cost < lowest) {
            lowest = cost;
            best = choice;
        }
    }
    if (isinf(lowest))
        return illegal(draft,
                       weir_fail(WEIR_INVALID, "%s has no such SBP signature for these shapes",
                                 draft->node.type),
                       "Leave the signature out, and Weir chooses one.");
    for (int32_t i = 0; i < inputs; i++)
        draft->input_sbps[i] = operand_sbp(&best, i);
    for (int32_t i = 0; i < draft->output_count; i++)
        draft->output_sbps[i] = operand_sbp(&best, inputs + i);
    return NULL;
}

static weir_error *follow_inputs(weir_draft *draft) {
    WEIR_TRY(check_one_placement(draft));
    draft->node.placement = input_value(draft, 0)->placement;
    // An output is handed over as it lies.
    if (placement_of(draft, draft->node.placement)->self || !draft->inferable ||
        draft->output_count == 0)
        return NULL;
    return choose_signature(draft);
}

static weir_error *check_locality(weir_draft *draft, bool local) {
    const weir_value *value = input_value(draft, 0);
    if (placement_of(draft, value->placement)->self == local)
        return NULL;
    return illegal(draft,
                   weir_fail(WEIR_INVALID, "%s needs a %s tensor, and `%s` is %s", draft->node.type,
                             local ? "local" : "global", value->name, local ? "global" : "local"),
                   NULL);
}

// Every rank has the same job, so each rank's piece must have the same shape.
static weir_error *take_piece(weir_draft *draft) {
    WEIR_TRY(check_locality(draft, false));
    const weir_value *value = input_value(draft, 0);
    const weir_placement *placement = placement_of(draft, value->placement);
    draft->node.placement = WEIR_SELF;
    for (int32_t axis = 0; draft->inferable && axis < value->meta.ndim; axis++) {
        int64_t parts = weir_sbp_parts(placement, value->sbp, axis);
        if (value->meta.dims[axis] % parts != 0)
            return illegal(draft,
                           weir_fail(WEIR_INVALID,
                                     "axis %d of `%s`, %s, does not divide into %" PRId64
                                     " equal pieces, so the ranks' local tensors would differ",
                                     axis, value->name, weir_shape_label(&value->meta).chars,
                                     parts),
                           "Pad the axis, or change the SBP with to_global first.");
        draft->output_metas[0].dims[axis] /= parts;
    }
    return NULL;
}

static weir_error *place_as_asked(weir_draft *draft, weir_op_placing placing) {
    const weir_placement *placement = placement_of(draft, draft->node.placement);
    weir_sbp sbp = draft->output_sbps[0];
    weir_meta *meta = &draft->output_metas[0];
    if (draft->request->input_count > 0) {
        WEIR_TRY(check_locality(draft, placing == WEIR_JOINS_LOCAL));
        if (placement->self)
            return illegal(draft, weir_fail(WEIR_INVALID, "%s needs a placement", draft->node.type),
                           "Use to_local for a local tensor.");
        if (placing == WEIR_PLACED)
            draft->input_sbps[0] = sbp;
    }
    if (draft->request->input_count == 0 && draft->node.op->infer && !draft->node.op->host_kernel &&
        weir_sbp_has(sbp, WEIR_PARTIAL))
        return illegal(
            draft,
            weir_fail(WEIR_INVALID, "a %s cannot be made as a partial sum", draft->node.type),
            "Make it broadcast or split.");
    if (!weir_meta_known(meta))
        return NULL;
    for (int32_t axis = 0; placing == WEIR_JOINS_LOCAL && axis < meta->ndim; axis++)
        meta->dims[axis] *= weir_sbp_parts(placement, sbp, axis);
    WEIR_TRY(weir_meta_check(meta));
    for (int32_t i = 0; i < draft->output_count; i++)
        WEIR_TRY(illegal(draft, weir_sbp_check(&meta[i], placement, draft->output_sbps[i]),
                         "Split another axis, use fewer ranks, or broadcast."));
    return NULL;
}

weir_error *weir_draft_arrange(weir_draft *draft) {
    for (int32_t i = 0; i < draft->request->input_count; i++)
        draft->input_sbps[i] = input_value(draft, i)->sbp;
    const weir_op *op = draft->node.op;
    if (op && op->placing == WEIR_FOLLOWS_INPUTS && draft->request->input_count > 0)
        return follow_inputs(draft);
    if (op && op->placing == WEIR_TAKES_PIECE)
        return take_piece(draft);
    draft->node.placement = draft->request->placement;
    for (int32_t i = 0; i < draft->output_count; i++)
        draft->output_sbps[i] = asked_sbp(draft->request, i);
    for (int32_t i = 0; !op && draft->request->input_sbps && i < draft->request->input_count; i++)
        draft->input_sbps[i] = draft->request->input_sbps[i];
    return op ? place_as_asked(draft, op->placing) : NULL;
}
