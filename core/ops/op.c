#include "core/ops/op.h"

#include <string.h>

#include "core/ops/rules.h"

static const weir_op_table *const tables[] = {
    &weir_elementwise_ops,   &weir_port_ops,       &weir_window_ops,   &weir_matrix_ops,
    &weir_normalization_ops, &weir_reduction_ops,  &weir_movement_ops, &weir_global_ops,
    &weir_activation_ops,    &weir_batch_norm_ops, &weir_slicing_ops,  &weir_lookup_ops,
    &weir_update_ops,        &weir_math_ops,       &weir_logic_ops,    &weir_indexing_ops,
    &weir_scan_ops,
};

const weir_op *weir_op_at(int32_t index) {
    for (int32_t i = 0; index >= 0 && i < WEIR_LENGTH(tables); index -= tables[i++]->count)
        if (index < tables[i]->count)
            return &tables[i]->at[index];
    return NULL;
}

const weir_op *weir_op_find(const char *name) {
    for (int32_t i = 0; i < WEIR_LENGTH(tables); i++)
        WEIR_EACH (const weir_op, op, *tables[i])
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

static const char *kind_words(weir_attr_kind kind) {
    switch (kind) {
    case WEIR_ATTR_INT: return "an integer";
    case WEIR_ATTR_REAL: return "a number";
    case WEIR_ATTR_TEXT: return "text";
    case WEIR_ATTR_INTS: return "a list of integers";
    case WEIR_ATTR_REALS: break;
    }
    return "a list of numbers";
}

static weir_error *apply_rule(weir_arena *arena, const weir_attr_rule *rule, const weir_attr *given,
                              weir_attr *out) {
    const weir_attr *fallback = &rule->fallback;
    if (!given && rule->required)
        return weir_fail(WEIR_INVALID, "it needs the attribute `%s`", fallback->name);
    *out = *fallback;
    if (!given)
        return NULL;
    if (given->kind == WEIR_ATTR_INT && fallback->kind == WEIR_ATTR_REAL) {
        out->real = (double)given->integer;
        return NULL;
    }
    if (given->kind != fallback->kind)
        return weir_fail(WEIR_INVALID, "the attribute `%s` must be %s", fallback->name,
                         kind_words(fallback->kind));
    if (rule->length && given->count != rule->length)
        return weir_fail(WEIR_INVALID, "the attribute `%s` must hold %d numbers, not %d",
                         fallback->name, rule->length, given->count);
    return weir_attr_copy(arena, given, out);
}

weir_error *weir_op_complete_attrs(weir_arena *arena, const weir_op *op, weir_attrs given,
                                   weir_attrs *out) {
    WEIR_EACH (const weir_attr, attr, given) {
        bool listed = false;
        for (int32_t i = 0; i < op->attr_count; i++)
            listed |= weir_same_text(op->attrs[i].fallback.name, attr->name);
        if (!listed)
            return weir_fail(WEIR_INVALID, "it has no attribute `%s`",
                             attr->name ? attr->name : "");
        if (weir_attrs_find(given, attr->name) != attr)
            return weir_fail(WEIR_INVALID, "the attribute `%s` is given twice", attr->name);
    }
    weir_attr *complete = NULL;
    if (op->attr_count > 0)
        WEIR_ALLOC(arena, complete, op->attr_count);
    for (int32_t i = 0; i < op->attr_count; i++)
        WEIR_TRY(apply_rule(arena, &op->attrs[i],
                            weir_attrs_find(given, op->attrs[i].fallback.name), &complete[i]));
    *out = (weir_attrs){complete, op->attr_count};
    return NULL;
}
