#include "core/passes/parallel.h"

#include <math.h>

#include "core/base/limits.h"
#include "core/job/copy.h"
#include "core/job/piece.h"
#include "core/ops/op.h"
#include "core/passes/backward.h"
#include "core/passes/compile.h"

// A cut may miss the point of equal work by this share of a stage, to send less.
#define CUT_LEEWAY 0.15

typedef struct {
    weir_arena arena;
    const weir_job *old;
    weir_job *job;
    int32_t rank_count;
    weir_id *placements; // for each old node
    weir_sbp *sbps;
    weir_id *values; // for each old value, its new id
    weir_id *moved;  // and its latest copy on another placement
} spreading;

static weir_error *add_ranks(spreading *work, int32_t first, int32_t count, weir_id *out) {
    weir_placement placement = {work->old->placements.at[WEIR_SELF].device, false, {0}, 1, {count}};
    for (int32_t rank = first; rank < first + count; rank++)
        WEIR_PUSH(&work->arena, placement.ranks, rank);
    return weir_job_add_placement(work->job, &placement, out);
}

static weir_error *place_for_data(spreading *work) {
    const weir_job *old = work->old;
    weir_id all = WEIR_NONE;
    WEIR_TRY(add_ranks(work, 0, work->rank_count, &all));
    for (weir_id id = 0; id < old->nodes.count; id++)
        work->placements[id] = all;
    bool any_split = false;
    WEIR_EACH (const weir_port, port, old->inputs)
        if (weir_sbp_fits(&old->values.at[port->value].meta, &work->job->placements.at[all],
                          WEIR_SBP(WEIR_SPLIT(0)))) {
            work->sbps[port->node] = WEIR_SBP(WEIR_SPLIT(0));
            any_split = true;
        }
    if (any_split)
        return NULL;
    return weir_fail(WEIR_INVALID,
                     "no input has a batch of at least %d on axis 0 to share among the ranks",
                     work->rank_count);
}

// In multiplications, roughly.
static double work_of(const weir_job *job, const weir_node *node) {
    if (node->inputs.count == 0 || node->outputs.count == 0)
        return 0;
    double results = (double)weir_meta_elements(&job->values.at[node->outputs.at[0]].meta) + 1;
    if (!node->op->terms)
        return results;
    return results * (double)node->op->terms(&job->values.at[node->inputs.at[0]].meta,
                                             &job->values.at[node->inputs.at[1]].meta);
}

typedef struct {
    double *done;     // the work of the nodes before each
    double *crossing; // the bytes that a cut before each node would send
    weir_id *first_reader;
} profile;

static weir_error *measure(spreading *work, profile *out) {
    const weir_job *old = work->old;
    weir_id *last_reader = NULL;
    WEIR_ALLOC(&work->arena, out->done, old->nodes.count + 1);
    WEIR_ALLOC(&work->arena, out->crossing, old->nodes.count + 1);
    WEIR_ALLOC(&work->arena, out->first_reader, old->values.count);
    WEIR_ALLOC(&work->arena, last_reader, old->values.count);
    for (weir_id id = 0; id < old->nodes.count; id++) {
        const weir_node *node = &old->nodes.at[id];
        out->done[id + 1] = out->done[id] + work_of(old, node);
        WEIR_EACH (const weir_id, input, node->inputs)
            if (node->outputs.count > 0) {
                out->first_reader[*input] =
                    out->first_reader[*input] ? out->first_reader[*input] : id;
                last_reader[*input] = id;
            }
    }
    for (weir_id id = 0; id < old->values.count; id++) {
        const weir_value *value = &old->values.at[id];
        bool source = old->nodes.at[value->producer].inputs.count == 0;
        weir_id made = source ? out->first_reader[id] : value->producer;
        if (last_reader[id] > made) {
            out->crossing[made + 1] += (double)weir_meta_bytes(&value->meta);
            out->crossing[last_reader[id] + 1] -= (double)weir_meta_bytes(&value->meta);
        }
    }
    for (weir_id id = 1; id <= old->nodes.count; id++)
        out->crossing[id] += out->crossing[id - 1];
    return NULL;
}

// Among `ops`, from `first` to `last`, the one before which to cut.
static int32_t choose_cut(const profile *costs, weir_ids ops, int32_t first, int32_t last,
                          double target, double leeway) {
    int32_t best = first;
    for (int32_t i = first + 1; i <= last && costs->done[ops.at[i - 1]] <= target + leeway; i++) {
        double miss = fabs(costs->done[ops.at[i]] - target);
        double best_miss = fabs(costs->done[ops.at[best]] - target);
        double saving = costs->crossing[ops.at[best]] - costs->crossing[ops.at[i]];
        bool both_near = miss <= leeway && best_miss <= leeway;
        // Of equal cuts the later keeps an op with the cheap ones that fuse into it.
        if (both_near ? saving > 0 || (saving == 0 && miss <= best_miss + leeway / 8)
                      : miss <= best_miss + leeway / 8)
            best = i;
    }
    return best;
}

static weir_error *place_for_pipeline(spreading *work) {
    const weir_job *old = work->old;
    profile costs;
    weir_ids ops = {0};
    WEIR_TRY(measure(work, &costs));
    for (weir_id id = 0; id < old->nodes.count; id++)
        if (old->nodes.at[id].inputs.count > 0 && old->nodes.at[id].outputs.count > 0)
            WEIR_PUSH(&work->arena, ops, id);
    if (ops.count == 0 || ops.count < work->rank_count)
        return weir_fail(WEIR_INVALID, "its %d op%s cannot fill %d stages", ops.count,
                         weir_plural(ops.count), work->rank_count);
    double share = costs.done[old->nodes.count] / work->rank_count;
    for (int32_t stage = 0, start = 0; stage < work->rank_count; stage++) {
        int32_t later = work->rank_count - 1 - stage;
        int32_t end = later == 0 ? ops.count
                                 : choose_cut(&costs, ops, start + 1, ops.count - later,
                                              share * (stage + 1), share * CUT_LEEWAY);
        weir_id placement = WEIR_NONE;
        WEIR_TRY(add_ranks(work, stage, 1, &placement));
        for (; start < end; start++)
            work->placements[ops.at[start]] = placement;
    }
    // A variable's update lies where it is read, since it cannot be made on a copy.
    WEIR_EACH (const weir_node, node, old->nodes)
        if (node->op->updates > 0)
            work->placements[node - old->nodes.at] =
                work->placements[costs.first_reader[node->inputs.at[0]]];
    // An input or a variable lies with its first reader.
    for (weir_id id = 0; id < old->nodes.count; id++)
        if (old->nodes.at[id].inputs.count == 0) {
            weir_id reader = costs.first_reader[old->nodes.at[id].outputs.at[0]];
            work->placements[id] = work->placements[reader ? reader : ops.at[0]];
        }
    return NULL;
}

static weir_error *bring_to(spreading *work, const weir_node *reader, weir_id placement,
                            weir_id old_value, weir_id *out) {
    weir_job *job = work->job;
    *out = work->values[old_value];
    if (reader->outputs.count == 0 || job->values.at[*out].placement == placement)
        return NULL;
    weir_id *copy = &work->moved[old_value];
    if (*copy == 0 || job->values.at[*copy].placement != placement) {
        const char *name = work->old->values.at[old_value].name;
        int32_t rank = job->placements.at[placement].ranks.at[0];
        WEIR_NEED(name = weir_arena_printf(&work->arena, "%s on rank %d", name, rank));
        WEIR_TRY(
            weir_job_add(job,
                         &(weir_node_request){"to_global", .name = name, .scope = reader->scope,
                                              .source = reader->source, .inputs = out,
                                              .input_count = 1, .placement = placement},
                         NULL));
        *copy = job->values.count - 1;
    }
    *out = *copy;
    return NULL;
}

static weir_error *copy_node(spreading *work, weir_id id) {
    const weir_node *node = &work->old->nodes.at[id];
    weir_node_request request;
    weir_id *inputs = NULL;
    WEIR_TRY(weir_node_request_like(&work->arena, work->old, id, &request));
    WEIR_ALLOC(&work->arena, inputs, node->inputs.count);
    for (int32_t i = 0; i < node->inputs.count; i++)
        WEIR_TRY(bring_to(work, node, work->placements[id], node->inputs.at[i], &inputs[i]));
    for (int32_t i = 0; i < node->outputs.count; i++)
        work->values[node->outputs.at[i]] = work->job->values.count + i;
    request.inputs = inputs;
    request.placement = work->placements[id];
    request.sbp = work->sbps[id];
    request.input_sbps = request.output_sbps = NULL;
    return weir_job_add(work->job, &request, NULL);
}

static weir_error *check_spreadable(const weir_job *job, weir_parallelism kind) {
    WEIR_TRY(weir_job_check_runnable(job));
    if (weir_job_is_global(job))
        return weir_fail(WEIR_INVALID, "it has placements of its own");
    if (job->micro_batches > 1)
        return weir_fail(WEIR_INVALID, "it is cut into micro-batches already");
    if (kind == WEIR_PIPELINE_PARALLEL && weir_job_trains(job))
        return weir_fail(WEIR_INVALID, "it has a backward pass already; start from the "
                                       "forward job, and add --train");
    return NULL;
}

static weir_error *spread(spreading *work, weir_parallelism kind) {
    const weir_job *old = work->old;
    WEIR_TRY(check_spreadable(old, kind));
    if (work->rank_count > WEIR_MAX_RANKS)
        return weir_fail(WEIR_LIMIT, "%d ranks are past the limit of %d", work->rank_count,
                         WEIR_MAX_RANKS);
    WEIR_EACH (const weir_value, value, old->values)
        WEIR_TRY(weir_wrap(weir_meta_check(&value->meta), "tensor `%s`", value->name));
    WEIR_TRY(weir_job_create(old->name, old->placements.at[WEIR_SELF].device, &work->job));
    WEIR_ALLOC(&work->arena, work->placements, old->nodes.count);
    WEIR_ALLOC(&work->arena, work->sbps, old->nodes.count);
    WEIR_ALLOC(&work->arena, work->values, old->values.count);
    WEIR_ALLOC(&work->arena, work->moved, old->values.count);
    WEIR_TRY(kind == WEIR_DATA_PARALLEL ? place_for_data(work) : place_for_pipeline(work));
    for (weir_id id = 0; id < old->nodes.count; id++)
        WEIR_TRY(copy_node(work, id));
    return NULL;
}

weir_error *weir_parallelize(const weir_job *job, weir_parallelism kind, int32_t rank_count,
                             weir_job **out) {
    spreading work = {.old = job, .rank_count = rank_count};
    weir_error *error = spread(&work, kind);
    weir_arena_free(&work.arena);
    if (error)
        weir_job_destroy(work.job);
    else
        *out = work.job;
    return weir_wrap(error, "cannot make `%s` %s-parallel", job->name,
                     kind == WEIR_DATA_PARALLEL ? "data" : "pipeline");
}
