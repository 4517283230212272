// The table from op names to families.
#include "kernels/cuda/family.h"

static const struct {
    const weir_cuda_family *family;
    const char *ops[8];
} families[] = {
    {&weir_cuda_conv, {"conv2d", "conv2d_input_grad"}},
    {&weir_cuda_conv_weight_grad, {"conv2d_weight_grad"}},
    {&weir_cuda_matmul, {"linear", "linear_weight_grad", "matmul", "matmul_nt", "matmul_tn"}},
    {&weir_cuda_pool, {"max_pool2d", "avg_pool2d"}},
    {&weir_cuda_pool_grad, {"max_pool2d_grad", "avg_pool2d_grad"}},
    {&weir_cuda_reduce, {"reduce_mean"}},
    {&weir_cuda_combine,
     {"reduce_sum", "reduce_prod", "reduce_max", "reduce_min", "arg_max", "arg_min",
      "count_labels"}},
    {&weir_cuda_scan, {"cumsum"}},
    {&weir_cuda_rows,
     {"softmax", "softmax_grad", "log_softmax", "log_softmax_grad", "cross_entropy",
      "cross_entropy_grad", "layer_norm", "layer_norm_grad"}},
    {&weir_cuda_elementwise, {"batch_norm"}},
    {&weir_cuda_channel_sums, {"channel_sums", "batch_norm_sums", "sum_squares"}},
    {&weir_cuda_normalize, {"batch_norm_train", "batch_norm_grad"}},
    {&weir_cuda_running, {"batch_norm_update"}},
    {&weir_cuda_dropout, {"dropout"}},
    {&weir_cuda_lookup,
     {"embedding", "embedding_grad", "gather", "gather_grad", "gather_elements",
      "gather_elements_grad", "scatter"}},
    {&weir_cuda_update, {"sgd_update", "momentum_update", "adamw_update"}},
    {&weir_cuda_rate, {"learning_rate"}},
    {&weir_cuda_identity, {"identity"}},
    {&weir_cuda_reshape, {"reshape"}},
    {&weir_cuda_transpose, {"transpose"}},
    {&weir_cuda_regions, {"slice", "slice_grad", "pad", "concat"}},
    {&weir_cuda_plain_regions, {"expand", "constant", "assign"}},
    {&weir_cuda_micro, {"unpack", "pack", "accumulate"}},
};

const weir_cuda_family *weir_cuda_family_for(const weir_kernel_spec *spec) {
    const char *op = spec->stages[0].op->name;
    bool floats = weir_dtype_is_float(spec->outputs[0].meta.dtype);
    if (floats && weir_cuda_is_step(op))
        return &weir_cuda_elementwise;
    if (floats && weir_cuda_op_is(spec, "reduce_sum"))
        return &weir_cuda_reduce;
    if (weir_cuda_is_formula(op))
        return &weir_cuda_any_formula;
    for (int32_t i = 0; i < WEIR_LENGTH(families); i++)
        for (int32_t k = 0; k < WEIR_LENGTH(families[i].ops) && families[i].ops[k]; k++)
            if (strcmp(op, families[i].ops[k]) == 0)
                return families[i].family;
    return NULL;
}
