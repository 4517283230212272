// conv2d, on oneDNN, in the layout that it prefers.
#include "kernels/cpu/product.h"

// With fewer input channels than this, oneDNN's blocked kernels read a plain image.
#define FEW_CHANNELS 8

static dnnl_status_t describe(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                              const onednn_format formats[CPU_ROLES], weir_attrs attrs,
                              const_dnnl_primitive_attr_t attributes) {
    const int64_t *strides = weir_attrs_ints(attrs, "strides");
    const int64_t *dilations = weir_attrs_ints(attrs, "dilations");
    const int64_t *pads = weir_attrs_ints(attrs, "pads");
    return dnnl_convolution_forward_primitive_desc_create(
        out, engine, dnnl_forward_inference, dnnl_convolution_direct, formats[CPU_SOURCE],
        formats[CPU_WEIGHTS], formats[CPU_BIAS], formats[CPU_RESULT],
        (dnnl_dims_t){strides[0], strides[1]}, (dnnl_dims_t){dilations[0] - 1, dilations[1] - 1},
        (dnnl_dims_t){pads[0], pads[1]}, (dnnl_dims_t){pads[2], pads[3]}, attributes);
}

static cpu_product_problem pose(const weir_operand *inputs, int32_t input_count,
                                const weir_operand *result, weir_attrs attrs) {
    cpu_product_problem problem = {.action = "run this convolution",
                                   .reorder_weights = true,
                                   .attrs = attrs,
                                   .describe = describe};
    for (int32_t role = 0; role < input_count; role++)
        problem.tensors[role] = cpu_tensor_of(&inputs[role].meta, inputs[role].layout);
    problem.tensors[CPU_RESULT] = cpu_tensor_of(&result->meta, result->layout);
    int64_t groups = weir_attrs_int(attrs, "groups");
    const int64_t *filter = inputs[CPU_WEIGHTS].meta.dims;
    if (groups > 1)
        problem.tensors[CPU_WEIGHTS] = cpu_tensor_of(
            &WEIR_META(WEIR_F32, groups, filter[0] / groups, filter[1], filter[2], filter[3]),
            WEIR_LAYOUT_PLAIN);
    return problem;
}

weir_error *cpu_find_image_layout(cpu_device *device) {
    const weir_operand image = {WEIR_META(WEIR_F32, 1, 64, 28, 28)};
    const weir_operand inputs[] = {image, {WEIR_META(WEIR_F32, 64, 64, 3, 3)}};
    const weir_attrs attrs = WEIR_ATTRS(WEIR_INTS("strides", 1, 1), WEIR_INTS("dilations", 1, 1),
                                        WEIR_INTS("pads", 1, 1, 1, 1), WEIR_INT("groups", 1));
    cpu_product_problem problem = pose(inputs, WEIR_LENGTH(inputs), &image, attrs);
    dnnl_primitive_desc_t description;
    WEIR_TRY(cpu_product_describe(device, &problem, ~0U, false, &description));
    weir_error *error = NULL;
    for (weir_layout layout = 0; layout < WEIR_LAYOUT_COUNT && !error; layout++) {
        cpu_tensor tensor = cpu_tensor_of(&image.meta, layout);
        onednn_format format;
        error = cpu_format_create(&tensor, &format);
        if (!error && dnnl_memory_desc_equal(format, cpu_format_of(description, CPU_RESULT)))
            device->image_layout = layout;
        dnnl_memory_desc_destroy(format);
    }
    dnnl_primitive_desc_destroy(description);
    return error;
}

static bool select_convolution(const cpu_device *device, weir_kernel_spec *spec,
                               weir_kernel_choice *choice) {
    weir_operand *source = &spec->inputs[CPU_SOURCE], *weights = &spec->inputs[CPU_WEIGHTS];
    const int64_t *filter = weights->meta.dims;
    int64_t groups = weir_attrs_int(spec->stages[0].attrs, "groups");
    weir_layout layout = device->image_layout;
    bool blocked = layout == WEIR_LAYOUT_CHANNELS_8 || layout == WEIR_LAYOUT_CHANNELS_16;
    int64_t lanes = cpu_blocks_of(&source->meta, layout).lanes;
    bool depthwise = filter[1] == 1 && filter[0] == groups;
    bool groups_split_blocks = groups > 1 && (filter[1] % lanes || filter[0] / groups % lanes);
    if (blocked && groups_split_blocks && !depthwise)
        layout = WEIR_LAYOUT_CHANNELS_LAST;
    bool reads_plain =
        blocked && groups == 1 && filter[1] < FEW_CHANNELS && filter[2] * filter[3] > 1;

    cpu_want_plain(spec, CPU_WEIGHTS, spec->stages[0].input_count);
    source->layout = reads_plain ? WEIR_LAYOUT_PLAIN : layout;
    spec->outputs->layout = layout;
    if (!weights->variable)
        choice->workspace_bytes = weir_meta_bytes(&weights->meta);
    return cpu_product_select(spec, choice);
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *kernel) {
    const weir_stage *stage = spec->stages;
    cpu_product_problem problem =
        pose(spec->inputs, stage->input_count, spec->outputs, stage->attrs);
    return cpu_product_prepare(device, spec, &problem, kernel);
}

const cpu_family cpu_convolution = {sizeof(cpu_product), false, select_convolution, prepare};
