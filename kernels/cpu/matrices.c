// linear and matmul, on oneDNN.
#include "kernels/cpu/product.h"

static bool select_plain(const cpu_device *device, weir_kernel_spec *spec,
                         weir_kernel_choice *choice) {
    (void)device;
    cpu_want_plain(spec, 0, spec->stages[0].input_count);
    return cpu_product_select(spec, choice);
}

static dnnl_status_t describe_linear(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                     const onednn_format formats[CPU_ROLES], weir_attrs attrs,
                                     const_dnnl_primitive_attr_t attributes) {
    (void)attrs;
    return dnnl_inner_product_forward_primitive_desc_create(
        out, engine, dnnl_forward_inference, formats[CPU_SOURCE], formats[CPU_WEIGHTS],
        formats[CPU_BIAS], formats[CPU_RESULT], attributes);
}

// With all axes but the last as one.
static cpu_tensor as_rows(const weir_meta *meta) {
    int32_t last = meta->ndim - 1;
    return cpu_tensor_of(&WEIR_META(WEIR_F32, weir_meta_span(meta, 0, last), meta->dims[last]),
                         WEIR_LAYOUT_PLAIN);
}

static weir_error *prepare_linear(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    cpu_product_problem problem = {
        .action = "run this linear layer",
        .tensors = {[CPU_SOURCE] = as_rows(&spec->inputs[CPU_SOURCE].meta),
                    [CPU_RESULT] = as_rows(&spec->outputs->meta)},
        .reorder_weights = spec->inputs[CPU_WEIGHTS].variable,
        .describe = describe_linear,
    };
    for (int32_t role = CPU_WEIGHTS; role < spec->stages[0].input_count; role++)
        problem.tensors[role] = cpu_tensor_of(&spec->inputs[role].meta, WEIR_LAYOUT_PLAIN);
    return cpu_product_prepare(device, spec, &problem, kernel);
}

static dnnl_status_t describe_matmul(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                                     const onednn_format formats[CPU_ROLES], weir_attrs attrs,
                                     const_dnnl_primitive_attr_t attributes) {
    (void)attrs;
    return dnnl_matmul_primitive_desc_create(out, engine, formats[CPU_SOURCE], formats[CPU_WEIGHTS],
                                             NULL, formats[CPU_RESULT], attributes);
}

// With leading axes of extent 1, up to `ndim` in all.
static cpu_tensor with_axes(const weir_meta *meta, int32_t ndim) {
    weir_meta wider = {WEIR_F32, ndim, {0}};
    int32_t added = ndim - meta->ndim;
    for (int32_t axis = 0; axis < ndim; axis++)
        wider.dims[axis] = axis < added ? 1 : meta->dims[axis - added];
    return cpu_tensor_of(&wider, WEIR_LAYOUT_PLAIN);
}

static weir_error *prepare_matmul(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    const weir_meta *left = &spec->inputs[0].meta, *right = &spec->inputs[1].meta;
    const weir_meta *result = &spec->outputs->meta;
    // Against one matrix, a batch is just more rows.
    bool one_product = weir_meta_span(right, 0, right->ndim - 2) == 1;
    cpu_product_problem problem = {
        .action = "multiply these matrices",
        .tensors = {[CPU_SOURCE] = one_product ? as_rows(left) : with_axes(left, result->ndim),
                    [CPU_WEIGHTS] = one_product ? as_rows(right) : with_axes(right, result->ndim),
                    [CPU_RESULT] = one_product ? as_rows(result) : with_axes(result, result->ndim)},
        .reorder_weights = spec->inputs[CPU_WEIGHTS].variable,
        .describe = describe_matmul,
    };
    return cpu_product_prepare(device, spec, &problem, kernel);
}

const cpu_family cpu_linear = {sizeof(cpu_product), false, select_plain, prepare_linear};
const cpu_family cpu_matmul = {sizeof(cpu_product), false, select_plain, prepare_matmul};
