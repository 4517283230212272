// A 1x1 convolution of a channels-last image is a matrix product, as are both its gradients. With
// strides, the pixels that it meets are gathered in the workspace.
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/gemm.h"

typedef struct {
    cpu_kernel base;
    cpu_convolution conv;
    cpu_gemm gemm;
    cpu_epilogue epilogue;
    size_t gathered_at;
} pointwise_kernel;

static bool is_strided(const cpu_convolution *conv) {
    return conv->down.in != conv->down.out || conv->across.in != conv->across.out;
}

static bool scatters(const cpu_convolution *conv) {
    return conv->direction == CPU_INPUT_GRAD && is_strided(conv);
}

static unsigned abilities_of(const cpu_convolution *conv) {
    return scatters(conv) || conv->direction == CPU_WEIGHT_GRAD ? 0 : CPU_FINISHES_ALL;
}

static bool is_pointwise(const cpu_window_axis *axis) {
    return axis->taps == 1 && axis->before == 0 && axis->after == 0;
}

static bool select_pointwise(const cpu_device *device, weir_kernel_spec *spec,
                             weir_kernel_choice *choice) {
    (void)device;
    cpu_convolution conv = cpu_convolution_of(spec);
    return conv.groups == 1 && is_pointwise(&conv.down) && is_pointwise(&conv.across) &&
           cpu_convolution_select(spec, abilities_of(&conv), choice);
}

typedef struct {
    const cpu_convolution *conv;
    const float *from;
    float *to;
} pixel_move;

static void gather_rows(const void *context, cpu_part part) {
    const pixel_move *move = context;
    const cpu_window_axis *down = &move->conv->down, *across = &move->conv->across;
    int64_t channels = move->conv->in_channels;
    for (int64_t row = part.begin; row < part.end; row++) {
        int64_t source = row / down->out * down->in + row % down->out * down->stride;
        for (int64_t column = 0; column < across->out; column++)
            memcpy(move->to + (row * across->out + column) * channels,
                   move->from + (source * across->in + column * across->stride) * channels,
                   (size_t)channels * sizeof(float));
    }
}

// A stretch of dx, which is zero at the pixels that the strides skip.
static void scatter(const void *context, int64_t first, int64_t count, float *out) {
    const pixel_move *move = context;
    const cpu_window_axis *down = &move->conv->down, *across = &move->conv->across;
    int64_t channels = move->conv->in_channels;
    for (int64_t end = first + count, run; first < end; first += run, out += run) {
        int64_t pixel = first / channels, channel = first % channels;
        int64_t column = pixel % across->in, row = pixel / across->in % down->in;
        int64_t image = pixel / across->in / down->in;
        int64_t source =
            (image * down->out + row / down->stride) * across->out + column / across->stride;
        run = cpu_min(channels - channel, end - first);
        if (row % down->stride == 0 && column % across->stride == 0)
            memcpy(out, move->from + source * channels + channel, (size_t)run * sizeof *out);
        else
            memset(out, 0, (size_t)run * sizeof *out);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    pointwise_kernel *pointwise = (pointwise_kernel *)kernel;
    const cpu_convolution *conv = &pointwise->conv;
    float *gathered = cpu_workspace_at(args, pointwise->gathered_at);
    cpu_gemm_operands operands = {args->inputs[0].data, args->inputs[1].data,
                                  args->inputs[1].version,
                                  scatters(conv) ? gathered : args->outputs->data,
                                  cpu_epilogue_finish(&pointwise->epilogue, args)};
    if (is_strided(conv) && !scatters(conv)) {
        const float **x = conv->direction == CPU_FORWARD ? &operands.left : &operands.right;
        int64_t rows = conv->images * conv->down.out;
        cpu_parallel(queue->threads, rows, rows * conv->across.out * conv->in_channels, gather_rows,
                     &(pixel_move){conv, *x, gathered});
        *x = gathered;
    }
    cpu_gemm_run(&pointwise->gemm, queue->threads, args, &operands);
    if (scatters(conv))
        cpu_chain_run_from(&pointwise->epilogue.rest, queue->threads, args, scatter,
                           &(pixel_move){conv, gathered});
    else
        cpu_chain_run(&pointwise->epilogue.rest, queue->threads, args);
    return NULL;
}

static void release(cpu_kernel *kernel) {
    cpu_gemm_release(&((pointwise_kernel *)kernel)->gemm);
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *kernel) {
    pointwise_kernel *pointwise = (pointwise_kernel *)kernel;
    kernel->run = run;
    kernel->release = release;
    cpu_convolution conv = pointwise->conv = cpu_convolution_of(spec);
    WEIR_TRY(cpu_epilogue_prepare(&kernel->arena, spec, abilities_of(&conv), &pointwise->epilogue));
    int64_t pixels = conv.images * conv.down.out * conv.across.out;
    if (is_strided(&conv))
        pointwise->gathered_at =
            cpu_reserve(kernel, (size_t)(pixels * conv.in_channels) * sizeof(float));
    const cpu_gemm_shape shapes[] = {
        [CPU_FORWARD] = {pixels, conv.out_channels, conv.in_channels, .right_transposed = true},
        [CPU_INPUT_GRAD] = {pixels, conv.in_channels, conv.out_channels},
        [CPU_WEIGHT_GRAD] = {conv.out_channels, conv.in_channels, pixels, .left_transposed = true},
    };
    cpu_gemm_shape shape = shapes[conv.direction];
    shape.variable_right = spec->inputs[1].variable;
    shape.nonlinear = !cpu_epilogue_is_linear(&pointwise->epilogue);
    return cpu_gemm_prepare(device, &shape, kernel, &pointwise->gemm);
}

const cpu_family cpu_pointwise_convolution = {sizeof(pointwise_kernel), false, select_pointwise,
                                              prepare};
