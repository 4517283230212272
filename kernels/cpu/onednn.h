// oneDNN's C API as version 3 has it. Everything that version 2 does differently is in this file.
#ifndef WEIR_KERNELS_CPU_ONEDNN_H
#define WEIR_KERNELS_CPU_ONEDNN_H

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdlib.h>

#include "core/base/error.h"

static inline weir_error *onednn_check(dnnl_status_t status, const char *action) {
    if (status == dnnl_success)
        return NULL;
    if (status == dnnl_out_of_memory)
        return weir_out_of_memory();
    return weir_fail(status == dnnl_unimplemented ? WEIR_UNSUPPORTED : WEIR_DEVICE,
                     "oneDNN cannot %s: %s", action, dnnl_status2str(status));
}

#define ONEDNN_TRY(action, call) WEIR_TRY(onednn_check((call), (action)))

#if DNNL_VERSION_MAJOR >= 3

// A memory descriptor, owned and borrowed.
typedef dnnl_memory_desc_t onednn_format;
typedef const_dnnl_memory_desc_t onednn_format_ref;

static inline dnnl_status_t onednn_append_sum(dnnl_post_ops_t post_ops) {
    return dnnl_post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef);
}

#else

typedef dnnl_memory_desc_t *onednn_format;
typedef const dnnl_memory_desc_t *onednn_format_ref;

static inline dnnl_status_t onednn_append_sum(dnnl_post_ops_t post_ops) {
    return dnnl_post_ops_append_sum(post_ops, 1);
}

static inline dnnl_status_t dnnl_memory_desc_create_with_tag(onednn_format *out, int ndims,
                                                             const dnnl_dims_t dims,
                                                             dnnl_data_type_t type,
                                                             dnnl_format_tag_t tag) {
    *out = malloc(sizeof **out);
    return *out ? dnnl_memory_desc_init_by_tag(*out, ndims, dims, type, tag) : dnnl_out_of_memory;
}

static inline dnnl_status_t dnnl_memory_desc_create_with_strides(onednn_format *out, int ndims,
                                                                 const dnnl_dims_t dims,
                                                                 dnnl_data_type_t type,
                                                                 const dnnl_dims_t strides) {
    *out = malloc(sizeof **out);
    return *out ? dnnl_memory_desc_init_by_strides(*out, ndims, dims, type, strides)
                : dnnl_out_of_memory;
}

static inline dnnl_status_t dnnl_memory_desc_destroy(onednn_format format) {
    free(format);
    return dnnl_success;
}

static inline dnnl_status_t dnnl_convolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_prop_kind_t kind,
    dnnl_alg_kind_t algorithm, onednn_format_ref source, onednn_format_ref weights,
    onednn_format_ref bias, onednn_format_ref result, const dnnl_dims_t strides,
    const dnnl_dims_t gaps, const dnnl_dims_t before, const dnnl_dims_t after,
    const_dnnl_primitive_attr_t attr) {
    dnnl_convolution_desc_t op;
    dnnl_status_t status = dnnl_dilated_convolution_forward_desc_init(
        &op, kind, algorithm, source, weights, bias, result, strides, gaps, before, after);
    return status ? status : dnnl_primitive_desc_create(out, &op, attr, engine, NULL);
}

static inline dnnl_status_t dnnl_convolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    onednn_format_ref source, onednn_format_ref weights, onednn_format_ref result,
    const dnnl_dims_t strides, const dnnl_dims_t gaps, const dnnl_dims_t before,
    const dnnl_dims_t after, const_dnnl_primitive_desc_t forward,
    const_dnnl_primitive_attr_t attr) {
    dnnl_convolution_desc_t op;
    dnnl_status_t status = dnnl_dilated_convolution_backward_data_desc_init(
        &op, algorithm, source, weights, result, strides, gaps, before, after);
    return status ? status : dnnl_primitive_desc_create(out, &op, attr, engine, forward);
}

static inline dnnl_status_t dnnl_convolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t *out, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    onednn_format_ref source, onednn_format_ref weights, onednn_format_ref bias,
    onednn_format_ref result, const dnnl_dims_t strides, const dnnl_dims_t gaps,
    const dnnl_dims_t before, const dnnl_dims_t after, const_dnnl_primitive_desc_t forward,
    const_dnnl_primitive_attr_t attr) {
    dnnl_convolution_desc_t op;
    dnnl_status_t status = dnnl_dilated_convolution_backward_weights_desc_init(
        &op, algorithm, source, weights, bias, result, strides, gaps, before, after);
    return status ? status : dnnl_primitive_desc_create(out, &op, attr, engine, forward);
}

#endif

#endif
