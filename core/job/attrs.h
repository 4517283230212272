// The attributes of one node.
#ifndef WEIR_CORE_JOB_ATTRS_H
#define WEIR_CORE_JOB_ATTRS_H

#include "core/base/text.h"
#include "weir/attr.h"

typedef struct {
    const weir_attr *at;
    int32_t count;
} weir_attrs;

// An initialiser: weir_attrs attrs = WEIR_ATTRS(WEIR_INT("axis", 1));
// clang-format off
#define WEIR_ATTRS(...) \
    {(const weir_attr[]){__VA_ARGS__}, WEIR_LENGTH(((const weir_attr[]){__VA_ARGS__}))}
// clang-format on

// NULL if there is none of that name.
const weir_attr *weir_attrs_find(weir_attrs attrs, const char *name);
// A node of a known op has every attribute that the op's record lists, so these cannot miss.
int64_t weir_attrs_int(weir_attrs attrs, const char *name);
double weir_attrs_real(weir_attrs attrs, const char *name);
const int64_t *weir_attrs_ints(weir_attrs attrs, const char *name);

WEIR_MUST_USE weir_error *weir_attr_copy(weir_arena *arena, const weir_attr *attr, weir_attr *out);
// Appends the value alone: 3, 0.5, same, [1,1].
void weir_attr_print(weir_text *text, const weir_attr *attr);

#endif
