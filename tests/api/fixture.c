#include "tests/api/fixture.h"

#include <math.h>
#include <stdlib.h>

#include "core/job/element.h"

int32_t ranks_for(int32_t wanted) {
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    return size ? (int32_t)strtol(size, NULL, 10) : wanted;
}

weir_error *launch(int32_t ranks, weir_rank_main body, void *data) {
    return weir_launch(&(weir_context_params){"reference", .ranks = ranks_for(ranks)}, body, data);
}

const char *shared_path(const char *name) {
    const char *folder = getenv("WEIR_TEST_FOLDER");
    return folder ? weir_arena_printf(test_arena(), "%s/%s", folder, name) : scratch_path(name);
}

bool has_rank_0(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return !rank || strcmp(rank, "0") == 0;
}

// Along each partial axis of n ranks, the first holds n times the value and the others minus it.
static void make_partial(weir_tensor *tensor, const void *values) {
    int32_t index = weir_placement_index(&tensor->placement, weir_context_rank(tensor->context));
    int32_t at[WEIR_MAX_MESH_AXES];
    double weight = 1;
    weir_mesh_coordinates(&tensor->placement, index, at);
    for (int32_t axis = 0; axis < tensor->placement.mesh_ndim; axis++)
        if (tensor->sbp.along[axis] == P)
            weight *= at[axis] ? -1 : tensor->placement.mesh[axis];
    weir_region whole = weir_whole(&tensor->meta);
    weir_region piece = weir_piece(&tensor->meta, &tensor->placement, tensor->sbp, index);
    void *data = malloc(weir_meta_bytes(&piece.meta) + 1);
    REQUIRE(data);
    weir_region_move(data, &piece, values, &whole, &piece, false);
    for (int64_t i = 0; i < weir_meta_elements(&piece.meta); i++)
        weir_store_real(piece.meta.dtype, data, i,
                        weight * weir_load_real(piece.meta.dtype, data, i));
    OK(weir_tensor_write(tensor, data, weir_meta_bytes(&piece.meta)));
    free(data);
}

weir_tensor *random_tensor(weir_context *context, weir_meta meta, const weir_distribution *where,
                           uint64_t seed, bool positive) {
    void *values = malloc(weir_meta_bytes(&meta) + 1);
    REQUIRE(values);
    weir_fill_random(&meta, values, seed);
    for (int64_t i = 0; positive && i < weir_meta_elements(&meta); i++)
        weir_store_real(meta.dtype, values, i, 2 + weir_load_real(meta.dtype, values, i));
    weir_tensor *tensor = NULL;
    OK(where ? weir_tensor_create_global(context, meta, where, values, &tensor)
             : weir_tensor_create(context, meta, values, &tensor));
    if (tensor->storage && weir_sbp_has(tensor->sbp, P))
        make_partial(tensor, values);
    free(values);
    return tensor;
}

void expect_same_values(weir_tensor *actual, weir_tensor *expected, const char *what) {
    weir_meta meta = weir_tensor_meta(expected);
    size_t bytes = weir_meta_bytes(&meta);
    char *both = malloc(2 * bytes + 1);
    REQUIRE(both && weir_same_meta(&actual->meta, &meta));
    OK(weir_tensor_gather(actual, both, bytes));
    OK(weir_tensor_read(expected, both + bytes, bytes));
    double tolerance = meta.dtype == WEIR_F64   ? 1e-10
                       : meta.dtype == WEIR_F32 ? 2e-4
                                                : 0.1,
           scale = 1;
    for (int64_t i = 0; i < weir_meta_elements(&meta); i++)
        scale = fmax(scale, fabs(weir_load_real(meta.dtype, both + bytes, i)));
    for (int64_t i = 0; i < weir_meta_elements(&meta); i++) {
        double got = weir_load_real(meta.dtype, both, i);
        double wanted = weir_load_real(meta.dtype, both + bytes, i);
        if (!(fabs(got - wanted) <= (weir_dtype_is_float(meta.dtype) ? tolerance * scale : 0)))
            fail_at(__FILE__, __LINE__, "%s: element %d is %g, not %g", what, (int)i, got, wanted);
    }
    free(both);
}

const weir_finding *expect_finding(weir_error *error, const char *kind, int64_t step,
                                   const char *text) {
    const weir_finding *finding = weir_error_finding(error);
    if (!finding || strcmp(finding->kind, kind) != 0 || finding->step != step)
        fail_at(__FILE__, __LINE__, "wanted %s at step %d, got %s at step %d: %s", kind, (int)step,
                finding ? finding->kind : "no finding", finding ? (int)finding->step : -1,
                weir_error_message(error));
    CONTAINS(finding->summary, text);
    weir_finding *kept = weir_arena_alloc(test_arena(), 1, sizeof *kept);
    REQUIRE(kept);
    OK(weir_finding_copy(test_arena(), finding, kept));
    weir_error_free(error);
    return kept;
}
