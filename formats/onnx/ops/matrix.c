#include "formats/onnx/converter.h"

static weir_error *transpose_if(weir_onnx_node *node, bool wanted, weir_onnx_tensor **matrix) {
    weir_attrs attrs = WEIR_ATTRS(WEIR_INTS("perm", 1, 0));
    return wanted ? weir_onnx_emit(node, "transpose", WEIR_OPERANDS(*matrix), attrs, matrix) : NULL;
}

static weir_error *scale(weir_onnx_node *node, weir_onnx_tensor *tensor, double factor,
                         weir_onnx_tensor **out) {
    WEIR_TRY(weir_onnx_need_metas(node));
    return weir_onnx_emit_by(node, "mul", tensor, factor, out);
}

// alpha * a * b + beta * c, which for a linear layer is one op.
static weir_error *convert_gemm(weir_onnx_node *node) {
    weir_onnx_tensor *a = node->inputs.at[0], *b = node->inputs.at[1], *y = NULL;
    double alpha = weir_onnx_real(node, "alpha", 1), beta = weir_onnx_real(node, "beta", 1);
    weir_onnx_tensor *c = beta == 0 ? NULL : weir_onnx_input(node, 2);
    if (a->meta.ndim == 0 || a->meta.ndim == 1 || (b->meta.ndim >= 0 && b->meta.ndim != 2))
        return weir_fail(WEIR_INVALID, "its first two inputs must be matrices");
    bool linear = weir_onnx_int(node, "transB", 0) != 0;
    WEIR_TRY(transpose_if(node, weir_onnx_int(node, "transA", 0) != 0, &a));
    if (linear && alpha == 1 && beta == 1 && c && c->meta.ndim == 1 &&
        c->meta.dims[0] == b->meta.dims[0])
        return weir_onnx_emit(node, "linear", WEIR_OPERANDS(a, b, c), WEIR_NO_ATTRS, NULL);
    WEIR_TRY(weir_onnx_emit(node, linear ? "linear" : "matmul", WEIR_OPERANDS(a, b), WEIR_NO_ATTRS,
                            c || alpha != 1 ? &y : NULL));
    if (alpha != 1)
        WEIR_TRY(scale(node, y, alpha, c ? &y : NULL));
    if (c && beta != 1)
        WEIR_TRY(scale(node, c, beta, &c));
    return c ? weir_onnx_emit(node, "add", WEIR_OPERANDS(y, c), WEIR_NO_ATTRS, NULL) : NULL;
}

// As in NumPy, a vector is a row on the left or a column on the right, and loses that axis after.
static weir_error *convert_matmul(weir_onnx_node *node) {
    weir_onnx_tensor *a = node->inputs.at[0], *b = node->inputs.at[1], *y = NULL;
    bool row = a->meta.ndim == 1, column = b->meta.ndim == 1;
    if (!row && !column)
        return weir_onnx_emit(node, "matmul", node->inputs, WEIR_NO_ATTRS, NULL);
    WEIR_TRY(weir_onnx_need_metas(node));
    weir_meta left = a->meta, right = b->meta;
    if (row)
        WEIR_TRY(weir_onnx_emit_reshape(node, a, &WEIR_META(left.dtype, 1, left.dims[0]), &a));
    if (column)
        WEIR_TRY(weir_onnx_emit_reshape(node, b, &WEIR_META(right.dtype, right.dims[0], 1), &b));
    WEIR_TRY(weir_onnx_emit(node, "matmul", WEIR_OPERANDS(a, b), WEIR_NO_ATTRS, &y));
    weir_meta shape = y->meta;
    if (row)
        shape.dims[shape.ndim - 2] = shape.dims[shape.ndim - 1];
    shape.ndim -= row + column;
    return weir_onnx_emit_reshape(node, y, &shape, NULL);
}

const weir_onnx_converter weir_onnx_matrix_ops[] = {
    {"Gemm", 7, 2, 3, "alpha:f beta:f transA:i transB:i", convert_gemm, .any_meta = true},
    {"MatMul", 1, 2, 2, "", convert_matmul, .any_meta = true},
    {0},
};
