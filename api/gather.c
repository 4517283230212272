// Puts a global tensor's pieces together, on rank 0, for the ranks that want the whole.
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "core/base/limits.h"

// An offer is this, and then the piece if the whole needs it.
typedef struct {
    _Alignas(max_align_t) bool wants_whole;
} offer_prefix;

// Of copies, only the first is needed.
static bool is_needed(const weir_tensor *tensor, int32_t index) {
    int32_t at[WEIR_MAX_MESH_AXES];
    if (index == WEIR_NONE)
        return false;
    weir_mesh_coordinates(&tensor->placement, index, at);
    for (int32_t axis = 0; axis < tensor->placement.mesh_ndim; axis++)
        if (tensor->sbp.along[axis] == WEIR_BROADCAST && at[axis] > 0)
            return false;
    return true;
}

static weir_error *assemble(weir_rank *rank, const weir_bytes *offers, const weir_tensor *tensor,
                            uint8_t *values) {
    weir_region whole = weir_whole(&tensor->meta);
    for (int32_t index = 0; index < tensor->placement.ranks.count; index++) {
        if (!is_needed(tensor, index))
            continue;
        int32_t holder = tensor->placement.ranks.at[index];
        weir_region piece = weir_piece(&tensor->meta, &tensor->placement, tensor->sbp, index);
        if (holder >= rank->count ||
            offers[holder].size != sizeof(offer_prefix) + weir_meta_bytes(&piece.meta))
            return weir_fail(WEIR_INVALID, "rank %d did not gather the same tensor as rank 0",
                             holder);
        weir_region_move(values, &whole, offers[holder].data + sizeof(offer_prefix), &piece, &piece,
                         !weir_piece_holds_value(&tensor->placement, tensor->sbp, index));
    }
    for (int32_t to = 0; to < rank->count; to++) {
        bool wants = ((const offer_prefix *)offers[to].data)->wants_whole;
        WEIR_TRY(weir_rank_answer(
            rank, to, (weir_bytes){values, wants ? weir_meta_bytes(&tensor->meta) : 0}));
    }
    return NULL;
}

static weir_error *decide(weir_rank *rank, const weir_bytes *offers, void *data) {
    const weir_tensor *tensor = data;
    uint8_t *values = malloc(weir_meta_bytes(&tensor->meta) + 1);
    WEIR_NEED(values);
    weir_error *error = assemble(rank, offers, tensor, values);
    free(values);
    return error;
}

static weir_error *gather(weir_arena *arena, weir_source source, weir_tensor *tensor, void *data,
                          size_t bytes) {
    weir_rank *rank = tensor->context->rank;
    bool needed = is_needed(tensor, weir_placement_index(&tensor->placement, rank->id));
    size_t piece_bytes = needed ? weir_meta_bytes(&tensor->storage->header) : 0;
    offer_prefix *offer = weir_arena_alloc(arena, 1, sizeof *offer + piece_bytes);
    WEIR_NEED(offer);
    offer->wants_whole = data != NULL;
    if (needed)
        WEIR_TRY(weir_tensor_read(tensor, offer + 1, piece_bytes));
    weir_label purpose =
        weir_label_printf("gathering %s %s from %s", weir_meta_label(&tensor->meta).chars,
                          weir_sbp_label(tensor->sbp, tensor->placement.mesh_ndim).chars,
                          weir_placement_label(&tensor->placement).chars);
    weir_letter *whole = NULL;
    WEIR_TRY(weir_rank_confer_at(source, rank, purpose.chars,
                                 (weir_bytes){(const uint8_t *)offer, sizeof *offer + piece_bytes},
                                 decide, tensor, &whole));
    if (data)
        memcpy(data, whole->bytes, bytes < whole->size ? bytes : whole->size);
    free(whole);
    return NULL;
}

weir_error *weir_tensor_gather_at(weir_source source, weir_tensor *tensor, void *data,
                                  size_t bytes) {
    WEIR_REQUIRE(tensor && !tensor->graph, "a real tensor");
    if (tensor->placement.self)
        return data ? weir_tensor_read(tensor, data, bytes) : NULL;
    if (data && bytes != weir_meta_bytes(&tensor->meta))
        return weir_fail(WEIR_INVALID, "%s has %zu bytes, but the buffer has %zu",
                         weir_meta_label(&tensor->meta).chars, weir_meta_bytes(&tensor->meta),
                         bytes);
    if (weir_meta_bytes(&tensor->meta) > WEIR_MAX_MESSAGE_BYTES)
        return weir_fail(WEIR_LIMIT, "%s is past the limit of 2 GiB for a gathered tensor",
                         weir_meta_label(&tensor->meta).chars);
    weir_arena arena = {0};
    weir_error *error = gather(&arena, source, tensor, data, bytes);
    weir_arena_free(&arena);
    return weir_rank_fail_with(tensor->context->rank, error);
}
