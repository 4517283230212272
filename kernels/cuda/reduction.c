// Sums and means over any axes of an input in any layout, and softmax.
#include "kernels/cuda/family.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/walk.h"

// How many threads share a row of neighbouring elements.
static uint32_t team_for(int64_t length) {
    return length <= 8 ? 1 : length <= 1024 ? WEIR_CUDA_WARP : WEIR_CUDA_BLOCK;
}

typedef struct {
    weir_cuda_reduce_params params;
    weir_cuda_grid grid;
} reduce_kernel;

static bool accepts_reduce(const weir_kernel_spec *spec) {
    return weir_cuda_is_float(spec) && spec->outputs[0].layout == WEIR_LAYOUT_PLAIN;
}

static void describe_reduce(const weir_kernel_spec *spec, weir_cuda_reduce_params *params) {
    const weir_operand *x = &spec->inputs[0];
    const weir_attr *axes = weir_attrs_find(spec->stages[0].attrs, "axes");
    bool reduces[WEIR_MAX_AXES] = {0};
    for (int32_t i = 0; i < axes->count; i++)
        reduces[weir_cuda_axis_from(axes->ints[i], &x->meta)] = true;
    weir_cuda_box kept = weir_cuda_box_of(x), reduced = kept;
    weir_operand plain = {.meta = x->meta};
    params->length = params->divisor = 1;
    for (int32_t axis = 0; axis < kept.ndim; axis++) {
        (reduces[axis] ? &kept : &reduced)->extents[axis] = 1;
        params->length *= (uint32_t)reduced.extents[axis];
        if (reduces[axis] && weir_cuda_op_is(spec, "reduce_mean"))
            params->divisor *= (uint32_t)weir_operand_whole(x)->dims[axis];
        plain.meta.dims[axis] = kept.extents[axis];
    }
    weir_cuda_box output = weir_cuda_box_of(&plain);
    params->kept = weir_cuda_walk_of(&kept, &output);
    params->reduced = weir_cuda_walk_of(&reduced, &reduced);
    params->count = (uint32_t)weir_meta_elements(&plain.meta);
    params->team = team_for(params->length);
}

static weir_error *prepare_reduce(weir_cuda_device *device, const weir_kernel_spec *spec,
                                  void *state) {
    (void)device;
    reduce_kernel *reduce = state;
    const weir_cuda_reduce_params *params = &reduce->params;
    describe_reduce(spec, &reduce->params);
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    // In a dense tensor, all other strides are multiples of the extent of the axis with stride 1.
    if (params->reduced.axes[0].stride == 1) {
        bool wide = dtype == WEIR_F32 && weir_cuda_walk_is_wide(&params->reduced);
        return weir_cuda_grid_init(&reduce->grid, weir_cuda_reduce_rows_entry(dtype, wide),
                                   params->count, (int32_t)(WEIR_CUDA_BLOCK / params->team));
    }
    bool wide = dtype == WEIR_F32 && weir_cuda_walk_is_wide(&params->kept);
    return weir_cuda_grid_init(&reduce->grid, weir_cuda_reduce_columns_entry(dtype, wide),
                               params->count, WEIR_CUDA_WARP * weir_cuda_width(wide));
}

static weir_error *launch_reduce(void *state, const weir_cuda_lane *lane,
                                 const weir_launch_args *args) {
    reduce_kernel *reduce = state;
    reduce->params.x = args->inputs[0].data;
    reduce->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&reduce->grid, lane, &reduce->params);
}

const weir_cuda_family weir_cuda_reduce = {
    .accepts = accepts_reduce,
    .state_bytes = sizeof(reduce_kernel),
    .prepare = prepare_reduce,
    .launch = launch_reduce,
};

typedef struct {
    weir_cuda_softmax_params params;
    weir_cuda_grid grid;
} softmax_kernel;

static bool accepts_softmax(const weir_kernel_spec *spec) {
    return weir_cuda_is_float(spec) && weir_cuda_is_plain(spec);
}

static weir_error *prepare_softmax(weir_cuda_device *device, const weir_kernel_spec *spec,
                                   void *state) {
    (void)device;
    softmax_kernel *softmax = state;
    const weir_meta *meta = &spec->outputs[0].meta;
    int32_t axis = weir_cuda_axis_from(weir_attrs_int(spec->stages[0].attrs, "axis"), meta);
    int64_t length = meta->dims[axis], inner = weir_meta_span(meta, axis + 1, meta->ndim);
    softmax->params = (weir_cuda_softmax_params){
        .count = (uint32_t)(weir_meta_span(meta, 0, axis) * inner),
        .length = (uint32_t)length,
        .inner = (uint32_t)inner,
        // With many rows side by side, a thread for each reads neighbouring memory.
        .team = inner >= WEIR_CUDA_WARP ? 1 : team_for(length),
    };
    bool wide = meta->dtype == WEIR_F32 && inner == 1 && length % WEIR_CUDA_WIDTH == 0;
    return weir_cuda_grid_init(&softmax->grid, weir_cuda_softmax_entry(meta->dtype, wide),
                               softmax->params.count,
                               (int32_t)(WEIR_CUDA_BLOCK / softmax->params.team));
}

static weir_error *launch_softmax(void *state, const weir_cuda_lane *lane,
                                  const weir_launch_args *args) {
    softmax_kernel *softmax = state;
    softmax->params.x = args->inputs[0].data;
    softmax->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&softmax->grid, lane, &softmax->params);
}

const weir_cuda_family weir_cuda_softmax = {
    .choose = weir_cuda_plain_in_place,
    .accepts = accepts_softmax,
    .state_bytes = sizeof(softmax_kernel),
    .prepare = prepare_softmax,
    .launch = launch_softmax,
};
