// Attention and rotary embedding, which are operators of their own from opset 23.
#include <math.h>

#include "formats/onnx/converter.h"

static const int64_t swap_heads_and_tokens[] = {0, 2, 1, 3};

// [B,T,H D] becomes [B,H,T,D]. A tensor that has four axes is that already.
static weir_error *split_heads(weir_onnx_node *node, const char *attr, weir_onnx_tensor **x) {
    weir_meta meta = (*x)->meta;
    int64_t heads = weir_onnx_int(node, attr, 0);
    if (meta.ndim == 4)
        return NULL;
    if (meta.ndim != 3 || heads < 1 || meta.dims[2] % heads != 0)
        return weir_fail(WEIR_INVALID, "its `%s` does not fit %s", attr,
                         weir_shape_label(&meta).chars);
    WEIR_TRY(weir_onnx_emit_reshape(
        node, *x, &WEIR_META(0, meta.dims[0], meta.dims[1], heads, meta.dims[2] / heads), x));
    return weir_onnx_emit_transpose(node, *x, swap_heads_and_tokens, x);
}

// The result has the form of input 0.
static weir_error *join_heads(weir_onnx_node *node, weir_onnx_tensor *y) {
    const int64_t *dims = y->meta.dims;
    weir_meta joined = WEIR_META(0, dims[0], dims[2], dims[1] * dims[3]);
    if (weir_onnx_meta(node, 0).ndim == 4)
        return weir_onnx_answer(node, y);
    WEIR_TRY(weir_onnx_emit_transpose(node, y, swap_heads_and_tokens, &y));
    return weir_onnx_emit_reshape(node, y, &joined, NULL);
}

// Gives each query head its group's keys or values.
static weir_error *share_heads(weir_onnx_node *node, int64_t heads, weir_onnx_tensor **x) {
    WEIR_TRY(split_heads(node, "kv_num_heads", x));
    weir_meta meta = (*x)->meta;
    if (meta.dims[1] == heads)
        return NULL;
    if (meta.dims[1] == 0 || heads % meta.dims[1] != 0)
        return weir_fail(WEIR_INVALID, "its key heads do not divide its query heads");
    weir_meta groups = WEIR_META(0, meta.dims[0], meta.dims[1], 1, meta.dims[2], meta.dims[3]);
    WEIR_TRY(weir_onnx_emit_reshape(node, *x, &groups, x));
    groups.dims[2] = heads / meta.dims[1];
    meta.dims[1] = heads;
    WEIR_TRY(weir_onnx_emit_expand(node, *x, &groups, x));
    return weir_onnx_emit_reshape(node, *x, &meta, x);
}

static weir_error *hide_unless(weir_onnx_node *node, weir_onnx_tensor *seen,
                               weir_onnx_tensor **scores) {
    weir_onnx_tensor *lowest = NULL;
    WEIR_TRY(weir_onnx_emit_number(node, (*scores)->meta.dtype, -INFINITY, &lowest));
    WEIR_EMIT(node, scores, "where", seen, *scores, lowest);
    return NULL;
}

static weir_error *apply_masks(weir_onnx_node *node, weir_onnx_tensor **scores) {
    weir_onnx_tensor *mask = weir_onnx_input(node, 3), *queries = NULL, *keys = NULL;
    weir_meta meta = (*scores)->meta;
    if (mask && (mask->meta.ndim < 1 || mask->meta.ndim > 4 ||
                 mask->meta.dims[mask->meta.ndim - 1] != meta.dims[3]))
        return weir_fail(WEIR_UNSUPPORTED,
                         "a mask that does not cover all the keys is not supported");
    if (mask && mask->meta.dtype == WEIR_BOOL)
        WEIR_TRY(hide_unless(node, mask, scores));
    else if (mask)
        WEIR_EMIT(node, scores, "add", *scores, mask);
    if (!weir_onnx_int(node, "is_causal", 0))
        return NULL;
    WEIR_TRY(weir_onnx_emit_range(node, WEIR_META(WEIR_I64, meta.dims[2], 1), 0, 1, &queries));
    WEIR_TRY(weir_onnx_emit_range(node, WEIR_META(WEIR_I64, meta.dims[3]), 0, 1, &keys));
    WEIR_EMIT(node, &mask, "less_equal", keys, queries);
    return hide_unless(node, mask, scores);
}

// A query whose keys are all masked gets weights of zero. Its scores are replaced before the
// softmax too, so that no NaN reaches the gradient.
static weir_error *weigh(weir_onnx_node *node, weir_onnx_tensor **scores) {
    weir_onnx_tensor *blind = NULL, *zero = NULL;
    if (weir_onnx_input(node, 3)) {
        WEIR_TRY(weir_onnx_emit_reduce(node, "reduce_max", *scores, 1U << 3, true, &blind));
        WEIR_TRY(weir_onnx_emit_by(node, "equal", blind, -INFINITY, &blind));
        WEIR_TRY(weir_onnx_emit_number(node, (*scores)->meta.dtype, 0, &zero));
        WEIR_EMIT(node, scores, "where", blind, zero, *scores);
    }
    WEIR_EMIT(node, scores, "softmax", *scores);
    if (blind)
        WEIR_EMIT(node, scores, "where", blind, zero, *scores);
    return NULL;
}

static weir_error *convert_attention(weir_onnx_node *node) {
    weir_onnx_tensor *q = node->inputs.at[0], *k = node->inputs.at[1], *v = node->inputs.at[2],
                     *y = NULL;
    double cap = weir_onnx_real(node, "softcap", 0);
    if (node->inputs.count > 4)
        return weir_fail(WEIR_UNSUPPORTED, "a cache of keys and values is not supported");
    WEIR_TRY(split_heads(node, "q_num_heads", &q));
    WEIR_TRY(share_heads(node, q->meta.dims[1], &k));
    WEIR_TRY(share_heads(node, q->meta.dims[1], &v));
    double scale = weir_onnx_real(node, "scale", 1 / sqrt((double)q->meta.dims[3]));
    WEIR_EMIT_WITH(node, &q, "scale", q, WEIR_REAL("factor", cap > 0 ? scale / cap : scale));
    WEIR_EMIT(node, &y, "matmul_nt", q, k);
    if (cap > 0) {
        WEIR_EMIT(node, &y, "tanh", y);
        WEIR_EMIT_WITH(node, &y, "scale", y, WEIR_REAL("factor", cap));
    }
    WEIR_TRY(apply_masks(node, &y));
    WEIR_TRY(weigh(node, &y));
    WEIR_EMIT(node, &y, "matmul", y, v);
    return join_heads(node, y);
}

// The cosines or the sines, as [B,1,T,pairs] with a further axis where the pair's two halves lie.
static weir_error *read_angles(weir_onnx_node *node, int32_t input, int32_t pair_axis,
                               weir_onnx_tensor **out) {
    *out = node->inputs.at[input];
    (*out)->trainable = false;
    if (weir_onnx_input(node, 3))
        WEIR_TRY(weir_onnx_emit_gather(node, *out, 0, node->inputs.at[3], out));
    const int64_t *dims = (*out)->meta.dims;
    if ((*out)->meta.ndim != 3)
        return weir_fail(WEIR_INVALID, "its caches do not give an angle for each position");
    weir_meta shape = WEIR_META(0, dims[0], 1, dims[1], dims[2], dims[2]);
    shape.dims[pair_axis] = 1;
    return weir_onnx_emit_reshape(node, *out, &shape, out);
}

// Turns the pairs of x, which is [B,H,T,2 pairs].
static weir_error *rotate(weir_onnx_node *node, weir_onnx_tensor **x) {
    int32_t axis = weir_onnx_int(node, "interleaved", 0) ? 4 : 3;
    weir_meta meta = (*x)->meta, pairs = WEIR_META(0, meta.dims[0], meta.dims[1], meta.dims[2],
                                                   meta.dims[3] / 2, meta.dims[3] / 2);
    weir_onnx_tensor *angles[2] = {0}, *halves[2] = {0}, *turned[2] = {0}, *other = NULL;
    pairs.dims[axis] = 2;
    WEIR_TRY(weir_onnx_emit_reshape(node, *x, &pairs, x));
    for (int32_t i = 0; i < 2; i++) {
        WEIR_TRY(read_angles(node, 1 + i, axis, &angles[i]));
        WEIR_TRY(weir_onnx_emit_part(node, *x, axis, i, i + 1, &halves[i]));
    }
    for (int32_t i = 0; i < 2; i++) {
        WEIR_EMIT(node, &turned[i], "mul", halves[i], angles[0]);
        WEIR_EMIT(node, &other, "mul", halves[1 - i], angles[1]);
        WEIR_EMIT(node, &turned[i], i == 0 ? "sub" : "add", turned[i], other);
    }
    WEIR_TRY(weir_onnx_emit(node, "concat", (weir_onnx_operands){turned, 2},
                            (weir_attrs)WEIR_ATTRS(WEIR_INT("axis", axis)), x));
    return weir_onnx_emit_reshape(node, *x, &meta, x);
}

static weir_error *convert_rotary(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *rest = NULL;
    WEIR_TRY(split_heads(node, "num_heads", &x));
    int64_t width = x->meta.dims[3], turned = weir_onnx_int(node, "rotary_embedding_dim", 0);
    if (turned != 0 && turned != width) {
        WEIR_TRY(weir_onnx_emit_part(node, x, 3, turned, width, &rest));
        WEIR_TRY(weir_onnx_emit_part(node, x, 3, 0, turned, &x));
    }
    WEIR_TRY(rotate(node, &x));
    if (rest)
        WEIR_TRY(weir_onnx_emit(node, "concat", WEIR_OPERANDS(x, rest),
                                (weir_attrs)WEIR_ATTRS(WEIR_INT("axis", 3)), &x));
    return join_heads(node, x);
}

// qk_matmul_output_mode concerns only the fourth output.
const weir_onnx_converter weir_onnx_attention_ops[] = {
    {"Attention", 23, 3, 7,
     "is_causal:i kv_num_heads:i q_num_heads:i qk_matmul_output_mode:i scale:f softcap:f "
     "softmax_precision:i",
     convert_attention},
    {"RotaryEmbedding", 23, 3, 4, "interleaved:i num_heads:i rotary_embedding_dim:i",
     convert_rotary},
    {0},
};
