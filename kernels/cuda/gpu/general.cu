#include "kernels/cuda/gpu/general.h"
#include "kernels/cuda/gpu/number.cuh"
#include "kernels/cuda/gpu/team.cuh"

// Integers wrap around, and give 0 for a divisor of 0.
INLINE int64_t integer_arithmetic(weir_cuda_formula formula, int64_t a, int64_t b, bool truncate) {
    switch (formula) {
    case WEIR_GENERAL_ADD: return int64_t(uint64_t(a) + uint64_t(b));
    case WEIR_GENERAL_SUB: return int64_t(uint64_t(a) - uint64_t(b));
    case WEIR_GENERAL_MUL: return int64_t(uint64_t(a) * uint64_t(b));
    case WEIR_GENERAL_DIV: return b == 0 ? 0 : b == -1 ? int64_t(0 - uint64_t(a)) : a / b;
    case WEIR_GENERAL_MAXIMUM: return a < b ? b : a;
    case WEIR_GENERAL_MINIMUM: return b < a ? b : a;
    default: break;
    }
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return !truncate && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE double real_mod(double a, double b, bool truncate) {
    double rest = fmod(a, b);
    return truncate ? rest : rest == 0 ? copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE double real_function(weir_cuda_formula formula, double a, double b, double setting) {
    switch (formula) {
    case WEIR_GENERAL_MOD: return real_mod(a, b, setting != 0);
    case WEIR_GENERAL_POW: return pow(a, b);
    case WEIR_GENERAL_SIN: return sin(a);
    case WEIR_GENERAL_COS: return cos(a);
    case WEIR_GENERAL_SOFTPLUS: return larger(a, 0.0) + log1p(exp(-fabs(a)));
    case WEIR_GENERAL_SIGN: return a > 0 ? 1 : a < 0 ? -1 : a;
    case WEIR_GENERAL_FLOOR: return floor(a);
    case WEIR_GENERAL_CEIL: return ceil(a);
    case WEIR_GENERAL_ROUND: return rint(a);
    default: return -larger(-setting / (sqrt(a) + 1e-6), -1.0);
    }
}

// Arithmetic on floats is not here, but among the steps of a chain.
INLINE Number evaluate(const weir_cuda_formula_params &p, Number a, Number b, Number c) {
    bool real = is_float(p.dtypes[0]);
    switch (p.formula) {
    case WEIR_GENERAL_CAST: return a;
    case WEIR_GENERAL_WHERE: return a.integer ? b : c;
    case WEIR_GENERAL_EQUAL: return of_integer(real ? a.real == b.real : a.integer == b.integer);
    case WEIR_GENERAL_LESS: return of_integer(real ? a.real < b.real : a.integer < b.integer);
    case WEIR_GENERAL_LESS_EQUAL:
        return of_integer(real ? a.real <= b.real : a.integer <= b.integer);
    case WEIR_GENERAL_AND: return of_integer(a.real != 0 && b.real != 0);
    case WEIR_GENERAL_OR: return of_integer(a.real != 0 || b.real != 0);
    case WEIR_GENERAL_NOT: return of_integer(a.real == 0);
    case WEIR_GENERAL_IS_NAN: return of_integer(a.real != a.real);
    default:
        return real ? of_real(real_function(p.formula, a.real, b.real, p.setting))
                    : of_integer(
                          integer_arithmetic(p.formula, a.integer, b.integer, p.setting != 0));
    }
}

INLINE Number operand(const weir_cuda_formula_params &p, int32_t which, uint32_t index) {
    const weir_cuda_source &source = p.operands[which];
    return source.data ? load_number(p.dtypes[which], source.data, place(source.walk, index))
                       : of_real(p.setting);
}

KERNEL formula(PARAMS(weir_cuda_formula_params) p) {
    uint32_t i = thread_index();
    if (i < p.count)
        store_number(p.result, p.y, i,
                     evaluate(p, operand(p, 0, i), operand(p, 1, i), operand(p, 2, i)));
}

const void *weir_cuda_formula_entry(void) {
    return entry(formula);
}

// Some of a result's terms, combined. `place` is the j of the extreme, or -1 while there are none.
struct Partial {
    Number value;
    int32_t place;
};

INLINE Partial shuffled(Partial partial, int distance) {
    return {{shuffled(partial.value.real, distance), shuffled(partial.value.integer, distance)},
            shuffled(partial.place, distance)};
}

// A NaN beats any number.
INLINE bool beats(const weir_cuda_combine_params &p, Number a, Number b) {
    if (a.real != a.real || b.real != b.real)
        return b.real == b.real;
    bool real = is_float(p.dtype);
    if (p.formula == WEIR_GENERAL_MAXIMUM)
        return real ? a.real > b.real : a.integer > b.integer;
    return real ? a.real < b.real : a.integer < b.integer;
}

INLINE Partial joined(const weir_cuda_combine_params &p, Partial a, Partial b) {
    if (a.place < 0 || b.place < 0)
        return a.place < 0 ? b : a;
    if (p.formula == WEIR_GENERAL_MAXIMUM || p.formula == WEIR_GENERAL_MINIMUM) {
        bool preferred = (a.place > b.place) == p.last;
        return beats(p, a.value, b.value) || (preferred && !beats(p, b.value, a.value)) ? a : b;
    }
    if (!is_float(p.dtype))
        return {of_integer(integer_arithmetic(p.formula, a.value.integer, b.value.integer, false)),
                0};
    return {of_real(p.formula == WEIR_GENERAL_MUL ? a.value.real * b.value.real
                                                  : a.value.real + b.value.real),
            0};
}

INLINE Number of_no_terms(const weir_cuda_combine_params &p) {
    int64_t most = p.dtype == WEIR_I64 ? INT64_MAX : p.dtype == WEIR_I32 ? INT32_MAX : UINT8_MAX;
    switch (p.formula) {
    case WEIR_GENERAL_MAXIMUM:
        return {p.dtype == WEIR_BOOL ? 0 : -INFINITY, most == UINT8_MAX ? 0 : -most - 1};
    case WEIR_GENERAL_MINIMUM: return {INFINITY, most};
    default: return of_integer(p.formula == WEIR_GENERAL_MUL);
    }
}

KERNEL combine(PARAMS(weir_cuda_combine_params) p) {
    const weir_cuda_reduce_params &shape = p.shape;
    uint32_t row = team_index(shape.team), member = threadIdx.x % shape.team;
    if (row >= shape.count)
        return;
    uint32_t base = place(shape.kept, row);
    Partial result = {of_no_terms(p), -1};
    for (uint32_t j = member; j < shape.length; j += shape.team) {
        Number term = load_number(p.dtype, shape.x, base + place(shape.reduced, j));
        result = joined(p, result, {p.counts ? of_integer(term.integer >= 0) : term, int32_t(j)});
    }
    result = across_team(result, shape.team, [&](Partial a, Partial b) { return joined(p, a, b); });
    if (member == 0)
        store_number(p.result, shape.y, row, p.finds ? of_integer(result.place) : result.value);
}

const void *weir_cuda_combine_entry(void) {
    return entry(combine);
}

KERNEL scan(PARAMS(weir_cuda_scan_params) p) {
    uint32_t line = thread_index();
    if (line >= p.count)
        return;
    uint32_t base = line / p.inner * p.length * p.inner + line % p.inner;
    Number before = of_integer(0);
    for (uint32_t j = 0; j < p.length; j++) {
        uint32_t at = base + (p.reverse ? p.length - 1 - j : j) * p.inner;
        Number term = load_number(p.dtype, p.x, at);
        Number after = is_float(p.dtype)
                           ? of_real(before.real + term.real)
                           : of_integer(integer_arithmetic(WEIR_GENERAL_ADD, before.integer,
                                                           term.integer, false));
        store_number(p.dtype, p.y, at, p.exclusive ? before : after);
        before = after;
    }
}

const void *weir_cuda_scan_entry(void) {
    return entry(scan);
}
