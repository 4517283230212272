#include "kernels/cuda/update.h"

#include "kernels/cuda/family.h"

typedef struct {
    weir_cuda_optimizer optimizer;
    weir_cuda_update_target target;
    weir_cuda_grid grid;
} update_kernel;

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    (void)device;
    update_kernel *kernel = state;
    weir_cuda_optimizer *optimizer = &kernel->optimizer;
    optimizer->tensors = spec->output_count;
    if (optimizer->tensors == 2) {
        optimizer->beta1 = weir_cuda_real(spec, "momentum");
        optimizer->nesterov = weir_cuda_int(spec, "nesterov");
    } else if (optimizer->tensors == 3) {
        optimizer->beta1 = weir_cuda_real(spec, "beta1");
        optimizer->beta2 = weir_cuda_real(spec, "beta2");
        optimizer->epsilon = weir_cuda_real(spec, "epsilon");
    }
    kernel->target.weight_decay = weir_cuda_real(spec, "weight_decay");
    kernel->target.count = weir_cuda_count(&spec->outputs[0]);
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    return weir_cuda_grid_init(&kernel->grid, weir_cuda_update_entry(dtype, dtype == WEIR_F32),
                               kernel->target.count, WEIR_CUDA_UPDATE_SHARE);
}

weir_error *weir_cuda_launch_updates(const weir_cuda_lane *lane) {
    weir_cuda_waiting_updates *waiting = lane->updates;
    weir_error *error = weir_cuda_grid_launch(&waiting->grid, lane, &waiting->params);
    waiting->grid.blocks = 0;
    waiting->params.count = 0;
    return error;
}

static bool same_optimizer(const weir_cuda_optimizer *a, const weir_cuda_optimizer *b) {
    return a->tensors == b->tensors && a->nesterov == b->nesterov && a->beta1 == b->beta1 &&
           a->beta2 == b->beta2 && a->epsilon == b->epsilon && a->rate == b->rate &&
           a->scale == b->scale;
}

static bool writes_what_is_read(const weir_cuda_update_target *writer,
                                const weir_cuda_update_target *reader,
                                const weir_cuda_optimizer *optimizer) {
    bool meets = false;
    for (int32_t i = 0; i < optimizer->tensors; i++) {
        const void *written = writer->to[i];
        meets |= written == reader->gradient || written == optimizer->rate ||
                 written == optimizer->scale;
        for (int32_t k = 0; k < optimizer->tensors; k++)
            meets |= written == reader->from[k];
    }
    return meets;
}

// The updates of one launch run in no order.
static bool can_join(const weir_cuda_waiting_updates *waiting, const update_kernel *kernel) {
    const weir_cuda_update_params *params = &waiting->params;
    if (params->count == WEIR_CUDA_MAX_TARGETS || waiting->grid.entry != kernel->grid.entry ||
        !same_optimizer(&params->optimizer, &kernel->optimizer))
        return false;
    for (const weir_cuda_update_target *other = params->targets;
         other < params->targets + params->count; other++)
        if (writes_what_is_read(other, &kernel->target, &kernel->optimizer) ||
            writes_what_is_read(&kernel->target, other, &kernel->optimizer))
            return false;
    return true;
}

static weir_error *launch(void *state, const weir_cuda_lane *lane, const weir_launch_args *args) {
    update_kernel *kernel = state;
    int32_t tensors = kernel->optimizer.tensors;
    for (int32_t i = 0; i < tensors; i++) {
        kernel->target.from[i] = args->inputs[i].data;
        kernel->target.to[i] = args->outputs[i].data;
    }
    kernel->target.gradient = args->inputs[tensors].data;
    kernel->optimizer.rate = args->inputs[tensors + 1].data;
    kernel->optimizer.scale = args->inputs[tensors + 2].data;
    kernel->optimizer.step = lane->step;
    weir_cuda_waiting_updates *waiting = lane->updates;
    if (!can_join(waiting, kernel))
        WEIR_TRY(weir_cuda_launch_updates(lane));
    kernel->target.first_block = waiting->grid.blocks;
    waiting->grid =
        (weir_cuda_grid){kernel->grid.entry, waiting->grid.blocks + kernel->grid.blocks};
    waiting->params.optimizer = kernel->optimizer;
    waiting->params.targets[waiting->params.count++] = kernel->target;
    return NULL;
}

const weir_cuda_family weir_cuda_update = {
    .reads_step = true,
    .gathers = true,
    .choose = weir_cuda_make_plain,
    .accepts = weir_cuda_is_plain,
    .state_bytes = sizeof(update_kernel),
    .prepare = prepare,
    .launch = launch,
};

typedef struct {
    weir_cuda_rate_params params;
    weir_cuda_grid grid;
} rate_kernel;

static weir_error *prepare_rate(weir_cuda_device *device, const weir_kernel_spec *spec,
                                void *state) {
    (void)device;
    rate_kernel *kernel = state;
    const char *schedule = weir_attrs_find(spec->stages[0].attrs, "schedule")->text;
    kernel->params = (weir_cuda_rate_params){
        .schedule = strcmp(schedule, "step") == 0     ? WEIR_RATE_STEP
                    : strcmp(schedule, "linear") == 0 ? WEIR_RATE_LINEAR
                    : strcmp(schedule, "cosine") == 0 ? WEIR_RATE_COSINE
                                                      : WEIR_RATE_CONSTANT,
        .base = weir_cuda_real(spec, "base"),
        .last = weir_cuda_real(spec, "final"),
        .gamma = weir_cuda_real(spec, "gamma"),
        .warmup_steps = (double)weir_cuda_int(spec, "warmup_steps"),
        .total_steps = (double)weir_cuda_int(spec, "total_steps"),
        .step_size = (double)weir_cuda_int(spec, "step_size"),
    };
    return weir_cuda_grid_init(&kernel->grid, weir_cuda_rate_entry(), 1, 1);
}

static weir_error *launch_rate(void *state, const weir_cuda_lane *lane,
                               const weir_launch_args *args) {
    rate_kernel *kernel = state;
    kernel->params.step = lane->step;
    kernel->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&kernel->grid, lane, &kernel->params);
}

const weir_cuda_family weir_cuda_rate = {
    .reads_step = true,
    .state_bytes = sizeof(rate_kernel),
    .prepare = prepare_rate,
    .launch = launch_rate,
};
