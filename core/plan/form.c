// Whether a task's registers fit what it does.
#include <stdlib.h>
#include <string.h>

#include "core/plan/runnable.h"

typedef struct {
    weir_arena *arena;
    const weir_plan *plan;
    const weir_task *task;
    weir_task_form *form;
} fitting;

static const weir_register *operand(const fitting *work, int32_t index) {
    return &work->plan->registers.at[work->form->operands.at[index]];
}

static weir_error *add_operands(const fitting *work, weir_edges edges) {
    WEIR_EACH (const weir_edge, edge, edges) {
        const weir_register *reg = &work->plan->registers.at[edge->reg];
        if (!weir_register_is_operand(reg))
            continue;
        if (edge->tokens != 1 && edge->tokens != reg->grain)
            return weir_fail(WEIR_UNSUPPORTED,
                             "it moves several slots of `%s` at a time, which can be checked but "
                             "not run",
                             reg->name);
        WEIR_PUSH(work->arena, work->form->operands, edge->reg);
        WEIR_PUSH(work->arena, work->form->tokens, edge->tokens);
    }
    return NULL;
}

static weir_error *check_counts(const weir_task_form *form, int32_t inputs, int32_t outputs) {
    if (form->input_count == inputs && form->operands.count == inputs + outputs)
        return NULL;
    return weir_fail(WEIR_INVALID, "it must read %d tensor%s and write %d, not %d and %d", inputs,
                     weir_plural(inputs), outputs, form->input_count,
                     form->operands.count - form->input_count);
}

static weir_error *check_meta(const weir_register *reg, const weir_meta *needed) {
    if (weir_same_meta(&reg->meta, needed))
        return NULL;
    return weir_fail(WEIR_INVALID, "`%s` holds %s where %s is needed", reg->name,
                     weir_meta_label(&reg->meta).chars, weir_meta_label(needed).chars);
}

// Ports are in the order of their nodes.
static int compare_with_port(const void *node, const void *port) {
    return *(const weir_id *)node - ((const weir_port *)port)->node;
}

static weir_error *fit_port(const fitting *work) {
    const weir_job *job = work->plan->job;
    const weir_task *task = work->task;
    bool input = task->kind == WEIR_TASK_INPUT;
    const weir_ports *ports = input ? &job->inputs : &job->outputs;
    WEIR_TRY(check_counts(work->form, !input, input));
    const weir_port *found = task->nodes.count == 1 && ports->count > 0
                                 ? bsearch(task->nodes.at, ports->at, (size_t)ports->count,
                                           sizeof *ports->at, compare_with_port)
                                 : NULL;
    if (!found)
        return weir_fail(WEIR_INVALID, "its op is not an %s", input ? "input" : "output");
    weir_id port = (weir_id)(found - ports->at);
    const weir_value *value = &job->values.at[found->value];
    const weir_placement *placement = &job->placements.at[value->placement];
    int32_t index = weir_placement_index(placement, task->rank);
    if (index == WEIR_NONE)
        return weir_fail(WEIR_INVALID, "this rank holds no piece of `%s`", value->name);
    weir_region piece = weir_piece(&value->meta, placement, value->sbp, index);
    WEIR_TRY(check_meta(operand(work, 0), &piece.meta));
    if (operand(work, 0)->layout != WEIR_LAYOUT_PLAIN)
        return weir_fail(WEIR_INVALID, "the caller's tensors have the plain layout");
    work->form->port = input ? port : job->inputs.count + port;
    weir_use use = {found->value, value->placement, value->sbp};
    weir_node_kernel *kernel = &work->form->kernel;
    WEIR_NEED(kernel->inputs = kernel->outputs = weir_arena_copy(work->arena, &use, 1, sizeof use));
    return NULL;
}

static weir_error *describe_nodes(const fitting *work) {
    const weir_job *job = work->plan->job;
    const weir_ids *nodes = &work->task->nodes;
    if (nodes->count == 0 || !job->nodes.at[nodes->at[0]].op->infer)
        return weir_fail(WEIR_INVALID, "it has no op to compute");
    for (int32_t i = 1; i < nodes->count; i++)
        if (!weir_nodes_chain(job, nodes->at[i - 1], nodes->at[i]))
            return weir_fail(WEIR_INVALID, "`%s` cannot be fused after `%s`",
                             job->nodes.at[nodes->at[i]].name,
                             job->nodes.at[nodes->at[i - 1]].name);
    WEIR_TRY(weir_node_kernel_init(work->arena, job, *nodes, &work->form->kernel));
    if (!weir_node_kernel_fit(&work->form->kernel, job, work->task->rank))
        return weir_fail(WEIR_INVALID, "its op is not placed on this rank");
    return NULL;
}

static weir_error *fit_kernel(const fitting *work) {
    weir_kernel_spec *spec = &work->form->kernel.spec;
    if (work->task->kind == WEIR_TASK_COMPUTE) {
        WEIR_TRY(describe_nodes(work));
    } else {
        WEIR_TRY(check_counts(work->form, 1, 1));
        WEIR_TRY(weir_relayout_spec(work->arena, &operand(work, 0)->meta, spec));
    }
    WEIR_TRY(check_counts(work->form, spec->input_count, spec->output_count));
    for (int32_t i = 0; i < work->form->operands.count; i++) {
        const weir_register *reg = operand(work, i);
        weir_operand *needed =
            i < spec->input_count ? &spec->inputs[i] : &spec->outputs[i - spec->input_count];
        WEIR_TRY(check_meta(reg, &needed->meta));
        if (spec->stages[0].op->host_kernel && reg->layout != WEIR_LAYOUT_PLAIN)
            return weir_fail(WEIR_INVALID, "a program's own op needs the plain layout");
        needed->layout = reg->layout;
        needed->variable = i < spec->input_count && weir_register_is_variable(reg);
    }
    return NULL;
}

weir_error *weir_register_piece(const weir_plan *plan, const weir_register *reg, int32_t rank,
                                weir_region *out) {
    const weir_placement *placement = &plan->job->placements.at[reg->placement];
    weir_meta whole = weir_micro_meta(plan->job, reg->value);
    int32_t index = weir_placement_index(placement, rank);
    WEIR_TRY(weir_sbp_check(&whole, placement, reg->sbp));
    if (index == WEIR_NONE)
        return weir_fail(WEIR_INVALID, "rank %d holds no piece of `%s`", rank, reg->name);
    *out = weir_piece(&whole, placement, reg->sbp, index);
    return NULL;
}

weir_error *weir_register_region(const weir_plan *plan, const weir_register *reg,
                                 weir_region *out) {
    if (reg->value == WEIR_NONE || reg->layout != WEIR_LAYOUT_PLAIN)
        return weir_fail(WEIR_INVALID, "`%s` must hold a tensor in the plain layout", reg->name);
    const weir_task *producer =
        reg->producer.task == WEIR_NONE ? NULL : &plan->tasks.at[reg->producer.task];
    if (producer && producer->kind == WEIR_TASK_RECEIVE && producer->meeting != WEIR_NONE) {
        // The register's own extents count, so that the greeting shows if the sender's differ.
        *out = plan->meetings.at[producer->meeting].part;
        out->meta = reg->meta;
        return NULL;
    }
    WEIR_TRY(weir_register_piece(plan, reg, reg->rank, out));
    if (!weir_same_meta(&out->meta, &reg->meta))
        return weir_fail(WEIR_INVALID, "`%s` holds %s, but this rank's piece is %s", reg->name,
                         weir_meta_label(&reg->meta).chars, weir_meta_label(&out->meta).chars);
    return NULL;
}

static weir_error *fit_meeting(const weir_task_form *form, weir_task_kind kind, const char *type) {
    bool one_way = strcmp(type, WEIR_TRANSFER) == 0 || strcmp(type, WEIR_BROADCAST_MEETING) == 0;
    bool sums_all = strcmp(type, WEIR_ALL_REDUCE) == 0;
    if (!one_way && !sums_all && strcmp(type, WEIR_ALL_GATHER) != 0 &&
        strcmp(type, WEIR_ALL_TO_ALL) != 0 && strcmp(type, WEIR_REDUCE_SCATTER) != 0)
        return weir_fail(WEIR_INVALID, "there is no meeting of the type \"%s\"", type);
    if ((kind == WEIR_TASK_COLLECTIVE) == (strcmp(type, WEIR_TRANSFER) == 0))
        return weir_fail(WEIR_INVALID, "a %s task cannot be in a %s", weir_task_kind_name(kind),
                         type);
    bool bucket = sums_all && form->input_count > 1;
    if (one_way
            ? form->operands.count != 1
            : form->operands.count != 2 * form->input_count || (form->input_count != 1 && !bucket))
        return weir_fail(WEIR_INVALID, "in its %s it must read %s write one tensor", type,
                         one_way ? "or" : "and");
    return NULL;
}

static weir_error *fit_boxing(const fitting *work) {
    const weir_task_form *form = work->form;
    weir_region region;
    for (int32_t i = 0; i < form->operands.count; i++)
        WEIR_TRY(weir_register_region(work->plan, operand(work, i), &region));
    if (work->task->kind != WEIR_TASK_SLICE)
        return fit_meeting(form, work->task->kind,
                           work->plan->meetings.at[work->task->meeting].type);
    return form->operands.count == form->input_count + 1
               ? NULL
               : weir_fail(WEIR_INVALID, "a slice must write one tensor");
}

// Only the op that updates a variable may write into it.
static weir_error *check_updates(const fitting *work) {
    const weir_task *task = work->task;
    const weir_task_form *form = work->form;
    const weir_node *node = task->kind == WEIR_TASK_COMPUTE && task->nodes.count > 0
                                ? &work->plan->job->nodes.at[task->nodes.at[0]]
                                : NULL;
    for (int32_t i = 0; i < form->operands.count - form->input_count; i++) {
        const weir_register *reg = operand(work, form->input_count + i);
        bool updates = node && i < node->op->updates;
        if (updates != (reg->kind == WEIR_REGISTER_UPDATE) ||
            (updates && reg->value != node->outputs.at[i]))
            return weir_fail(WEIR_INVALID, "`%s` must %sbe the update of a variable", reg->name,
                             updates ? "" : "not ");
    }
    return NULL;
}

static int64_t end_of(const weir_register *reg) {
    return reg->offset + weir_register_bytes(reg);
}

typedef struct {
    const weir_register *reg;
    int32_t index; // among the operands
} extent;

// By where they start, and at one place the results first.
static int compare_extents(const void *a, const void *b) {
    const extent *x = a, *y = b;
    if (x->reg->offset != y->reg->offset)
        return x->reg->offset < y->reg->offset ? -1 : 1;
    return y->index - x->index;
}

// A kernel may write exactly over an input. Any other overlap makes a copy undefined.
static weir_error *check_overlap(const fitting *work, const extent *a, const extent *b) {
    const extent *to = a->index > b->index ? a : b, *other = to == a ? b : a;
    bool in_place = work->task->kind == WEIR_TASK_COMPUTE &&
                    other->index < work->form->input_count && a->reg->offset == b->reg->offset &&
                    weir_meta_bytes(&a->reg->meta) == weir_meta_bytes(&b->reg->meta);
    if (in_place || a->reg == b->reg)
        return NULL;
    return weir_fail(WEIR_INVALID, "it writes `%s`, whose memory overlaps `%s`", to->reg->name,
                     other->reg->name);
}

// A bucket may have thousands of operands, so each result is compared only with its neighbours.
static weir_error *check_apart(const fitting *work) {
    const weir_task_form *form = work->form;
    extent *extents = NULL;
    size_t count = 0;
    WEIR_ALLOC(work->arena, extents, form->operands.count);
    for (int32_t i = 0; i < form->operands.count; i++)
        if (weir_register_slot_bytes(operand(work, i)) > 0)
            extents[count++] = (extent){operand(work, i), i};
    qsort(extents, count, sizeof *extents, compare_extents);
    const extent *farthest = NULL, *end = extents + count;
    for (const extent *each = extents; each < end; each++) {
        bool written = each->index >= form->input_count;
        if (written && farthest && end_of(farthest->reg) > each->reg->offset)
            WEIR_TRY(check_overlap(work, each, farthest));
        for (const extent *next = each + 1;
             written && next < end && next->reg->offset < end_of(each->reg); next++)
            WEIR_TRY(check_overlap(work, each, next));
        farthest = !farthest || end_of(each->reg) > end_of(farthest->reg) ? each : farthest;
    }
    return NULL;
}

weir_error *weir_verify_task(weir_arena *arena, const weir_plan *plan, const weir_task *task,
                             weir_task_form *out) {
    *out = (weir_task_form){0};
    fitting work = {arena, plan, task, out};
    WEIR_TRY(add_operands(&work, task->inputs));
    out->input_count = out->operands.count;
    WEIR_TRY(add_operands(&work, task->outputs));
    weir_task_kind kind = task->kind;
    bool meets =
        kind == WEIR_TASK_SEND || kind == WEIR_TASK_RECEIVE || kind == WEIR_TASK_COLLECTIVE;
    if (meets != (task->meeting != WEIR_NONE))
        return weir_fail(WEIR_INVALID, "a %s task %s a meeting", weir_task_kind_name(kind),
                         meets ? "needs" : "cannot have");
    WEIR_TRY(check_apart(&work));
    WEIR_TRY(check_updates(&work));
    if (kind == WEIR_TASK_CALL || kind == WEIR_TASK_PULL)
        return check_counts(out, 0, 0);
    if (kind == WEIR_TASK_INPUT || kind == WEIR_TASK_OUTPUT)
        return fit_port(&work);
    return meets || kind == WEIR_TASK_SLICE ? fit_boxing(&work) : fit_kernel(&work);
}
