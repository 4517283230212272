#include "kernels/cuda/sums.h"

#include "kernels/cuda/walk.h"

// About as many blocks as fill a large GPU, unless a thread would then have very few rows.
#define ENOUGH_BLOCKS 1024
#define FEWEST_ROWS 8

static bool is_wide(const weir_cuda_partial_sums_params *params, weir_dtype dtype) {
    return params->channel_stride == 1 && weir_cuda_fits_packs(dtype, params->channels);
}

weir_cuda_sums weir_cuda_sums_of(weir_dtype dtype, int64_t outer, int64_t channels, int64_t inner) {
    weir_cuda_box rows = {2, {outer, inner}, {channels * inner, 1}};
    weir_cuda_partial_sums_params params = {
        .row_walk = weir_cuda_walk_of(&rows, &rows),
        .rows = (uint32_t)(outer * inner),
        .channels = (uint32_t)channels,
        .channel_stride = (uint32_t)inner,
        .lanes = 1,
    };
    uint32_t packs = params.channels / (uint32_t)weir_cuda_width(is_wide(&params, dtype));
    while (inner == 1 && params.lanes < packs && params.lanes < WEIR_CUDA_WARP)
        params.lanes *= 2;
    params.tiles = packs == 0 ? 1 : (packs + params.lanes - 1) / params.lanes;
    uint32_t most = params.rows / (WEIR_CUDA_BLOCK / params.lanes * FEWEST_ROWS);
    params.slabs = most < ENOUGH_BLOCKS / params.tiles ? most : ENOUGH_BLOCKS / params.tiles;
    params.slabs += params.slabs == 0;
    return (weir_cuda_sums){params,
                            {.rows = params.rows,
                             .channels = params.channels,
                             .slabs = params.slabs,
                             .team = weir_cuda_team_for(params.slabs)}};
}

size_t weir_cuda_sums_workspace(const weir_cuda_sums *sums) {
    return weir_cuda_aligned(2 * sizeof(double) * sums->total.channels * sums->total.slabs);
}

weir_error *weir_cuda_sums_load(weir_cuda_sums *sums, weir_dtype dtype, weir_dtype result) {
    sums->total.dtype = result;
    WEIR_TRY(weir_cuda_grid_init(
        &sums->partial_grid, weir_cuda_partial_sums_entry(dtype, is_wide(&sums->partial, dtype)),
        (int64_t)sums->partial.tiles * sums->partial.slabs, 1));
    return weir_cuda_grid_init(&sums->total_grid, weir_cuda_total_sums_entry(),
                               2 * (int64_t)sums->total.channels,
                               (int32_t)(WEIR_CUDA_BLOCK / sums->total.team));
}

weir_error *weir_cuda_sums_launch(weir_cuda_sums *sums, const weir_cuda_lane *lane,
                                  void *workspace) {
    sums->total.partials = sums->partial.partials = workspace;
    WEIR_TRY(weir_cuda_grid_launch(&sums->partial_grid, lane, &sums->partial));
    return weir_cuda_grid_launch(&sums->total_grid, lane, &sums->total);
}
