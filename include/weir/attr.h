// An attribute is a named constant of an op, such as a convolution's strides.
#ifndef WEIR_ATTR_H
#define WEIR_ATTR_H

#include "weir/meta.h"

typedef enum {
    WEIR_ATTR_INT = 1,
    WEIR_ATTR_REAL = 2,
    WEIR_ATTR_TEXT = 3,
    WEIR_ATTR_INTS = 4,
    WEIR_ATTR_REALS = 5,
} weir_attr_kind;

// Only the member that `kind` names is read. Weir copies what the pointers refer to.
typedef struct {
    const char *name;
    weir_attr_kind kind;
    int32_t count; // of `ints` or `reals`
    int64_t integer;
    double real;
    const char *text;
    const int64_t *ints;
    const double *reals;
} weir_attr;

// Initialisers: weir_attr attrs[] = {WEIR_INTS("strides", 2, 2), WEIR_INT("groups", 1)};
// clang-format off
#define WEIR_INT(key, value) {.name = (key), .kind = WEIR_ATTR_INT, .integer = (value)}
#define WEIR_REAL(key, value) {.name = (key), .kind = WEIR_ATTR_REAL, .real = (value)}
#define WEIR_TEXT(key, value) {.name = (key), .kind = WEIR_ATTR_TEXT, .text = (value)}
#define WEIR_INT_LIST(key, values, length) \
    {.name = (key), .kind = WEIR_ATTR_INTS, .count = (length), .ints = (values)}
#define WEIR_INTS(key, ...) \
    WEIR_INT_LIST(key, ((const int64_t[]){__VA_ARGS__}), WEIR_COUNT_INTS(__VA_ARGS__))
// clang-format on

#endif
