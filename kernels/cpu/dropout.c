// Dropout of a plain tensor, or of one piece of it.
#include "core/ops/dropout.h"
#include "kernels/cpu/chain.h"
#include "kernels/cpu/families.h"

typedef struct {
    cpu_kernel base;
    weir_operand piece;
    int64_t run; // elements that follow one another in the logical tensor too
    int64_t seed;
    double rate;
    cpu_chain rest;
} dropout_kernel;

typedef struct {
    const dropout_kernel *kernel;
    const weir_launch_args *args;
    weir_dropout_mask mask;
} dropout_launch;

static int64_t logical_index(const weir_operand *piece, int64_t index, int32_t micro_batch) {
    int64_t logical = 0, stride = 1;
    for (int32_t axis = piece->meta.ndim - 1; axis >= 0; index /= piece->meta.dims[axis--]) {
        int64_t position = index % piece->meta.dims[axis];
        logical += stride * weir_share_position(&piece->share, axis, position, micro_batch);
        stride *= weir_operand_whole(piece)->dims[axis];
    }
    return logical;
}

CPU_VECTORIZED static void drop(const void *context, int64_t first, int64_t count, float *out) {
    const dropout_launch *launch = context;
    const dropout_kernel *kernel = launch->kernel;
    const weir_dropout_mask mask = launch->mask;
    float gain = (float)mask.gain;
    for (int64_t end = first + count, run; first < end; first += run, out += run) {
        const float *in = (const float *)launch->args->inputs->data + first;
        int64_t index = logical_index(&kernel->piece, first, launch->args->micro_batch);
        run = cpu_min(end - first, kernel->run - first % kernel->run);
#pragma omp simd
        for (int64_t i = 0; i < run; i++)
            out[i] = in[i] * (weir_dropout_keeps(&mask, index + i) ? gain : 0);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *base, const weir_launch_args *args) {
    const dropout_kernel *kernel = (const dropout_kernel *)base;
    dropout_launch launch = {kernel, args,
                             weir_dropout_mask_at(kernel->seed, kernel->rate, args->step)};
    cpu_chain_run_from(&kernel->rest, queue->threads, args, drop, &launch);
    return NULL;
}

static bool select_dropout(const cpu_device *device, weir_kernel_spec *spec,
                           weir_kernel_choice *choice) {
    (void)device;
    cpu_want_plain(spec, 0, 1);
    choice->in_place = 0;
    return cpu_chain_select(spec, 1);
}

static int64_t greatest_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : greatest_divisor(b, a % b);
}

// The axes that are whole, and the next one as far as micro-batches leave it in one stretch.
static int64_t find_run(const weir_operand *piece) {
    const weir_share *share = &piece->share;
    int64_t run = 1;
    for (int32_t axis = piece->meta.ndim - 1; axis >= 0; axis--) {
        int64_t extent = piece->meta.dims[axis];
        if (share->micro_batches > 0 && axis == share->micro_axis)
            return run *
                   greatest_divisor(greatest_divisor(extent, share->micro_run), share->start[axis]);
        run *= extent;
        if (extent != weir_operand_whole(piece)->dims[axis])
            break;
    }
    return run;
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    (void)device;
    dropout_kernel *kernel = (dropout_kernel *)base;
    base->run = run;
    kernel->piece = *spec->outputs;
    kernel->run = find_run(spec->outputs);
    kernel->seed = weir_attrs_int(spec->stages->attrs, "seed");
    kernel->rate = weir_attrs_real(spec->stages->attrs, "rate");
    return cpu_chain_prepare(&base->arena, spec, 1, &kernel->rest);
}

const cpu_family cpu_dropout = {sizeof(dropout_kernel), false, select_dropout, prepare};
