// A forward convolution of one group, as a matrix product with its windows. Those of a few images
// at a time are gathered in the workspace, in the weights' order: by channel, and then by tap.
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/gemm.h"

// Gathering a float costs as much as multiplying it for some six output channels.
#define FEWEST_OUT_CHANNELS 128
// So that the windows stay in the last cache.
#define MOST_FLOATS ((int64_t)1 << 20)

typedef struct {
    cpu_kernel base;
    cpu_convolution conv;
    cpu_gemm gemm;
    cpu_epilogue epilogue;
    int64_t images;             // at a time
    size_t windows_at, taps_at; // the second holds one window for each thread, by tap
} gathered_kernel;

static int64_t count_taps(const cpu_convolution *conv) {
    return conv->down.taps * conv->across.taps;
}

static int64_t window_floats(const cpu_convolution *conv) {
    return count_taps(conv) * conv->in_channels;
}

// Of one image of the result.
static int64_t count_pixels(const cpu_convolution *conv) {
    return conv->down.out * conv->across.out;
}

// A window is turned in squares of vectors, which it must fill. No 3x3 one fills AVX-512's.
static bool select_gathered(const cpu_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    cpu_convolution conv = cpu_convolution_of(spec);
    return conv.direction == CPU_FORWARD && conv.groups == 1 &&
           conv.out_channels >= FEWEST_OUT_CHANNELS &&
           cpu_min(count_taps(&conv), conv.in_channels) >= device->simd.matrix->lanes &&
           count_pixels(&conv) <= MOST_FLOATS / window_floats(&conv) &&
           cpu_convolution_select(spec, CPU_FINISHES_ALL, choice);
}

typedef struct {
    const gathered_kernel *kernel;
    const float *x;
    float *windows, *taps;
} gathering;

static void copy_taps(const cpu_convolution *conv, const float *image, int64_t pixel, float *to) {
    const cpu_window_axis *down = &conv->down, *across = &conv->across;
    size_t bytes = (size_t)conv->in_channels * sizeof *to;
    int64_t top = pixel / across->out * down->stride - down->before;
    int64_t left = pixel % across->out * across->stride - across->before;
    for (int64_t i = 0; i < down->taps; i++)
        for (int64_t j = 0; j < across->taps; j++, to += conv->in_channels) {
            int64_t row = top + i * down->dilation, column = left + j * across->dilation;
            if (row < 0 || row >= down->in || column < 0 || column >= across->in)
                memset(to, 0, bytes);
            else
                memcpy(to, image + (row * across->in + column) * conv->in_channels, bytes);
        }
}

static int64_t image_floats(const cpu_convolution *conv) {
    return conv->down.in * conv->across.in * conv->in_channels;
}

static void gather(const void *context, cpu_part part) {
    const gathering *work = context;
    const cpu_convolution *conv = &work->kernel->conv;
    int64_t taps = count_taps(conv), pixels = count_pixels(conv);
    float *by_tap = work->taps + part.index * window_floats(conv);
    for (int64_t index = part.begin; index < part.end; index++) {
        copy_taps(conv, work->x + index / pixels * image_floats(conv), index % pixels, by_tap);
        work->kernel->gemm.loops->transpose(
            (cpu_patch){by_tap, taps, conv->in_channels, conv->in_channels},
            work->windows + index * window_floats(conv), taps);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *base, const weir_launch_args *args) {
    gathered_kernel *kernel = (gathered_kernel *)base;
    const cpu_convolution *conv = &kernel->conv;
    int64_t rows = kernel->gemm.shape.rows;
    cpu_finish finish = cpu_epilogue_finish(&kernel->epilogue, args);
    for (int64_t image = 0; image < conv->images; image += kernel->images) {
        gathering work = {kernel, (const float *)args->inputs[0].data + image * image_floats(conv),
                          cpu_workspace_at(args, kernel->windows_at),
                          cpu_workspace_at(args, kernel->taps_at)};
        cpu_parallel(queue->threads, rows, rows * window_floats(conv), gather, &work);
        int64_t offset = image * count_pixels(conv) * conv->out_channels;
        cpu_gemm_run(&kernel->gemm, queue->threads, args,
                     &(cpu_gemm_operands){
                         work.windows, args->inputs[1].data, args->inputs[1].version,
                         (float *)args->outputs->data + offset, cpu_finish_at(finish, offset, 0)});
    }
    cpu_chain_run(&kernel->epilogue.rest, queue->threads, args);
    return NULL;
}

static void release(cpu_kernel *base) {
    cpu_gemm_release(&((gathered_kernel *)base)->gemm);
}

// The most that fit and divide the batch, so that every product has one shape.
static int64_t choose_images(const cpu_convolution *conv) {
    int64_t images = cpu_min(conv->images, MOST_FLOATS / window_floats(conv) / count_pixels(conv));
    while (conv->images % images != 0)
        images--;
    return images;
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    gathered_kernel *kernel = (gathered_kernel *)base;
    base->run = run;
    base->release = release;
    cpu_convolution conv = kernel->conv = cpu_convolution_of(spec);
    WEIR_TRY(cpu_epilogue_prepare(&base->arena, spec, CPU_FINISHES_ALL, &kernel->epilogue));
    kernel->images = choose_images(&conv);
    cpu_gemm_shape shape = {kernel->images * count_pixels(&conv),
                            conv.out_channels,
                            window_floats(&conv),
                            .right_transposed = true,
                            .variable_right = spec->inputs[1].variable,
                            .nonlinear = !cpu_epilogue_is_linear(&kernel->epilogue)};
    kernel->windows_at = cpu_reserve(base, (size_t)(shape.rows * shape.depth) * sizeof(float));
    kernel->taps_at = cpu_reserve(base, (size_t)(device->threads * shape.depth) * sizeof(float));
    return cpu_gemm_prepare(device, &shape, base, &kernel->gemm);
}

const cpu_family cpu_gathered_convolution = {sizeof(gathered_kernel), false, select_gathered,
                                             prepare};
