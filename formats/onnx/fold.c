// Computes a few of Weir's ops on small constants, so that shapes are known when a job is built.
#include <string.h>

#include "core/job/element.h"
#include "core/ops/op.h"
#include "formats/onnx/converter.h"

typedef struct {
    const char *op;
    weir_op_args args;
    const void *const *inputs;
    weir_meta meta;
    void *data;
} folding;

// Where the element with row-major `index` in `meta` lies, given a stride for each axis.
static int64_t position(const weir_meta *meta, int64_t index, const int64_t *strides) {
    int64_t at = 0;
    for (int32_t axis = meta->ndim - 1; axis >= 0; axis--) {
        at += index % meta->dims[axis] * strides[axis];
        index /= meta->dims[axis];
    }
    return at;
}

void weir_onnx_copy_strided(const weir_meta *meta, void *to, const void *from, int64_t first,
                            const int64_t *strides) {
    int64_t size = (int64_t)weir_dtype_size(meta->dtype);
    for (int64_t i = 0; i < weir_meta_elements(meta); i++)
        memcpy((char *)to + i * size,
               (const char *)from + (first + position(meta, i, strides)) * size, (size_t)size);
}

static weir_error *fold_reshape(const folding *f) {
    memcpy(f->data, f->inputs[0], weir_meta_bytes(&f->meta));
    return NULL;
}

static weir_error *fold_transpose(const folding *f) {
    const int64_t *perm = weir_attrs_ints(f->args.attrs, "perm");
    int64_t strides[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < f->meta.ndim; axis++)
        strides[axis] = weir_meta_span(&f->args.inputs[0], (int32_t)perm[axis] + 1, f->meta.ndim);
    weir_onnx_copy_strided(&f->meta, f->data, f->inputs[0], 0, strides);
    return NULL;
}

static weir_error *fold_concat(const folding *f) {
    int64_t axis = weir_attrs_int(f->args.attrs, "axis");
    int64_t rows = weir_meta_span(&f->meta, 0, (int32_t)(axis < 0 ? axis + f->meta.ndim : axis));
    char *to = f->data;
    for (int64_t row = 0; row < rows; row++)
        for (int32_t i = 0; i < f->args.input_count; i++) {
            size_t size = weir_meta_bytes(&f->args.inputs[i]) / (size_t)rows;
            memcpy(to, (const char *)f->inputs[i] + (size_t)row * size, size);
            to += size;
        }
    return NULL;
}

static weir_error *fold_cast(const folding *f) {
    weir_dtype from = f->args.inputs[0].dtype, to = f->meta.dtype;
    for (int64_t i = 0; i < weir_meta_elements(&f->meta); i++)
        if (weir_dtype_is_float(from) || weir_dtype_is_float(to))
            weir_store_real(to, f->data, i, weir_load_real(from, f->inputs[0], i));
        else
            weir_store_int(to, f->data, i, weir_load_int(from, f->inputs[0], i));
    return NULL;
}

// The operator is known by its first letter. Integers wrap.
static int64_t combine_ints(char op, int64_t a, int64_t b) {
    switch (op) {
    case 'a': return (int64_t)((uint64_t)a + (uint64_t)b);
    case 's': return (int64_t)((uint64_t)a - (uint64_t)b);
    case 'm': return (int64_t)((uint64_t)a * (uint64_t)b);
    default: return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
    }
}

static double combine_reals(char op, double a, double b) {
    return op == 'a' ? a + b : op == 's' ? a - b : op == 'm' ? a * b : a / b;
}

static weir_error *fold_arithmetic(const folding *f) {
    int64_t strides[2][WEIR_MAX_AXES] = {0};
    for (int32_t side = 0; side < 2; side++) {
        const weir_meta *meta = &f->args.inputs[side];
        for (int32_t axis = 0; axis < meta->ndim; axis++)
            if (meta->dims[axis] != 1)
                strides[side][axis + f->meta.ndim - meta->ndim] =
                    weir_meta_span(meta, axis + 1, meta->ndim);
    }
    weir_dtype dtype = f->meta.dtype;
    for (int64_t i = 0; i < weir_meta_elements(&f->meta); i++) {
        int64_t left = position(&f->meta, i, strides[0]), right = position(&f->meta, i, strides[1]);
        if (weir_dtype_is_float(dtype)) {
            weir_store_real(dtype, f->data, i,
                            combine_reals(f->op[0], weir_load_real(dtype, f->inputs[0], left),
                                          weir_load_real(dtype, f->inputs[1], right)));
            continue;
        }
        int64_t a = weir_load_int(dtype, f->inputs[0], left);
        int64_t b = weir_load_int(dtype, f->inputs[1], right);
        if (f->op[0] == 'd' && b == 0)
            return weir_fail(WEIR_INVALID, "it divides an integer by zero");
        weir_store_int(dtype, f->data, i, combine_ints(f->op[0], a, b));
    }
    return NULL;
}

typedef struct {
    const char *op;
    weir_error *(*compute)(const folding *f); // is given a result that is not empty
} folder;

static const folder folders[] = {
    {"reshape", fold_reshape}, {"transpose", fold_transpose}, {"concat", fold_concat},
    {"cast", fold_cast},       {"add", fold_arithmetic},      {"sub", fold_arithmetic},
    {"mul", fold_arithmetic},  {"div", fold_arithmetic},
};

bool weir_onnx_foldable(weir_onnx_operands operands) {
    for (int32_t i = 0; i < operands.count; i++) {
        const weir_onnx_tensor *tensor = operands.at[i];
        if (!tensor->storage || tensor->refusal || tensor->trainable ||
            weir_meta_elements(&tensor->meta) > WEIR_ONNX_SMALL)
            return false;
    }
    return true;
}

weir_error *weir_onnx_fold(weir_onnx_node *node, const char *op, weir_onnx_operands operands,
                           weir_attrs attrs, weir_onnx_tensor **out, bool *done) {
    const folder *found = NULL;
    for (int32_t i = 0; i < WEIR_LENGTH(folders); i++)
        found = strcmp(folders[i].op, op) == 0 ? &folders[i] : found;
    if (!found)
        return NULL;
    weir_meta *metas = NULL;
    const void **inputs = NULL;
    WEIR_ALLOC(node->im->scratch, metas, operands.count);
    WEIR_ALLOC(node->im->scratch, inputs, operands.count);
    for (int32_t i = 0; i < operands.count; i++) {
        metas[i] = operands.at[i]->meta;
        WEIR_TRY(weir_onnx_load(node->im, operands.at[i], &inputs[i]));
    }
    const weir_op *record = weir_op_find(op);
    folding f = {op, {metas, operands.count}, inputs};
    WEIR_TRY(weir_op_complete_attrs(node->im->scratch, record, attrs, &f.args.attrs));
    WEIR_TRY(record->infer(&f.args, &f.meta));
    WEIR_TRY(weir_meta_check(&f.meta));
    if (weir_meta_elements(&f.meta) > WEIR_ONNX_SMALL)
        return NULL;
    *done = true;
    WEIR_TRY(weir_onnx_emit_constant(node, &f.meta, &f.data, out));
    return weir_meta_elements(&f.meta) > 0 ? found->compute(&f) : NULL;
}
