// Times the cpu backend's convolutions on ResNet-50's layers, one kernel at a time on one thread,
// by the thread's own CPU time. Usage: layers [BATCH [TAPS]]
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/job/element.h"
#include "kernels/devices.h"

#define REPEATS 5

typedef struct {
    int64_t side, in_channels, out_channels, taps, stride;
    int64_t count; // in the network
} layer;

static const layer layers[] = {
    {224, 3, 64, 7, 2, 1},    {56, 64, 64, 1, 1, 1},     {56, 64, 256, 1, 1, 4},
    {56, 256, 64, 1, 1, 2},   {56, 64, 64, 3, 1, 3},     {56, 256, 128, 1, 1, 1},
    {56, 128, 128, 3, 2, 1},  {56, 256, 512, 1, 2, 1},   {28, 128, 512, 1, 1, 4},
    {28, 512, 128, 1, 1, 3},  {28, 128, 128, 3, 1, 3},   {28, 512, 256, 1, 1, 1},
    {28, 256, 256, 3, 2, 1},  {28, 512, 1024, 1, 2, 1},  {14, 256, 1024, 1, 1, 6},
    {14, 1024, 256, 1, 1, 5}, {14, 256, 256, 3, 1, 5},   {14, 1024, 512, 1, 1, 1},
    {14, 512, 512, 3, 2, 1},  {14, 1024, 2048, 1, 2, 1}, {7, 512, 2048, 1, 1, 3},
    {7, 2048, 512, 1, 1, 2},  {7, 512, 512, 3, 1, 2},
};

typedef enum {
    FORWARD,
    INPUT_GRAD,
    WEIGHT_GRAD,
    DIRECTIONS,
} direction;

static void check(weir_error *error) {
    if (!error)
        return;
    fprintf(stderr, "%s\n", weir_error_message(error));
    exit(1);
}

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// The best of a few launches, each as if the weights had just been updated.
static double time_kernel(weir_device *device, weir_queue *queue, weir_kernel_spec *spec) {
    const weir_backend *backend = device->backend;
    weir_kernel *kernel;
    size_t workspace_bytes;
    check(backend->select(device, spec, &(weir_kernel_choice){false, -1, 0}));
    check(backend->prepare(device, spec, &kernel, &workspace_bytes));
    weir_view views[3];
    weir_launch_args args = {views, &views[2]};
    check(backend->alloc(device, workspace_bytes + 1, &args.workspace));
    for (int32_t i = 0; i < WEIR_LENGTH(views); i++) {
        views[i] = (weir_view){.header = &spec->inputs[i].meta};
        check(backend->alloc(device, weir_meta_bytes(views[i].header), &views[i].data));
        for (int64_t k = 0, count = weir_meta_elements(views[i].header); k < count; k++)
            ((float *)views[i].data)[k] = (float)(k % 101 - 50) / 64;
    }
    double best = 0;
    for (int32_t repeat = 0; repeat < REPEATS; repeat++) {
        views[1].version += spec->inputs[1].variable;
        double start = cpu_ms();
        check(backend->launch(queue, kernel, &args));
        double ms = cpu_ms() - start;
        best = repeat == 0 || ms < best ? ms : best;
    }
    for (int32_t i = 0; i < WEIR_LENGTH(views); i++)
        backend->release(device, views[i].data);
    backend->release(device, args.workspace);
    backend->discard(device, kernel);
    return best;
}

static double time_layer(weir_device *device, weir_queue *queue, const layer *at, int64_t batch,
                         direction which) {
    static const char *const ops[] = {"conv2d", "conv2d_input_grad", "conv2d_weight_grad"};
    int64_t pad = at->taps / 2, out = at->side / at->stride;
    weir_operand x = {WEIR_META(WEIR_F32, batch, at->in_channels, at->side, at->side)};
    weir_operand y = {WEIR_META(WEIR_F32, batch, at->out_channels, out, out)};
    weir_operand weights = {
        WEIR_META(WEIR_F32, at->out_channels, at->in_channels, at->taps, at->taps),
        .variable = which != WEIGHT_GRAD};
    weir_operand operands[DIRECTIONS][3] = {{x, weights, y}, {y, weights, x}, {y, x, weights}};
    const weir_attr attrs[] = {
        WEIR_INTS("strides", at->stride, at->stride), WEIR_INTS("pads", pad, pad, pad, pad),
        which == INPUT_GRAD ? (weir_attr)WEIR_INTS("size", at->side, at->side)
                            : (weir_attr)WEIR_INTS("kernel", at->taps, at->taps)};
    weir_stage stage = {weir_op_find(ops[which]), .inputs = (int32_t[]){0, 1}, .input_count = 2};
    weir_arena arena = {0};
    check(weir_op_complete_attrs(&arena, stage.op, (weir_attrs){attrs, which == FORWARD ? 2 : 3},
                                 &stage.attrs));
    double ms = time_kernel(
        device, queue, &(weir_kernel_spec){&stage, 1, operands[which], &operands[which][2], 2, 1});
    weir_arena_free(&arena);
    return ms;
}

int main(int argc, char **argv) {
    int64_t batch = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    int64_t taps = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (batch < 1 || batch > 1024 || argc > 3) {
        fprintf(stderr, "Usage: layers [BATCH [TAPS]], with a batch of 1 to 1024\n");
        return 2;
    }
    weir_device *device;
    weir_queue *queue;
    check(weir_device_open("cpu", &(weir_device_params){.threads = 1}, &device));
    check(device->backend->open_queue(device, &queue));
    printf("%s; batch %d; ms (GFLOP/s of the direct method)\n\n", device->description, (int)batch);
    printf("| Layer | Count | Forward | Input's gradient | Weights' gradient |\n"
           "|---|---|---|---|---|\n");
    double totals[DIRECTIONS] = {0};
    for (const layer *at = layers; at < layers + WEIR_LENGTH(layers); at++) {
        if (taps && at->taps != taps)
            continue;
        int64_t out = at->side / at->stride;
        int64_t products = batch * out * out * at->in_channels * at->out_channels;
        printf("| %3d px, %4d to %4d, %dx%d/%d | %d |", (int)at->side, (int)at->in_channels,
               (int)at->out_channels, (int)at->taps, (int)at->taps, (int)at->stride,
               (int)at->count);
        for (direction which = 0; which < DIRECTIONS; which++) {
            if (which == INPUT_GRAD && at == layers) { // the image has no gradient
                printf(" %12s |", "");
                continue;
            }
            double ms = time_layer(device, queue, at, batch, which);
            totals[which] += ms * (double)at->count;
            printf(" %6.2f (%3.0f) |", ms, (double)(2 * products * at->taps * at->taps) / ms / 1e6);
        }
        printf("\n");
    }
    printf("| All | | %.1f | %.1f | %.1f |\n", totals[0], totals[1], totals[2]);
    device->backend->close_queue(queue);
    device->backend->close(device);
    return 0;
}
