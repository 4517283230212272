// `where` and `is_nan`, which exported attention applies to every matrix of scores.
#include <math.h>

#include "kernels/cpu/broadcast.h"
#include "kernels/cpu/chain.h"
#include "kernels/cpu/families.h"

typedef struct {
    cpu_kernel base;
    cpu_broadcast operands[3];
    cpu_chain rest;
} selection_kernel;

CPU_VECTORIZED static void choose(const void *context, int64_t first, int64_t count, float *out) {
    const cpu_launch *launch = context;
    const cpu_broadcast *operands = ((const selection_kernel *)launch->kernel)->operands;
    const weir_view *inputs = launch->args->inputs;
    _Alignas(64) float buffers[2][CPU_CHAIN_TILE];
    _Alignas(64) uint8_t flags[CPU_CHAIN_TILE];
    const uint8_t *condition =
        cpu_broadcast_read_bytes(operands, inputs->data, first, count, flags);
    const float *a = cpu_broadcast_read(&operands[1], inputs[1].data, first, count, buffers[0]);
    const float *b = cpu_broadcast_read(&operands[2], inputs[2].data, first, count, buffers[1]);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        float if_true = a[i], if_false = b[i];
        out[i] = condition[i] ? if_true : if_false;
    }
}

static weir_error *run_where(const cpu_queue *queue, cpu_kernel *kernel,
                             const weir_launch_args *args) {
    cpu_chain_run_from(&((selection_kernel *)kernel)->rest, queue->threads, args, choose,
                       &(cpu_launch){kernel, args});
    return NULL;
}

static bool select_where(const cpu_device *device, weir_kernel_spec *spec,
                         weir_kernel_choice *choice) {
    (void)device;
    cpu_follow_inputs(spec, choice);
    return spec->outputs->meta.dtype == WEIR_F32 && cpu_chain_select(spec, 1);
}

static weir_error *prepare_where(const cpu_device *device, const weir_kernel_spec *spec,
                                 cpu_kernel *base) {
    (void)device;
    selection_kernel *kernel = (selection_kernel *)base;
    base->run = run_where;
    for (int32_t i = 0; i < WEIR_LENGTH(kernel->operands); i++)
        kernel->operands[i] = cpu_broadcast_of(&spec->inputs[i], spec->outputs);
    return cpu_chain_prepare(&base->arena, spec, 1, &kernel->rest);
}

typedef struct {
    cpu_kernel base;
    int64_t elements;
} nan_kernel;

CPU_VECTORIZED static void find_nans(const void *context, cpu_part part) {
    const weir_launch_args *args = context;
    const float *in = args->inputs->data;
    uint8_t *out = args->outputs->data;
#pragma omp simd
    for (int64_t i = part.begin; i < part.end; i++)
        out[i] = isnan(in[i]) != 0;
}

static weir_error *run_is_nan(const cpu_queue *queue, cpu_kernel *kernel,
                              const weir_launch_args *args) {
    int64_t elements = ((const nan_kernel *)kernel)->elements;
    cpu_parallel(queue->threads, elements, elements, find_nans, args);
    return NULL;
}

static weir_error *prepare_is_nan(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    (void)device;
    kernel->run = run_is_nan;
    ((nan_kernel *)kernel)->elements = weir_meta_elements(&spec->inputs->meta);
    return NULL;
}

const cpu_family cpu_where = {sizeof(selection_kernel), true, select_where, prepare_where};
const cpu_family cpu_is_nan = {sizeof(nan_kernel), false, cpu_select_plain, prepare_is_nan};
