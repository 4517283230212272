// The cuda backend's entry points for kernels.
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

#include "kernels/cuda/boxing.h"
#include "kernels/cuda/family.h"
#include "kernels/cuda/tuning.h"

typedef struct {
    const weir_cuda_family *family;
    max_align_t state[];
} cuda_kernel;

static bool known_layout(const weir_operand *operand) {
    return operand->layout == WEIR_LAYOUT_PLAIN ||
           (operand->layout == WEIR_LAYOUT_CHANNELS_LAST && operand->meta.ndim == 4);
}

static bool addressable(const weir_operand *operands, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (!known_layout(&operands[i]) || weir_meta_elements(&operands[i].meta) > INT32_MAX)
            return false;
    return true;
}

// NULL if none could take the spec.
static const weir_cuda_family *find_family(const weir_kernel_spec *spec) {
    if (!addressable(spec->inputs, spec->input_count) ||
        !addressable(spec->outputs, spec->output_count))
        return NULL;
    const weir_cuda_family *family = weir_cuda_family_for(spec);
    return family && (spec->stage_count == 1 || family->fuses) ? family : NULL;
}
static bool accepts(const weir_cuda_family *family, const weir_kernel_spec *spec) {
    return family && (!family->accepts || family->accepts(spec));
}

static weir_error *select_kernel(weir_device *device, weir_kernel_spec *spec,
                                 weir_kernel_choice *choice) {
    for (int32_t i = 0; i < spec->input_count; i++)
        if (!known_layout(&spec->inputs[i]))
            spec->inputs[i].layout = WEIR_LAYOUT_PLAIN;
    const weir_cuda_family *family = find_family(spec);
    if (family && family->choose)
        family->choose((weir_cuda_device *)device, spec, choice);
    choice->supported = accepts(family, spec);
    return NULL;
}

static void discard(weir_device *device, weir_kernel *handle) {
    cuda_kernel *kernel = (cuda_kernel *)handle;
    cudaSetDevice(((weir_cuda_device *)device)->ordinal);
    if (kernel->family->discard)
        kernel->family->discard(kernel->state);
    free(kernel);
}

static weir_error *prepare(weir_device *base, const weir_kernel_spec *spec, weir_kernel **out,
                           size_t *workspace_bytes) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    const weir_cuda_family *family = find_family(spec);
    if (!accepts(family, spec))
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cuda device has no %s kernel for these dtypes, sizes and layouts",
                         spec->stages[0].op->name);
    WEIR_TRY(weir_cuda_enter(device));
    cuda_kernel *kernel = calloc(1, sizeof *kernel + family->state_bytes);
    WEIR_NEED(kernel);
    kernel->family = family;
    weir_error *error = family->prepare(device, spec, kernel->state);
    if (error) {
        discard(base, (weir_kernel *)kernel);
        return error;
    }
    *workspace_bytes = family->workspace_bytes ? family->workspace_bytes(kernel->state) : 0;
    *out = (weir_kernel *)kernel;
    return NULL;
}

static weir_error *launch(weir_queue *on, weir_kernel *handle, const weir_launch_args *args) {
    weir_cuda_queue *queue = (weir_cuda_queue *)on;
    cuda_kernel *kernel = (cuda_kernel *)handle;
    WEIR_TRY(kernel->family->gathers ? weir_cuda_enter(queue->device)
                                     : weir_cuda_queue_enter(queue));
    if (kernel->family->reads_step)
        WEIR_TRY(weir_cuda_queue_set_step(queue, args->step));
    nvtxRangePushA(args->name ? args->name : "kernel");
    weir_error *error = kernel->family->launch(kernel->state, &queue->lane, args);
    nvtxRangePop();
    return error;
}

const weir_backend weir_backend_module = {
    .abi = WEIR_BACKEND_ABI,
    .name = "cuda",
    .gathers_updates = true,
    .open = weir_cuda_open,
    .close = weir_cuda_close,
    .alloc = weir_cuda_alloc,
    .release = weir_cuda_release,
    .select = select_kernel,
    .prepare = prepare,
    .discard = discard,
    .open_queue = weir_cuda_open_queue,
    .close_queue = weir_cuda_close_queue,
    .copy = weir_cuda_copy,
    .launch = launch,
    .fence = weir_cuda_fence,
    .wait = weir_cuda_wait,
    .follow = weir_cuda_follow,
    .begin_capture = weir_cuda_begin_capture,
    .end_capture = weir_cuda_end_capture,
    .replay = weir_cuda_replay,
    .discard_capture = weir_cuda_discard_capture,
    .boxing = &weir_cuda_boxing,
    .measure = weir_cuda_measure,
    .list_choices = weir_cuda_list_choices,
    .adopt_choices = weir_cuda_adopt_choices,
};
