// Activations, arithmetic and expand, alone or fused, in whichever layout they are given.
#include "kernels/cpu/broadcast.h"
#include "kernels/cpu/chain.h"
#include "kernels/cpu/families.h"

typedef struct {
    cpu_kernel base;
    cpu_chain chain;
} elementwise_kernel;

static bool select_elementwise(const cpu_device *device, weir_kernel_spec *spec,
                               weir_kernel_choice *choice) {
    (void)device;
    cpu_follow_inputs(spec, choice);
    return cpu_chain_select(spec, 0);
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    cpu_chain_run(&((elementwise_kernel *)kernel)->chain, queue->threads, args);
    return NULL;
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *kernel) {
    (void)device;
    kernel->run = run;
    return cpu_chain_prepare(&kernel->arena, spec, 0, &((elementwise_kernel *)kernel)->chain);
}

const cpu_family cpu_elementwise = {sizeof(elementwise_kernel), false, select_elementwise, prepare};

typedef struct {
    cpu_kernel base;
    cpu_broadcast broadcast;
    cpu_chain rest;
} expand_kernel;

static bool select_expand(const cpu_device *device, weir_kernel_spec *spec,
                          weir_kernel_choice *choice) {
    (void)device;
    cpu_follow_inputs(spec, choice);
    return cpu_chain_select(spec, 1);
}

static void expand(const void *context, int64_t first, int64_t count, float *out) {
    const cpu_launch *launch = context;
    const float *values = cpu_broadcast_read(&((const expand_kernel *)launch->kernel)->broadcast,
                                             launch->args->inputs->data, first, count, out);
    if (values != out)
        memcpy(out, values, (size_t)count * sizeof *out);
}

static weir_error *run_expand(const cpu_queue *queue, cpu_kernel *kernel,
                              const weir_launch_args *args) {
    cpu_chain_run_from(&((expand_kernel *)kernel)->rest, queue->threads, args, expand,
                       &(cpu_launch){kernel, args});
    return NULL;
}

static weir_error *prepare_expand(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *base) {
    (void)device;
    expand_kernel *kernel = (expand_kernel *)base;
    base->run = run_expand;
    kernel->broadcast = cpu_broadcast_of(spec->inputs, spec->outputs);
    return cpu_chain_prepare(&base->arena, spec, 1, &kernel->rest);
}

const cpu_family cpu_expand = {sizeof(expand_kernel), false, select_expand, prepare_expand};
