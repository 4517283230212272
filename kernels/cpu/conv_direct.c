// Any convolution, and both its gradients, by oneDNN.
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/primitive.h"

static const int arguments[][CPU_ROLES] = {
    [CPU_FORWARD] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST},
    [CPU_INPUT_GRAD] = {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS, 0, DNNL_ARG_DIFF_SRC},
    [CPU_WEIGHT_GRAD] = {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, 0, DNNL_ARG_DIFF_WEIGHTS},
};

// The roles that the convolution's own three tensors have.
static const struct {
    int32_t x, weights, y;
} roles[] = {
    [CPU_FORWARD] = {CPU_FIRST, CPU_SECOND, CPU_RESULT},
    [CPU_INPUT_GRAD] = {CPU_RESULT, CPU_SECOND, CPU_FIRST},
    [CPU_WEIGHT_GRAD] = {CPU_SECOND, CPU_RESULT, CPU_FIRST},
};

typedef struct {
    cpu_convolution conv;
    cpu_tensor tensors[CPU_ROLES]; // as they lie in the plan's memory
    bool accumulates;              // adds to the result
} problem;

// A copy of an argument in the format that the primitive wants.
typedef struct {
    cpu_primitive fill; // empty if the primitive takes the argument as it is
    size_t offset;      // in the workspace
} staging;

typedef struct {
    cpu_kernel base;
    cpu_primitive primitive;
    int32_t input_count; // of the first stage
    staging staged[CPU_ROLES];
    cpu_primitive unstage_result;
    size_t scratch_at;
    void *kept; // the staged copy of a second input that is a variable
    uint64_t kept_version;
    cpu_epilogue epilogue;
} direct_kernel;

// oneDNN's own ReLU turns NaN into 0, and its gradients add to nothing.
static unsigned abilities_of(const cpu_convolution *conv) {
    return conv->direction == CPU_FORWARD ? CPU_ADDS_TENSOR : 0;
}

static bool select_direct(const cpu_device *device, weir_kernel_spec *spec,
                          weir_kernel_choice *choice) {
    (void)device;
    cpu_convolution conv = cpu_convolution_of(spec);
    // oneDNN's kernels keep extents in 32 bits.
    const int64_t extents[] = {conv.images, conv.in_channels, conv.out_channels, conv.down.in,
                               conv.across.in};
    for (int32_t i = 0; i < WEIR_LENGTH(extents); i++)
        if (extents[i] > INT32_MAX)
            return false;
    if (!spec->inputs[1].variable)
        choice->workspace_bytes = weir_meta_bytes(
            conv.direction == CPU_WEIGHT_GRAD ? &spec->outputs->meta : &spec->inputs[1].meta);
    return cpu_convolution_select(spec, abilities_of(&conv), choice);
}

static problem pose(const weir_kernel_spec *spec) {
    problem posed = {cpu_convolution_of(spec)};
    const cpu_convolution *conv = &posed.conv;
    for (int32_t role = 0; role < spec->stages->input_count; role++)
        posed.tensors[role] = cpu_tensor_of(&spec->inputs[role].meta, spec->inputs[role].layout);
    posed.tensors[CPU_RESULT] = cpu_tensor_of(&spec->outputs->meta, spec->outputs->layout);
    if (conv->groups > 1)
        posed.tensors[roles[conv->direction].weights] = cpu_tensor_of(
            &WEIR_META(WEIR_F32, conv->groups, conv->out_channels / conv->groups,
                       conv->in_channels / conv->groups, conv->down.taps, conv->across.taps),
            WEIR_LAYOUT_PLAIN);
    return posed;
}

static dnnl_status_t add_accumulation(dnnl_primitive_attr_t attributes) {
    dnnl_post_ops_t post_ops = NULL;
    dnnl_status_t status = dnnl_post_ops_create(&post_ops);
    if (status == dnnl_success)
        status = onednn_append_sum(post_ops);
    if (status == dnnl_success)
        status = dnnl_primitive_attr_set_post_ops(attributes, post_ops);
    dnnl_post_ops_destroy(post_ops);
    return status;
}

static dnnl_status_t describe_formats(dnnl_engine_t engine, const cpu_convolution *conv,
                                      const onednn_format formats[CPU_ROLES],
                                      const_dnnl_primitive_attr_t attributes,
                                      dnnl_primitive_desc_t *out) {
    const dnnl_dims_t strides = {conv->down.stride, conv->across.stride};
    const dnnl_dims_t gaps = {conv->down.dilation - 1, conv->across.dilation - 1};
    const dnnl_dims_t before = {conv->down.before, conv->across.before};
    const dnnl_dims_t after = {conv->down.after, conv->across.after};
    onednn_format_ref x = formats[roles[conv->direction].x], y = formats[roles[conv->direction].y];
    onednn_format_ref weights = formats[roles[conv->direction].weights];
    bool is_forward = conv->direction == CPU_FORWARD;
    dnnl_primitive_desc_t forward = NULL;
    dnnl_status_t status = dnnl_convolution_forward_primitive_desc_create(
        is_forward ? out : &forward, engine,
        is_forward ? dnnl_forward_inference : dnnl_forward_training, dnnl_convolution_direct, x,
        weights, formats[CPU_BIAS], y, strides, gaps, before, after, attributes);
    if (status == dnnl_success && conv->direction == CPU_INPUT_GRAD)
        status = dnnl_convolution_backward_data_primitive_desc_create(
            out, engine, dnnl_convolution_direct, x, weights, y, strides, gaps, before, after,
            forward, attributes);
    if (status == dnnl_success && conv->direction == CPU_WEIGHT_GRAD)
        status = dnnl_convolution_backward_weights_primitive_desc_create(
            out, engine, dnnl_convolution_direct, x, weights, NULL, y, strides, gaps, before, after,
            forward, attributes);
    dnnl_primitive_desc_destroy(forward);
    return status;
}

// Finds oneDNN's best implementation, which chooses the format of each tensor whose bit is set in
// `free_roles`. The caller destroys `out`.
static weir_error *describe(const cpu_device *device, const problem *posed, unsigned free_roles,
                            dnnl_primitive_desc_t *out) {
    onednn_format formats[CPU_ROLES] = {0};
    dnnl_primitive_attr_t attributes;
    *out = NULL;
    weir_error *error = cpu_attributes_create(&attributes);
    if (!error && posed->accumulates)
        error = onednn_check(add_accumulation(attributes), "fuse a sum");
    for (int32_t role = 0; role < CPU_ROLES && !error; role++) {
        cpu_tensor tensor = posed->tensors[role];
        if (free_roles & 1U << role)
            tensor.tag = dnnl_format_tag_any;
        error = cpu_format_create(&tensor, &formats[role]);
    }
    if (!error)
        error =
            onednn_check(describe_formats(device->engine, &posed->conv, formats, attributes, out),
                         "run this convolution");
    for (int32_t role = 0; role < CPU_ROLES; role++)
        dnnl_memory_desc_destroy(formats[role]);
    dnnl_primitive_attr_destroy(attributes);
    return error;
}

static bool is_unoptimized(const_dnnl_primitive_desc_t description) {
    const char *name = NULL;
    dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, (void *)&name);
    return name && strncmp(name, "ref", 3) == 0;
}

// Where oneDNN has no fast kernel for channels-last images, reorders around its own choice cost far
// less than its reference loops.
static weir_error *describe_fastest(const cpu_device *device, const problem *posed,
                                    dnnl_primitive_desc_t *out) {
    weir_error *error = describe(device, posed, 1U << roles[posed->conv.direction].weights, out);
    if (error ? weir_error_code(error) != WEIR_UNSUPPORTED : !is_unoptimized(*out))
        return error;
    weir_error_free(error);
    dnnl_primitive_desc_destroy(*out);
    return describe(device, posed, ~(1U << CPU_BIAS), out);
}

static weir_error *prepare_staging(const cpu_device *device, onednn_format_ref given,
                                   onednn_format_ref wanted, int32_t role, bool keep,
                                   direct_kernel *kernel) {
    if (!given || dnnl_memory_desc_equal(given, wanted))
        return NULL;
    WEIR_TRY(cpu_reorder_create(device, given, wanted, &kernel->staged[role].fill));
    if (role == CPU_RESULT)
        WEIR_TRY(cpu_reorder_create(device, wanted, given, &kernel->unstage_result));
    if (keep)
        WEIR_NEED(kernel->kept = cpu_allocate(dnnl_memory_desc_get_size(wanted)));
    else
        kernel->staged[role].offset = cpu_reserve(&kernel->base, dnnl_memory_desc_get_size(wanted));
    return NULL;
}

static weir_error *prepare_primitives(const cpu_device *device, const problem *posed,
                                      const_dnnl_primitive_desc_t description, bool keep_second,
                                      direct_kernel *kernel) {
    const int *names = arguments[posed->conv.direction];
    WEIR_TRY(cpu_primitive_create(device, description, names, &kernel->primitive));
    int64_t scratch = (int64_t)kernel->primitive.scratch_bytes;
    for (int32_t role = 0; role < CPU_ROLES; role++) {
        onednn_format given;
        weir_error *error = cpu_format_create(&posed->tensors[role], &given);
        if (!error)
            error = prepare_staging(device, given, cpu_format_of(description, names[role]), role,
                                    role == CPU_SECOND && keep_second, kernel);
        dnnl_memory_desc_destroy(given);
        WEIR_TRY(error);
        scratch = cpu_max(scratch, (int64_t)kernel->staged[role].fill.scratch_bytes);
    }
    scratch = cpu_max(scratch, (int64_t)kernel->unstage_result.scratch_bytes);
    kernel->scratch_at = cpu_reserve(&kernel->base, (size_t)cpu_max(scratch, 1));
    return NULL;
}

// Sets `out` to where the primitive finds one of its inputs.
static weir_error *stage_input(const cpu_queue *queue, direct_kernel *kernel,
                               const weir_launch_args *args, int32_t role, void **out) {
    const staging *staged = &kernel->staged[role];
    const weir_view *input = &args->inputs[role];
    *out = input->data;
    if (!staged->fill.handle)
        return NULL;
    bool kept = role == CPU_SECOND && kernel->kept;
    *out = kept ? kernel->kept : cpu_workspace_at(args, staged->offset);
    if (kept && input->version != 0 && input->version == kernel->kept_version)
        return NULL;
    WEIR_TRY(cpu_reorder_run(queue, &staged->fill, input->data, *out,
                             cpu_workspace_at(args, kernel->scratch_at)));
    if (kept)
        kernel->kept_version = input->version;
    return NULL;
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *base, const weir_launch_args *args) {
    direct_kernel *kernel = (direct_kernel *)base;
    void *data[CPU_ROLES] = {0};
    for (int32_t role = 0; role < kernel->input_count; role++)
        WEIR_TRY(stage_input(queue, kernel, args, role, &data[role]));

    const staging *staged = &kernel->staged[CPU_RESULT];
    void *scratch = cpu_workspace_at(args, kernel->scratch_at);
    void *result = args->outputs[0].data;
    void *addend = kernel->epilogue.addend < 0 ? NULL : args->inputs[kernel->epilogue.addend].data;
    data[CPU_RESULT] = staged->fill.handle ? cpu_workspace_at(args, staged->offset) : result;
    if (addend && staged->fill.handle)
        WEIR_TRY(cpu_reorder_run(queue, &staged->fill, addend, data[CPU_RESULT], scratch));
    else if (addend && addend != result)
        memcpy(result, addend, (size_t)kernel->epilogue.rest.elements * sizeof(float));

    WEIR_TRY(cpu_primitive_run(queue, &kernel->primitive, data, scratch));
    if (staged->fill.handle)
        WEIR_TRY(
            cpu_reorder_run(queue, &kernel->unstage_result, data[CPU_RESULT], result, scratch));
    cpu_chain_run(&kernel->epilogue.rest, queue->threads, args);
    return NULL;
}

static void release(cpu_kernel *base) {
    direct_kernel *kernel = (direct_kernel *)base;
    cpu_primitive_release(&kernel->primitive);
    for (int32_t role = 0; role < CPU_ROLES; role++)
        cpu_primitive_release(&kernel->staged[role].fill);
    cpu_primitive_release(&kernel->unstage_result);
    free(kernel->kept);
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    direct_kernel *kernel = (direct_kernel *)base;
    base->run = run;
    base->release = release;
    kernel->input_count = spec->stages->input_count;
    problem posed = pose(spec);
    WEIR_TRY(
        cpu_epilogue_prepare(&base->arena, spec, abilities_of(&posed.conv), &kernel->epilogue));
    posed.accumulates = kernel->epilogue.addend >= 0;
    dnnl_primitive_desc_t description;
    WEIR_TRY(describe_fastest(device, &posed, &description));
    weir_error *error =
        prepare_primitives(device, &posed, description, spec->inputs[1].variable, kernel);
    dnnl_primitive_desc_destroy(description);
    return error;
}

const cpu_family cpu_direct_convolution = {sizeof(direct_kernel), false, select_direct, prepare};
