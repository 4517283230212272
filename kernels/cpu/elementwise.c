// Activations and arithmetic, alone or fused, in whichever layout they are given.
#include "kernels/cpu/chain.h"
#include "kernels/cpu/kernel.h"

typedef struct {
    cpu_kernel base;
    cpu_chain chain;
} elementwise_kernel;

static bool select_elementwise(const cpu_device *device, weir_kernel_spec *spec,
                               weir_kernel_choice *choice) {
    (void)device;
    weir_operand *result = spec->outputs;
    for (int32_t i = spec->input_count - 1; i >= 0; i--) {
        const weir_operand *input = &spec->inputs[i];
        if (!weir_same_shape(&input->meta, &result->meta))
            continue;
        if (input->layout != WEIR_LAYOUT_PLAIN)
            result->layout = input->layout;
        if (!input->variable)
            choice->in_place = i;
    }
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
