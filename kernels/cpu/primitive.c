#include "kernels/cpu/primitive.h"

#include <omp.h>

enum {
    SCRATCH = CPU_ROLES
};

cpu_tensor cpu_tensor_of(const weir_meta *meta, weir_layout layout) {
    static const dnnl_format_tag_t tags[WEIR_LAYOUT_COUNT] = {
        [WEIR_LAYOUT_PLAIN] = dnnl_format_tag_undef,
        [WEIR_LAYOUT_CHANNELS_LAST] = dnnl_nhwc,
    };
    cpu_tensor tensor = {.ndim = meta->ndim, .tag = tags[layout]};
    for (int32_t axis = 0; axis < meta->ndim; axis++) {
        tensor.dims[axis] = meta->dims[axis];
        tensor.strides[axis] = weir_meta_span(meta, axis + 1, meta->ndim);
    }
    return tensor;
}

weir_error *cpu_format_create(const cpu_tensor *tensor, onednn_format *out) {
    *out = NULL;
    if (tensor->ndim == 0)
        return NULL;
    dnnl_status_t status = tensor->tag == dnnl_format_tag_undef
                               ? dnnl_memory_desc_create_with_strides(
                                     out, tensor->ndim, tensor->dims, dnnl_f32, tensor->strides)
                               : dnnl_memory_desc_create_with_tag(out, tensor->ndim, tensor->dims,
                                                                  dnnl_f32, tensor->tag);
    return onednn_check(status, "describe a tensor");
}

weir_error *cpu_attributes_create(dnnl_primitive_attr_t *out) {
    *out = NULL;
    ONEDNN_TRY("make attributes", dnnl_primitive_attr_create(out));
    return onednn_check(dnnl_primitive_attr_set_scratchpad_mode(*out, dnnl_scratchpad_mode_user),
                        "use the workspace");
}

onednn_format_ref cpu_format_of(const_dnnl_primitive_desc_t description, int argument) {
    onednn_format_ref format =
        argument ? dnnl_primitive_desc_query_md(description, dnnl_query_exec_arg_md, argument)
                 : NULL;
    return format && dnnl_memory_desc_get_size(format) > 0 ? format : NULL;
}

weir_error *cpu_primitive_create(const cpu_device *device, const_dnnl_primitive_desc_t description,
                                 const int arguments[CPU_ROLES], cpu_primitive *out) {
    ONEDNN_TRY("make a kernel", dnnl_primitive_create(&out->handle, description));
    for (int32_t role = 0; role <= SCRATCH; role++) {
        int argument = role == SCRATCH ? DNNL_ARG_SCRATCHPAD : arguments[role];
        onednn_format_ref format = cpu_format_of(description, argument);
        if (!format)
            continue;
        dnnl_memory_t memory = NULL;
        ONEDNN_TRY("wrap a tensor",
                   dnnl_memory_create(&memory, format, device->engine, DNNL_MEMORY_NONE));
        out->roles[out->arg_count] = role;
        out->args[out->arg_count++] = (dnnl_exec_arg_t){argument, memory};
        if (role == SCRATCH)
            out->scratch_bytes = dnnl_memory_desc_get_size(format);
    }
    return NULL;
}

weir_error *cpu_reorder_create(const cpu_device *device, onednn_format_ref from,
                               onednn_format_ref to, cpu_primitive *out) {
    static const int arguments[CPU_ROLES] = {
        [CPU_FIRST] = DNNL_ARG_FROM, [CPU_RESULT] = DNNL_ARG_TO};
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t description = NULL;
    weir_error *error = cpu_attributes_create(&attributes);
    if (!error)
        error = onednn_check(dnnl_reorder_primitive_desc_create(&description, from, device->engine,
                                                                to, device->engine, attributes),
                             "reorder this tensor");
    if (!error)
        error = cpu_primitive_create(device, description, arguments, out);
    dnnl_primitive_desc_destroy(description);
    dnnl_primitive_attr_destroy(attributes);
    return error;
}

void cpu_primitive_release(cpu_primitive *primitive) {
    for (int32_t i = 0; i < primitive->arg_count; i++)
        dnnl_memory_destroy(primitive->args[i].memory);
    dnnl_primitive_destroy(primitive->handle);
    *primitive = (cpu_primitive){0};
}

weir_error *cpu_primitive_run(const cpu_queue *queue, const cpu_primitive *primitive,
                              void *const data[CPU_ROLES], void *scratch) {
    for (int32_t i = 0; i < primitive->arg_count; i++) {
        int32_t role = primitive->roles[i];
        ONEDNN_TRY("bind a tensor",
                   dnnl_memory_set_data_handle(primitive->args[i].memory,
                                               role == SCRATCH ? scratch : data[role]));
    }
    int32_t before = cpu_swap_threads(queue->threads);
    // With OpenMP, the work is done when this returns.
    dnnl_status_t status = dnnl_primitive_execute(primitive->handle, queue->stream,
                                                  primitive->arg_count, primitive->args);
    cpu_swap_threads(before);
    return onednn_check(status, "run a kernel");
}

weir_error *cpu_reorder_run(const cpu_queue *queue, const cpu_primitive *reorder, void *from,
                            void *to, void *scratch) {
    void *const data[CPU_ROLES] = {[CPU_FIRST] = from, [CPU_RESULT] = to};
    return cpu_primitive_run(queue, reorder, data, scratch);
}

int32_t cpu_swap_threads(int32_t threads) {
    int32_t before = omp_get_max_threads();
    omp_set_num_threads(threads);
    return before;
}
