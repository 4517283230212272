#include "core/proto/convert.h"

static weir_error *encode_register(const weir_encoder *encoder, const weir_register *reg,
                                   Weir__Register *out) {
    static const weir_value no_value = {0};
    const weir_value *value =
        reg->value == WEIR_NONE ? &no_value : &encoder->job->values.at[reg->value];
    out->name = (char *)reg->name;
    out->value = (char *)value->name;
    weir_change_text(&out->kind, weir_register_kind_name(reg->kind));
    WEIR_CHANGE_FIELD(out, rank, reg->rank);
    WEIR_CHANGE_FIELD(out, slots, reg->slots);
    out->has_slots |= reg->kind != WEIR_REGISTER_VARIABLE; // shown, since it is there to be edited
    WEIR_CHANGE_FIELD(out, filled, reg->filled);
    WEIR_CHANGE_FIELD(out, offset, reg->offset);
    WEIR_CHANGE_FIELD(out, grain, reg->grain ? reg->grain : 1);
    if (!weir_same_meta(&reg->meta, &value->meta))
        WEIR_ENCODE_META(out, &reg->meta);
    if (reg->layout != WEIR_LAYOUT_PLAIN)
        out->layout = (char *)weir_layout_name(reg->layout);
    if (reg->placement != value->placement)
        out->placement = encoder->placement_names[reg->placement];
    if (weir_same_sbp(reg->sbp, value->sbp))
        return NULL;
    out->sbp = "B";
    return weir_encode_sbp(encoder, reg->sbp, reg->placement, &out->sbp);
}

static void encode_edges(const weir_plan *plan, weir_edges edges, Weir__Edge **out) {
    for (int32_t i = 0; i < edges.count; i++) {
        out[i]->register_ = (char *)plan->registers.at[edges.at[i].reg].name;
        WEIR_CHANGE_FIELD(out[i], tokens, edges.at[i].tokens);
    }
}

static weir_error *encode_task(weir_arena *arena, const weir_plan *plan, const weir_task *task,
                               Weir__Task *out) {
    out->name = (char *)task->name;
    weir_change_text(&out->kind, weir_task_kind_name(task->kind));
    WEIR_CHANGE_FIELD(out, rank, task->rank);
    WEIR_CHANGE_FIELD(out, overlaps, task->overlaps);
    if (task->meeting != WEIR_NONE)
        out->meeting = (char *)plan->meetings.at[task->meeting].name;
    WEIR_ALLOC(arena, out->node, task->nodes.count);
    WEIR_EACH (const weir_id, node, task->nodes)
        out->node[out->n_node++] = (char *)plan->job->nodes.at[*node].name;
    WEIR_NEW_MESSAGES(arena, out, input, &weir__edge__descriptor, task->inputs.count);
    WEIR_NEW_MESSAGES(arena, out, output, &weir__edge__descriptor, task->outputs.count);
    encode_edges(plan, task->inputs, out->input);
    encode_edges(plan, task->outputs, out->output);
    return NULL;
}

static weir_error *encode_stream(weir_arena *arena, const weir_plan *plan,
                                 const weir_stream *stream, Weir__Stream *out) {
    out->name = (char *)stream->name;
    WEIR_CHANGE_FIELD(out, rank, stream->rank);
    WEIR_CHANGE_FIELD(out, workspace_bytes, stream->workspace_bytes);
    WEIR_NEW_MESSAGES(arena, out, fire, &weir__firing__descriptor, stream->firings.count);
    for (int32_t i = 0; i < stream->firings.count; i++) {
        out->fire[i]->task = (char *)plan->tasks.at[stream->firings.at[i].task].name;
        WEIR_CHANGE_FIELD(out->fire[i], micro_batch, stream->firings.at[i].micro_batch);
    }
    return NULL;
}

// Files refer to a meeting by its name, so a plan that repeats one could not be read back.
static weir_error *encode_meetings(weir_arena *arena, const weir_plan *plan, Weir__Plan *out) {
    weir_map names = {0};
    WEIR_NEW_MESSAGES(arena, out, meeting, &weir__meeting__descriptor, plan->meetings.count);
    for (weir_id id = 0; id < plan->meetings.count; id++) {
        const weir_meeting *meeting = &plan->meetings.at[id];
        WEIR_TRY(
            weir_error_as(weir_define(arena, &names, "meeting", meeting->name, id), WEIR_INVALID));
        out->meeting[id]->name = (char *)meeting->name;
        out->meeting[id]->type = (char *)meeting->type;
        out->meeting[id]->start = (int64_t *)meeting->part.start;
        out->meeting[id]->shape = (int64_t *)meeting->part.meta.dims;
        out->meeting[id]->n_start = out->meeting[id]->n_shape = (size_t)meeting->part.meta.ndim;
    }
    return NULL;
}

weir_error *weir_encode_plan(const weir_encoder *encoder, const weir_plan *plan, Weir__Plan **out) {
    weir_arena *arena = encoder->arena;
    Weir__Plan *message = weir_message_new(arena, &weir__plan__descriptor);
    WEIR_NEED(message);
    message->device = (char *)plan->device;
    WEIR_CHANGE_FIELD(message, rank_count, plan->rank_count);
    WEIR_NEW_MESSAGES(arena, message, register_, &weir__register__descriptor,
                      plan->registers.count);
    WEIR_NEW_MESSAGES(arena, message, task, &weir__task__descriptor, plan->tasks.count);
    WEIR_NEW_MESSAGES(arena, message, stream, &weir__stream__descriptor, plan->streams.count);
    for (weir_id id = 0; id < plan->registers.count; id++)
        WEIR_TRY(encode_register(encoder, &plan->registers.at[id], message->register_[id]));
    for (weir_id id = 0; id < plan->tasks.count; id++)
        WEIR_TRY(encode_task(arena, plan, &plan->tasks.at[id], message->task[id]));
    for (weir_id id = 0; id < plan->streams.count; id++)
        WEIR_TRY(encode_stream(arena, plan, &plan->streams.at[id], message->stream[id]));
    *out = message;
    return encode_meetings(arena, plan, message);
}
