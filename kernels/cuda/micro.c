// Between a step and its micro-batches: unpack, pack and accumulate.
#include "kernels/cuda/family.h"
#include "kernels/cuda/move.h"

typedef struct {
    bool packs, accumulates;
    size_t run_bytes, micro_batches; // micro-batch m starts m runs into the step's tensor
    weir_cuda_move move, add;
} micro_kernel;

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    (void)device;
    micro_kernel *kernel = state;
    kernel->packs = weir_cuda_op_is(spec, "pack");
    kernel->accumulates = weir_cuda_op_is(spec, "accumulate");
    const weir_operand *micro = kernel->packs ? spec->inputs : spec->outputs;
    const weir_share *share = &micro->share;
    weir_dtype dtype = micro->meta.dtype;
    int64_t elements = weir_meta_elements(&micro->meta), run = elements, parts = 1;
    if (share->micro_batches && !kernel->accumulates && elements > 0) {
        run = share->micro_run *
              weir_meta_span(&micro->meta, share->micro_axis + 1, micro->meta.ndim);
        parts = share->micro_batches;
    }
    kernel->run_bytes = (size_t)run * weir_dtype_size(dtype);
    kernel->micro_batches = (size_t)parts;
    weir_cuda_region dense = {{2, {run ? elements / run : 0, run}, {run, 1}}}, spread = dense;
    spread.box.strides[0] *= parts;
    if (kernel->accumulates)
        WEIR_TRY(weir_cuda_add_init(&kernel->add, dtype, &dense, &dense));
    return weir_cuda_move_init(&kernel->move, dtype, kernel->packs ? &dense : &spread,
                               kernel->packs ? &spread : &dense);
}

static weir_error *launch(void *state, const weir_cuda_lane *lane, const weir_launch_args *args) {
    micro_kernel *kernel = state;
    char *x = args->inputs[0].data, *y = args->outputs[0].data;
    size_t start = (size_t)args->micro_batch % kernel->micro_batches * kernel->run_bytes;
    if (kernel->accumulates && args->micro_batch > 0)
        return weir_cuda_move_launch(&kernel->add, lane, y, x);
    return weir_cuda_move_launch(&kernel->move, lane, kernel->packs ? y + start : y,
                                 kernel->packs ? x : x + start);
}

const weir_cuda_family weir_cuda_micro = {
    .choose = weir_cuda_make_plain,
    .accepts = weir_cuda_is_plain,
    .state_bytes = sizeof(micro_kernel),
    .prepare = prepare,
    .launch = launch,
};
