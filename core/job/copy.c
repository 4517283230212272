#include "core/job/copy.h"

weir_error *weir_job_create_like(const weir_job *old, weir_job **out) {
    WEIR_TRY(weir_job_create(old->name, old->placements.at[WEIR_SELF].device, out));
    (*out)->micro_batches = old->micro_batches;
    (*out)->batch_rows = old->batch_rows;
    weir_id id = WEIR_NONE;
    WEIR_EACH (const weir_placement, placement, old->placements)
        WEIR_TRY(weir_job_add_placement(*out, placement, &id));
    return NULL;
}

weir_error *weir_node_request_like(weir_arena *arena, const weir_job *old, weir_id id,
                                   weir_node_request *out) {
    const weir_node *node = &old->nodes.at[id];
    const char **names = NULL;
    weir_meta *metas = NULL;
    weir_sbp *sbps = NULL;
    weir_spread *micros = NULL;
    WEIR_ALLOC(arena, names, node->outputs.count);
    WEIR_ALLOC(arena, metas, node->outputs.count);
    WEIR_ALLOC(arena, sbps, node->outputs.count);
    WEIR_ALLOC(arena, micros, node->outputs.count);
    for (int32_t i = 0; i < node->outputs.count; i++) {
        const weir_value *value = &old->values.at[node->outputs.at[i]];
        names[i] = value->name;
        metas[i] = value->meta;
        sbps[i] = value->sbp;
        micros[i] = value->micro;
    }
    *out = (weir_node_request){
        .type = node->type,
        .op = node->op,
        .refusal = node->refusal,
        .name = node->name,
        .scope = node->scope,
        .source = node->source,
        .pass = node->pass,
        .inputs = node->inputs.at,
        .input_count = node->inputs.count,
        .input_sbps = node->input_sbps,
        .attrs = node->attrs,
        .output_count = node->outputs.count,
        .output_names = names,
        .output_metas = metas,
        .output_sbps = sbps,
        .output_micros = micros,
        .placement = node->placement,
    };
    return NULL;
}

weir_error *weir_job_copy(const weir_job *old, weir_job **out) {
    weir_arena arena = {0};
    weir_error *error = weir_job_create_like(old, out);
    for (weir_id id = 0; !error && id < old->nodes.count; id++) {
        weir_node_request request;
        error = weir_node_request_like(&arena, old, id, &request);
        error = error ? error : weir_job_add(*out, &request, NULL);
    }
    weir_arena_free(&arena);
    return error;
}
