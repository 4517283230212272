// Einsum, as transposes, sums and one matrix product for each operand after the first.
#include <string.h>

#include "formats/onnx/converter.h"

// An axis is known by its letter. Those that an ellipsis stands for are '0' to '7', from the last.
typedef struct {
    char letters[WEIR_MAX_AXES + 1];
    weir_onnx_tensor *tensor;
} term;

static bool has(const char *letters, char letter) {
    return strchr(letters, letter) != NULL;
}

static weir_error *append(char *letters, char letter) {
    if (has(letters, letter))
        return weir_fail(WEIR_UNSUPPORTED, "diagonals are not supported");
    if (strlen(letters) == WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "its equation is past the limit of %d axes", WEIR_MAX_AXES);
    letters[strlen(letters)] = letter;
    return NULL;
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Reads up to a comma, an arrow or the end. An ellipsis stands for `dots` axes, or if that is
// negative for those of -`dots` - 1 that have no letter.
static weir_error *read_term(const char **at, int32_t dots, char *letters) {
    const char *end = *at + strcspn(*at, ",-");
    int32_t named = 0;
    for (const char *c = *at; c < end; c++)
        named += is_letter(*c);
    dots = dots < 0 ? -dots - 1 - named : dots;
    for (; *at < end; ++*at) {
        bool ellipsis = strncmp(*at, "...", 3) == 0;
        for (int32_t i = dots; ellipsis && i > 0; i--)
            WEIR_TRY(append(letters, (char)('0' + i - 1)));
        if (ellipsis)
            *at += 2;
        else if (is_letter(**at))
            WEIR_TRY(append(letters, **at));
        else if (**at != ' ')
            return weir_fail(WEIR_INVALID, "its equation is malformed");
    }
    return NULL;
}

// Without an arrow, the result has the ellipsis and then, in order, the letters that stand once.
static weir_error *read_result(const char *at, const term *terms, int32_t count, char *letters) {
    int32_t uses['z' + 1] = {0}, dots = 0;
    for (int32_t i = 0; i < count; i++)
        for (const char *c = terms[i].letters; *c; c++)
            uses[(int)*c]++;
    while (dots < WEIR_MAX_AXES && uses['0' + dots])
        dots++;
    bool implied = !*at;
    if (!implied && strncmp(at, "->", 2) != 0)
        return weir_fail(WEIR_INVALID, "its equation does not fit its inputs");
    at = implied ? "..." : at + 2;
    WEIR_TRY(read_term(&at, dots, letters));
    for (int32_t c = 'A'; implied && c <= 'z'; c++)
        if (uses[c] == 1)
            WEIR_TRY(append(letters, (char)c));
    for (const char *c = letters; *c; c++)
        if (!uses[(int)*c] || *at)
            return weir_fail(WEIR_INVALID, "its equation does not fit its inputs");
    return NULL;
}

// Copies those of `letters` that are in `other`, or that are not.
static void filter(const char *letters, const char *other, bool inside, char *out) {
    for (; *letters; letters++)
        if (has(other, *letters) == inside)
            *out++ = *letters;
    *out = '\0';
}

static weir_error *sum_all_but(weir_onnx_node *node, term *t, const char *needed) {
    unsigned axes = 0;
    for (int32_t i = 0; t->letters[i]; i++)
        axes |= (unsigned)!has(needed, t->letters[i]) << i;
    filter(t->letters, needed, true, t->letters);
    return axes ? weir_onnx_emit_reduce(node, "reduce_sum", t->tensor, axes, false, &t->tensor)
                : NULL;
}

// `order` has each of the term's letters.
static weir_error *arrange(weir_onnx_node *node, term *t, const char *order) {
    int64_t perm[WEIR_MAX_AXES] = {0};
    for (int32_t i = 0; order[i]; i++)
        perm[i] = strchr(t->letters, order[i]) - t->letters;
    memmove(t->letters, order, strlen(order));
    return weir_onnx_emit_transpose(node, t->tensor, perm, &t->tensor);
}

// As a batch of matrices, with the axes `own` as rows and `summed` as columns.
static weir_error *as_matrices(weir_onnx_node *node, term *t, const char *batch, const char *own,
                               const char *summed, weir_meta *result) {
    WEIR_TRY(arrange(node, t, weir_label_printf("%s%s%s", batch, own, summed).chars));
    weir_meta meta = t->tensor->meta, matrices = meta;
    int32_t rows = (int32_t)strlen(batch), columns = rows + (int32_t)strlen(own);
    matrices.ndim = rows + 2;
    matrices.dims[rows] = weir_meta_span(&meta, rows, columns);
    matrices.dims[rows + 1] = weir_meta_span(&meta, columns, meta.ndim);
    for (int32_t axis = rows; axis < columns; axis++)
        result->dims[result->ndim++] = meta.dims[axis];
    return weir_onnx_emit_reshape(node, t->tensor, &matrices, &t->tensor);
}

// Leaves the product in `a`. `later` has the letters of the result and of the operands to come.
static weir_error *multiply(weir_onnx_node *node, term *a, term *b, const char *later) {
    typedef char letters[WEIR_MAX_AXES + 1];
    letters shared, batch, summed, rows, columns;
    WEIR_TRY(sum_all_but(node, a, weir_label_printf("%s%s", later, b->letters).chars));
    WEIR_TRY(sum_all_but(node, b, weir_label_printf("%s%s", later, a->letters).chars));
    filter(a->letters, b->letters, true, shared);
    filter(shared, later, true, batch);
    filter(shared, later, false, summed);
    filter(a->letters, shared, false, rows);
    filter(b->letters, shared, false, columns);
    weir_label all = weir_label_printf("%s%s%s", batch, rows, columns);
    weir_meta result = {.ndim = (int32_t)strlen(batch)};
    if (strlen(all.chars) > WEIR_MAX_AXES || result.ndim + 2 > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "its equation is past the limit of %d axes", WEIR_MAX_AXES);
    WEIR_TRY(as_matrices(node, a, batch, rows, summed, &result));
    WEIR_TRY(as_matrices(node, b, batch, columns, summed, &result));
    WEIR_EMIT(node, &a->tensor, "matmul_nt", a->tensor, b->tensor);
    memcpy(result.dims, a->tensor->meta.dims, strlen(batch) * sizeof *result.dims);
    memcpy(a->letters, all.chars, strlen(all.chars) + 1);
    return weir_onnx_emit_reshape(node, a->tensor, &result, &a->tensor);
}

#define MOST_OPERANDS 6

static weir_error *convert_einsum(weir_onnx_node *node) {
    const char *at = weir_onnx_text(node, "equation", "");
    int32_t count = node->inputs.count;
    term terms[MOST_OPERANDS] = {0};
    char result[WEIR_MAX_AXES + 1] = "";
    if (count > MOST_OPERANDS)
        return weir_fail(WEIR_LIMIT, "it is past the limit of %d operands", MOST_OPERANDS);
    for (int32_t i = 0; i < count; i++) {
        terms[i].tensor = node->inputs.at[i];
        WEIR_TRY(read_term(&at, -terms[i].tensor->meta.ndim - 1, terms[i].letters));
        if ((int32_t)strlen(terms[i].letters) != terms[i].tensor->meta.ndim ||
            (i + 1 < count && *at++ != ','))
            return weir_fail(WEIR_INVALID, "its equation does not fit its inputs");
    }
    WEIR_TRY(read_result(at, terms, count, result));
    for (int32_t i = 1; i < count; i++) {
        weir_label later = weir_label_printf("%s", result);
        for (int32_t k = i + 1; k < count; k++)
            later = weir_label_printf("%s%s", later.chars, terms[k].letters);
        WEIR_TRY(multiply(node, terms, &terms[i], later.chars));
    }
    WEIR_TRY(sum_all_but(node, terms, result));
    WEIR_TRY(arrange(node, terms, result));
    return weir_onnx_answer(node, terms->tensor);
}

const weir_onnx_converter weir_onnx_einsum_ops[] = {
    {"Einsum", 12, 1, INT32_MAX, "equation:s", convert_einsum},
    {0},
};
