#include "kernels/cpu/product.h"

#include <string.h>

// The input that the second stage adds, if the primitive may overwrite it as it goes; or -1.
static int32_t find_residual(const weir_kernel_spec *spec) {
    if (spec->stage_count < 2 || strcmp(spec->stages[1].op->name, "add") != 0)
        return -1;
    const int32_t *terms = spec->stages[1].inputs;
    int32_t input = terms[0] == WEIR_CHAINED ? terms[1] : terms[0];
    bool whole =
        input != WEIR_CHAINED && weir_same_shape(&spec->inputs[input].meta, &spec->outputs->meta);
    return whole && cpu_count_uses(spec, input) == 1 ? input : -1;
}

bool cpu_product_select(weir_kernel_spec *spec, weir_kernel_choice *choice) {
    // oneDNN's kernels keep extents in 32 bits.
    for (int32_t i = 0; i <= CPU_WEIGHTS; i++)
        for (int32_t axis = 0; axis < spec->inputs[i].meta.ndim; axis++)
            if (spec->inputs[i].meta.dims[axis] > INT32_MAX)
                return false;
    choice->in_place = find_residual(spec);
    return cpu_chain_select(spec, 1);
}

static weir_error *add_accumulation(dnnl_primitive_attr_t attributes) {
    dnnl_post_ops_t post_ops = NULL;
    dnnl_status_t status = dnnl_post_ops_create(&post_ops);
    if (status == dnnl_success)
        status = onednn_append_sum(post_ops);
    if (status == dnnl_success)
        status = dnnl_primitive_attr_set_post_ops(attributes, post_ops);
    dnnl_post_ops_destroy(post_ops);
    return onednn_check(status, "fuse a sum");
}

weir_error *cpu_product_describe(const cpu_device *device, const cpu_product_problem *problem,
                                 unsigned free_roles, bool accumulate, dnnl_primitive_desc_t *out) {
    onednn_format formats[CPU_ROLES] = {0};
    dnnl_primitive_attr_t attributes;
    *out = NULL;
    weir_error *error = cpu_attributes_create(&attributes);
    if (!error && accumulate)
        error = add_accumulation(attributes);
    for (int32_t role = 0; role < CPU_ROLES && !error; role++) {
        cpu_tensor tensor = problem->tensors[role];
        if (free_roles & 1U << role)
            tensor.tag = dnnl_format_tag_any;
        error = cpu_format_create(&tensor, &formats[role]);
    }
    if (!error)
        error = onednn_check(
            problem->describe(out, device->engine, formats, problem->attrs, attributes),
            problem->action);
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

// `select` picks layouts by rule, without asking oneDNN. Where it has no fast kernel for them, two
// reorders around its own choice cost far less than its reference loops.
static weir_error *describe_fastest(const cpu_device *device, const cpu_product_problem *problem,
                                    bool accumulate, dnnl_primitive_desc_t *out) {
    unsigned weights = problem->reorder_weights ? 1U << CPU_WEIGHTS : 0;
    weir_error *error = cpu_product_describe(device, problem, weights, accumulate, out);
    if (error ? weir_error_code(error) != WEIR_UNSUPPORTED : !is_unoptimized(*out))
        return error;
    weir_error_free(error);
    dnnl_primitive_desc_destroy(*out);
    unsigned all = 1U << CPU_SOURCE | 1U << CPU_WEIGHTS | 1U << CPU_RESULT;
    return cpu_product_describe(device, problem, all, accumulate, out);
}

static weir_error *prepare_staging(const cpu_device *device, onednn_format_ref given,
                                   onednn_format_ref wanted, int32_t role, bool keep,
                                   cpu_product *product) {
    if (!given || dnnl_memory_desc_equal(given, wanted))
        return NULL;
    WEIR_TRY(cpu_reorder_create(device, given, wanted, &product->staged[role].fill));
    if (role == CPU_RESULT)
        WEIR_TRY(cpu_reorder_create(device, wanted, given, &product->unstage_result));
    size_t bytes = cpu_aligned(dnnl_memory_desc_get_size(wanted));
    if (keep) {
        WEIR_NEED(product->kept_weights = aligned_alloc(WEIR_ALIGNMENT, bytes));
        return NULL;
    }
    product->staged[role].offset = product->scratch_offset;
    product->scratch_offset += bytes;
    return NULL;
}

static weir_error *prepare_primitives(const cpu_device *device, const cpu_product_problem *problem,
                                      const_dnnl_primitive_desc_t description,
                                      bool variable_weights, cpu_product *product) {
    WEIR_TRY(cpu_primitive_create(device, description, &product->primitive));
    int64_t scratch = (int64_t)product->primitive.scratch_bytes;
    for (int32_t role = 0; role < CPU_ROLES; role++) {
        onednn_format given;
        weir_error *error = cpu_format_create(&problem->tensors[role], &given);
        if (!error)
            error = prepare_staging(device, given, cpu_format_of(description, role), role,
                                    role == CPU_WEIGHTS && variable_weights, product);
        dnnl_memory_desc_destroy(given);
        WEIR_TRY(error);
        scratch = cpu_max(scratch, (int64_t)product->staged[role].fill.scratch_bytes);
    }
    scratch = cpu_max(scratch, (int64_t)product->unstage_result.scratch_bytes);
    product->base.workspace_bytes = product->scratch_offset + (size_t)scratch;
    return NULL;
}

static void *workspace_at(const weir_launch_args *args, size_t offset) {
    return args->workspace ? (char *)args->workspace + offset : NULL;
}

// Sets `out` to where the primitive finds one of its inputs.
static weir_error *stage_input(const cpu_queue *queue, cpu_product *product,
                               const weir_launch_args *args, int32_t role, void **out) {
    const cpu_staging *staging = &product->staged[role];
    const weir_view *input = &args->inputs[role];
    *out = input->data;
    if (!staging->fill.handle)
        return NULL;
    bool kept = role == CPU_WEIGHTS && product->kept_weights;
    *out = kept ? product->kept_weights : workspace_at(args, staging->offset);
    if (kept && input->version != 0 && input->version == product->kept_version)
        return NULL;
    WEIR_TRY(cpu_reorder_run(queue, &staging->fill, input->data, *out,
                             workspace_at(args, product->scratch_offset)));
    if (kept)
        product->kept_version = input->version;
    return NULL;
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    cpu_product *product = (cpu_product *)kernel;
    void *data[CPU_ROLES] = {0};
    for (int32_t role = 0; role < product->input_count; role++)
        WEIR_TRY(stage_input(queue, product, args, role, &data[role]));

    const cpu_staging *staging = &product->staged[CPU_RESULT];
    void *scratch = workspace_at(args, product->scratch_offset);
    void *result = args->outputs[0].data;
    void *residual = product->residual < 0 ? NULL : args->inputs[product->residual].data;
    data[CPU_RESULT] = staging->fill.handle ? workspace_at(args, staging->offset) : result;
    if (residual && staging->fill.handle)
        WEIR_TRY(cpu_reorder_run(queue, &staging->fill, residual, data[CPU_RESULT], scratch));
    else if (residual && residual != result)
        memcpy(result, residual, (size_t)product->rest.elements * sizeof(float));

    WEIR_TRY(cpu_primitive_run(queue, &product->primitive, data, scratch));
    if (staging->fill.handle)
        WEIR_TRY(
            cpu_reorder_run(queue, &product->unstage_result, data[CPU_RESULT], result, scratch));
    cpu_chain_run(&product->rest, queue->threads, args);
    return NULL;
}

static void release(cpu_kernel *kernel) {
    cpu_product *product = (cpu_product *)kernel;
    cpu_primitive_release(&product->primitive);
    for (int32_t role = 0; role < CPU_ROLES; role++)
        cpu_primitive_release(&product->staged[role].fill);
    cpu_primitive_release(&product->unstage_result);
    free(product->kept_weights);
}

weir_error *cpu_product_prepare(const cpu_device *device, const weir_kernel_spec *spec,
                                const cpu_product_problem *problem, cpu_kernel *kernel) {
    cpu_product *product = (cpu_product *)kernel;
    kernel->run = run;
    kernel->release = release;
    product->input_count = spec->stages[0].input_count;
    product->residual = find_residual(spec);
    bool accumulate = product->residual >= 0;
    WEIR_TRY(cpu_chain_prepare(&kernel->arena, spec, accumulate ? 2 : 1, &product->rest));
    dnnl_primitive_desc_t description;
    WEIR_TRY(describe_fastest(device, problem, accumulate, &description));
    weir_error *error = prepare_primitives(device, problem, description,
                                           spec->inputs[CPU_WEIGHTS].variable, product);
    dnnl_primitive_desc_destroy(description);
    return error;
}
