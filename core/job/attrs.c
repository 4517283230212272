#include "core/job/attrs.h"

#include <inttypes.h>
#include <string.h>

const weir_attr *weir_attrs_find(weir_attrs attrs, const char *name) {
    WEIR_EACH (const weir_attr, attr, attrs)
        if (weir_same_text(attr->name, name))
            return attr;
    return NULL;
}

int64_t weir_attrs_int(weir_attrs attrs, const char *name) {
    const weir_attr *attr = weir_attrs_find(attrs, name);
    return attr ? attr->integer : 0;
}

double weir_attrs_real(weir_attrs attrs, const char *name) {
    const weir_attr *attr = weir_attrs_find(attrs, name);
    return attr ? attr->real : 0;
}

const int64_t *weir_attrs_ints(weir_attrs attrs, const char *name) {
    const weir_attr *attr = weir_attrs_find(attrs, name);
    return attr ? attr->ints : NULL;
}

static bool well_formed(const weir_attr *attr) {
    switch (attr->kind) {
    case WEIR_ATTR_INT:
    case WEIR_ATTR_REAL: return true;
    case WEIR_ATTR_TEXT: return attr->text != NULL;
    case WEIR_ATTR_INTS: return attr->count == 0 || (attr->count > 0 && attr->ints);
    case WEIR_ATTR_REALS: return attr->count == 0 || (attr->count > 0 && attr->reals);
    }
    return false;
}

weir_error *weir_attr_copy(weir_arena *arena, const weir_attr *attr, weir_attr *out) {
    if (!attr->name)
        return weir_fail(WEIR_INVALID, "an attribute has no name");
    if (!well_formed(attr))
        return weir_fail(WEIR_INVALID, "the attribute `%s` has no value of its kind", attr->name);
    weir_attr copy = {.kind = attr->kind};
    WEIR_NEED(copy.name = weir_arena_strdup(arena, attr->name));
    switch (attr->kind) {
    case WEIR_ATTR_INT: copy.integer = attr->integer; break;
    case WEIR_ATTR_REAL: copy.real = attr->real; break;
    case WEIR_ATTR_TEXT: WEIR_NEED(copy.text = weir_arena_strdup(arena, attr->text)); break;
    case WEIR_ATTR_INTS:
        copy.count = attr->count;
        WEIR_NEED(copy.ints = weir_arena_copy(arena, attr->ints, copy.count, sizeof *copy.ints));
        break;
    case WEIR_ATTR_REALS:
        copy.count = attr->count;
        WEIR_NEED(copy.reals = weir_arena_copy(arena, attr->reals, copy.count, sizeof *copy.reals));
        break;
    }
    *out = copy;
    return NULL;
}

void weir_attr_print(weir_text *text, const weir_attr *attr) {
    switch (attr->kind) {
    case WEIR_ATTR_INT: weir_text_printf(text, "%" PRId64, attr->integer); return;
    case WEIR_ATTR_REAL: weir_text_printf(text, "%g", attr->real); return;
    case WEIR_ATTR_TEXT: weir_text_printf(text, "%s", attr->text); return;
    case WEIR_ATTR_INTS:
    case WEIR_ATTR_REALS: break;
    }
    weir_text_printf(text, "[");
    for (int32_t i = 0; i < attr->count; i++)
        if (attr->kind == WEIR_ATTR_INTS)
            weir_text_printf(text, "%s%" PRId64, i ? "," : "", attr->ints[i]);
        else
            weir_text_printf(text, "%s%g", i ? "," : "", attr->reals[i]);
    weir_text_printf(text, "]");
}
