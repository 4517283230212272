#include <stdlib.h>

#include "api/handles.h"

weir_error *weir_placement_from(weir_arena *arena, const weir_context *context, const char *device,
                                const weir_distribution *distribution, weir_placement *out) {
    *out = (weir_placement){.device = device};
    int32_t all = context->rank->count,
            count = distribution->ranks ? distribution->rank_count : all;
    for (int32_t i = 0; i < count; i++)
        WEIR_PUSH(arena, out->ranks, distribution->ranks ? distribution->ranks[i] : i);
    if (count < 1)
        return weir_fail(WEIR_INVALID, "a distribution needs at least one rank");
    for (; out->mesh_ndim < WEIR_MAX_MESH_AXES && distribution->mesh[out->mesh_ndim];
         out->mesh_ndim++)
        out->mesh[out->mesh_ndim] = distribution->mesh[out->mesh_ndim];
    if (out->mesh_ndim == 0)
        out->mesh[out->mesh_ndim++] = count;
    WEIR_TRY(weir_placement_check(out));
    if (out->ranks.at[count - 1] >= all)
        return weir_fail(WEIR_INVALID, "a distribution names rank %d, but the run has %d rank%s",
                         out->ranks.at[count - 1], all, weir_plural(all));
    return NULL;
}

static bool own_piece(const weir_tensor *tensor, weir_region *out) {
    int32_t index = weir_placement_index(&tensor->placement, tensor->context->rank->id);
    if (index != WEIR_NONE)
        *out = weir_piece(&tensor->meta, &tensor->placement, tensor->sbp, index);
    return index != WEIR_NONE;
}

static weir_error *describe(weir_tensor *tensor, const weir_placement *placement) {
    WEIR_TRY(weir_meta_check(&tensor->meta));
    WEIR_TRY(weir_sbp_check(&tensor->meta, placement, tensor->sbp));
    WEIR_TRY(weir_context_device(tensor->context, placement->device, &tensor->device));
    tensor->placement = *placement;
    tensor->placement.device = tensor->device->device->backend->name;
    if (placement->ranks.count > 0)
        WEIR_ASSIGN(&tensor->arena, tensor->placement.ranks, placement->ranks.at,
                    placement->ranks.count);
    return NULL;
}

// A real tensor with no storage yet.
static weir_error *new_handle(weir_context *context, const weir_meta *meta,
                              const weir_placement *placement, weir_sbp sbp, weir_tensor **out) {
    weir_tensor *tensor = calloc(1, sizeof *tensor);
    WEIR_NEED(tensor);
    *tensor = (weir_tensor){context, *meta, .sbp = sbp, .serial = ++context->tensors_made,
                            .next = context->tensors};
    if (tensor->next)
        tensor->next->previous = tensor;
    context->tensors = tensor;
    weir_error *error = describe(tensor, placement);
    if (error)
        weir_tensor_release(tensor);
    else
        *out = tensor;
    return error;
}

static weir_error *fill_piece(weir_arena *arena, const weir_tensor *tensor, const void *data) {
    weir_region piece, whole = weir_whole(&tensor->meta);
    if (!own_piece(tensor, &piece))
        return NULL;
    int32_t index = weir_placement_index(&tensor->placement, tensor->context->rank->id);
    bool has_values = data && weir_piece_holds_value(&tensor->placement, tensor->sbp, index);
    void *cut = NULL;
    if (!has_values || !weir_same_region(&piece, &whole))
        WEIR_NEED(cut = weir_arena_alloc(arena, 1, weir_meta_bytes(&piece.meta)));
    if (cut && has_values)
        weir_region_move(cut, &piece, data, &whole, &piece, false);
    return weir_storage_write(tensor->context->rank, tensor->storage, tensor->device->queue,
                              cut ? cut : data);
}

weir_error *weir_tensor_fill(const weir_tensor *tensor, const void *data) {
    weir_arena arena = {0};
    weir_error *error = fill_piece(&arena, tensor, data);
    weir_arena_free(&arena);
    return error;
}

weir_tensor weir_tensor_of_variable(const weir_graph *graph, int32_t index) {
    const weir_job *job = graph->job;
    const weir_value *value = &job->values.at[job->variables.at[index].value];
    return (weir_tensor){graph->context,
                         value->meta,
                         job->placements.at[value->placement],
                         value->sbp,
                         .device = graph->device,
                         .storage = graph->variables.at[index]};
}

weir_error *weir_tensor_make(weir_context *context, const weir_meta *meta,
                             const weir_placement *placement, weir_sbp sbp, const void *data,
                             weir_tensor **out) {
    weir_tensor *tensor = NULL;
    WEIR_TRY(new_handle(context, meta, placement, sbp, &tensor));
    weir_region piece;
    weir_error *error =
        own_piece(tensor, &piece)
            ? weir_storage_create(tensor->device->device, &piece.meta, &tensor->storage)
            : NULL;
    error = error ? error : weir_tensor_fill(tensor, data);
    if (error)
        weir_tensor_release(tensor);
    else
        *out = tensor;
    return error;
}

weir_error *weir_tensor_for_value(weir_graph *graph, weir_id id, const void *data,
                                  weir_tensor **out) {
    const weir_value *value = &graph->job->values.at[id];
    return weir_tensor_make(graph->context, &value->meta,
                            &graph->job->placements.at[value->placement], value->sbp, data, out);
}

weir_error *weir_tensor_create_on(weir_context *context, const char *device, weir_meta meta,
                                  const void *data, weir_tensor **out) {
    WEIR_REQUIRE(context && device && out, "a context, a device and a place for its result");
    weir_placement self = weir_self_placement(device);
    return weir_tensor_make(context, &meta, &self, (weir_sbp){0}, data, out);
}

weir_error *weir_tensor_create(weir_context *context, weir_meta meta, const void *data,
                               weir_tensor **out) {
    WEIR_REQUIRE(context && out, "a context and a place for its result");
    return weir_tensor_create_on(context, context->device_name, meta, data, out);
}

weir_error *weir_tensor_create_global(weir_context *context, weir_meta meta,
                                      const weir_distribution *distribution, const void *data,
                                      weir_tensor **out) {
    WEIR_REQUIRE(context && distribution && out,
                 "a context, a distribution and a place for its result");
    weir_arena arena = {0};
    weir_placement placement;
    weir_error *error =
        weir_placement_from(&arena, context, context->device_name, distribution, &placement);
    if (!error)
        error = weir_tensor_make(context, &meta, &placement, distribution->sbp, data, out);
    weir_arena_free(&arena);
    return error;
}

static weir_error *share_piece(weir_tensor *global, const weir_tensor *piece) {
    weir_region region;
    int32_t rank = global->context->rank->id;
    if (!own_piece(global, &region))
        return NULL;
    if (!piece || !weir_same_meta(&piece->meta, &region.meta))
        return weir_fail(WEIR_INVALID, "rank %d's piece of %s as %s is %s, not %s", rank,
                         weir_meta_label(&global->meta).chars,
                         weir_sbp_label(global->sbp, global->placement.mesh_ndim).chars,
                         weir_meta_label(&region.meta).chars,
                         piece ? weir_meta_label(&piece->meta).chars : "NULL");
    global->storage = weir_storage_retain(piece->storage);
    return NULL;
}

weir_error *weir_tensor_to_global(weir_context *context, weir_tensor *piece, weir_meta meta,
                                  const weir_distribution *distribution, weir_tensor **out) {
    WEIR_REQUIRE(context && distribution && out,
                 "a context, a distribution and a place for its result");
    WEIR_REQUIRE(!piece || (!piece->graph && piece->placement.self && piece->context == context),
                 "a real, local tensor of the context; within a graph, use weir_to_global");
    weir_arena arena = {0};
    weir_placement placement;
    weir_tensor *global = NULL;
    weir_error *error =
        weir_placement_from(&arena, context, piece ? piece->placement.device : context->device_name,
                            distribution, &placement);
    if (!error)
        error = new_handle(context, &meta, &placement, distribution->sbp, &global);
    weir_arena_free(&arena);
    if (!error)
        error = share_piece(global, piece);
    if (error)
        weir_tensor_release(global);
    else
        *out = global;
    return error;
}

static weir_error *check_has_values(const weir_tensor *tensor) {
    if (tensor->graph)
        return weir_fail(WEIR_INVALID, "`%s` is lazy and has no values; make it an output",
                         tensor->graph->job->values.at[tensor->value].name);
    if (!tensor->storage)
        return weir_fail(WEIR_INVALID, "rank %d holds no piece of a tensor on %s",
                         tensor->context->rank->id, weir_placement_label(&tensor->placement).chars);
    return NULL;
}

weir_error *weir_tensor_to_local(weir_tensor *tensor, weir_tensor **out) {
    WEIR_REQUIRE(tensor && out, "a tensor and a place for its result");
    WEIR_TRY(check_has_values(tensor));
    weir_placement self = weir_self_placement(tensor->placement.device);
    WEIR_TRY(new_handle(tensor->context, &tensor->storage->header, &self, (weir_sbp){0}, out));
    (*out)->storage = weir_storage_retain(tensor->storage);
    return NULL;
}

void weir_tensor_release(weir_tensor *tensor) {
    if (!tensor || tensor->graph)
        return;
    *(tensor->previous ? &tensor->previous->next : &tensor->context->tensors) = tensor->next;
    if (tensor->next)
        tensor->next->previous = tensor->previous;
    weir_storage_release(tensor->storage);
    weir_arena_free(&tensor->arena);
    free(tensor);
}

weir_meta weir_tensor_meta(const weir_tensor *tensor) {
    return tensor ? tensor->meta : (weir_meta){0};
}

bool weir_tensor_is_global(const weir_tensor *tensor) {
    return tensor && !tensor->placement.self;
}

weir_sbp weir_tensor_sbp(const weir_tensor *tensor) {
    return tensor ? tensor->sbp : (weir_sbp){0};
}

bool weir_tensor_piece(const weir_tensor *tensor, weir_meta *meta, int64_t *start) {
    weir_region piece;
    if (!tensor || !own_piece(tensor, &piece))
        return false;
    if (meta)
        *meta = piece.meta;
    for (int32_t axis = 0; start && axis < piece.meta.ndim; axis++)
        start[axis] = piece.start[axis];
    return true;
}

static weir_error *check_transfer(const weir_tensor *tensor, const void *data, size_t bytes) {
    WEIR_TRY(check_has_values(tensor));
    const weir_meta *meta = &tensor->storage->header;
    if (bytes != weir_meta_bytes(meta) || (bytes > 0 && !data))
        return weir_fail(WEIR_INVALID, "%s%s has %zu bytes, but the buffer has %zu",
                         tensor->placement.self ? "" : "this rank's piece ",
                         weir_meta_label(meta).chars, weir_meta_bytes(meta), data ? bytes : 0);
    return NULL;
}

weir_error *weir_tensor_read(weir_tensor *tensor, void *data, size_t bytes) {
    WEIR_REQUIRE(tensor, "a tensor");
    WEIR_TRY(check_transfer(tensor, data, bytes));
    return weir_storage_read(tensor->context->rank, tensor->storage, tensor->device->queue, data);
}

weir_error *weir_tensor_write(weir_tensor *tensor, const void *data, size_t bytes) {
    WEIR_REQUIRE(tensor, "a tensor");
    WEIR_TRY(check_transfer(tensor, data, bytes));
    return weir_storage_write(tensor->context->rank, tensor->storage, tensor->device->queue, data);
}
