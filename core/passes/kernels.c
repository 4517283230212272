// Lowers a chain of nodes to one compute task on each of its ranks, in the backend's layouts.
#include "core/base/finding.h"
#include "core/passes/builder.h"

typedef struct {
    weir_builder *builder;
    weir_arena arena;
    weir_ids chain;
    const weir_node *head;
    weir_node_kernel kernel;
    const weir_holding **sources;
    weir_holding **results;
    weir_id *operands; // on the rank in hand
} lowering;

static weir_error *missing_piece(lowering *work, int32_t rank) {
    const weir_job *job = work->builder->job;
    const weir_use *use = &work->kernel.inputs[0];
    weir_finding finding = WEIR_BLANK_FINDING("illegal-layout");
    finding.graph = job->name;
    finding.op = work->head->name;
    finding.tensor = job->values.at[use->value].name;
    finding.source = weir_source_text(&work->arena, work->head->source);
    finding.fix = "Move it to all the ranks with to_global first.";
    WEIR_NEED(finding.summary = weir_arena_printf(
                  &work->arena, "Op `%s`: `%s` is on %s, so rank %d has no piece to make local.",
                  finding.op, finding.tensor,
                  weir_placement_label(&job->placements.at[use->placement]).chars, rank));
    return weir_error_at(weir_fail_finding(&finding), work->head->source);
}

static weir_error *choose_kernel(lowering *work, weir_kernel_choice *choice) {
    weir_device *device = work->builder->params->device;
    weir_kernel_spec *spec = &work->kernel.spec;
    *choice = (weir_kernel_choice){false, -1, 0};
    if (!device || weir_spec_is_empty(spec) || work->head->op->host_kernel)
        return NULL;
    for (int32_t i = 0; i < spec->input_count; i++) {
        const weir_register *reg = &work->builder->plan->registers.at[work->operands[i]];
        spec->inputs[i].layout = reg->layout;
        spec->inputs[i].variable = weir_register_is_variable(reg);
    }
    WEIR_TRY(device->backend->select(device, spec, choice));
    if (choice->supported)
        return NULL;
    const weir_operand *shown = spec->input_count > 0 ? spec->inputs : spec->outputs;
    return weir_error_at(weir_fail(WEIR_UNSUPPORTED, "the %s backend cannot run `%s`, a %s of %s",
                                   device->backend->name, work->head->name, work->head->type,
                                   weir_meta_label(&shown->meta).chars),
                         work->head->source);
}

static weir_error *lower_on_rank(lowering *work, int32_t index, int32_t rank) {
    weir_builder *builder = work->builder;
    weir_kernel_spec *spec = &work->kernel.spec;
    if (!weir_node_kernel_fit(&work->kernel, builder->job, rank))
        return missing_piece(work, rank);
    for (int32_t i = 0; i < spec->input_count; i++)
        work->operands[i] = weir_holding_register(builder, work->sources[i], rank);
    weir_kernel_choice choice;
    WEIR_TRY(choose_kernel(work, &choice));
    for (int32_t i = 0; i < spec->input_count; i++)
        WEIR_TRY(weir_builder_relayout(builder, work->chain.at[0], spec->inputs[i].layout,
                                       &work->operands[i]));

    weir_id task = WEIR_NONE;
    WEIR_TRY(weir_builder_task(builder,
                               (weir_task){work->head->name, WEIR_TASK_COMPUTE, rank, work->chain},
                               WEIR_ON_COMPUTE, &task));
    for (int32_t i = 0; i < spec->input_count; i++)
        WEIR_TRY(weir_builder_read(builder, task, work->operands[i]));
    for (int32_t i = 0; i < spec->output_count; i++) {
        weir_use use = work->kernel.outputs[i];
        weir_register reg =
            weir_builder_piece(builder, builder->job->values.at[use.value].name, use, rank);
        reg.layout = spec->outputs[i].layout;
        reg.kind = i < work->head->op->updates ? WEIR_REGISTER_UPDATE : WEIR_REGISTER_DATA;
        WEIR_TRY(weir_builder_register(builder, task, reg, &work->results[i]->registers[index]));
    }
    if (choice.in_place >= 0)
        builder->register_notes.at[work->results[0]->registers[index]].may_replace =
            work->operands[choice.in_place];
    weir_stream *stream = &builder->plan->streams.at[builder->plan->tasks.at[task].stream];
    if ((int64_t)choice.workspace_bytes > stream->workspace_bytes)
        stream->workspace_bytes = (int64_t)choice.workspace_bytes;
    return NULL;
}

static weir_error *lower(lowering *work) {
    weir_builder *builder = work->builder;
    WEIR_TRY(weir_node_kernel_init(&work->arena, builder->job, work->chain, &work->kernel));
    const weir_kernel_spec *spec = &work->kernel.spec;
    WEIR_ALLOC(&work->arena, work->sources, spec->input_count);
    WEIR_ALLOC(&work->arena, work->operands, spec->input_count);
    WEIR_ALLOC(&work->arena, work->results, spec->output_count);
    for (int32_t i = 0; i < spec->input_count; i++)
        WEIR_TRY(weir_box(builder, work->chain.at[0], work->kernel.inputs[i], &work->sources[i]));
    for (int32_t i = 0; i < spec->output_count; i++)
        WEIR_TRY(weir_builder_hold(builder, work->kernel.outputs[i], &work->results[i]));
    weir_ids ranks = weir_builder_ranks(builder, work->head->placement);
    for (int32_t index = 0; index < ranks.count; index++)
        WEIR_TRY(lower_on_rank(work, index, ranks.at[index]));
    for (int32_t i = 0; i < spec->output_count; i++)
        WEIR_TRY(weir_buckets_offer(builder, work->kernel.outputs[i].value));
    return NULL;
}

weir_error *weir_lower_chain(weir_builder *builder, weir_ids chain) {
    lowering work = {
        .builder = builder, .chain = chain, .head = &builder->job->nodes.at[chain.at[0]]};
    weir_error *error = lower(&work);
    weir_arena_free(&work.arena);
    return error;
}
