// Shorthands for tables of cases.
#ifndef WEIR_TESTS_KERNELS_NOTATION_H
#define WEIR_TESTS_KERNELS_NOTATION_H

#include "tests/kernels/cases.h"

// clang-format off
#define F32(...) {WEIR_F32, WEIR_COUNT_INTS(__VA_ARGS__), {__VA_ARGS__}}
#define I64(...) {WEIR_I64, WEIR_COUNT_INTS(__VA_ARGS__), {__VA_ARGS__}}
#define SCALAR {WEIR_F32, 0, {0}}
#define FIRST(op, count, ...) {(op), (count), {0}, WEIR_ATTRS(__VA_ARGS__)}
#define THEN(op) {(op), 1, {WEIR_CHAINED}}
#define THEN_SET(op, ...) {(op), 1, {WEIR_CHAINED}, WEIR_ATTRS(__VA_ARGS__)}
#define THEN_WITH(op, input) {(op), 2, {WEIR_CHAINED, (input)}}
#define THEN_UNDER(op, input) {(op), 2, {(input), WEIR_CHAINED}}
#define PADS(n) WEIR_INTS("pads", n, n, n, n)
#define STRIDES(n) WEIR_INTS("strides", n, n)
#define DILATIONS(n) WEIR_INTS("dilations", n, n)
#define WINDOW(n) WEIR_INTS("kernel", n, n)
#define GROUPS(n) WEIR_INT("groups", n)
#define CLIP THEN_SET("clip", WEIR_REAL("min", 0), WEIR_REAL("max", 0.75))
#define NORM_INPUTS(c) F32(c), F32(c), F32(c), F32(c)
#define VARIANCE (1U << 4)
// clang-format on

#endif
