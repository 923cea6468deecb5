/* Random elementwise operators. */
#include "random/generator.h"

#include <math.h>

typedef tac_value unary_fn(tac_value);
typedef tac_value binary_fn(tac_value, tac_value);

#define PICK_FROM(r, array) ((array)[pick(r, 0, sizeof(array) / sizeof((array)[0]) - 1)])

static tac_value exact_gelu(tac_value x)
{
    return tac_gelu(x, TAC_GELU_EXACT);
}

static tac_value unit_elu(tac_value x)
{
    return tac_elu(x, 1);
}

static tac_value root_by_power(tac_value x)
{
    return tac_pow(x, tac_scalar(x, 0.5));
}

static tac_value power_of_itself(tac_value x)
{
    return tac_pow(x, x);
}

sample random_smooth(random_graph *r, sample x)
{
    /* From `low` to `high`, a function's size and slope are at most `most`. */
    static const struct smooth {
        unary_fn *apply;
        double low, high, most;
    } functions[] = {
        {tac_tanh, -16, 16, 1},       {tac_sigmoid, -16, 16, 1},
        {tac_erf, -16, 16, 1.2},      {tac_sin, -16, 16, 1},
        {tac_cos, -16, 16, 1},        {tac_atan, -16, 16, 1.6},
        {tac_softsign, -16, 16, 1},   {tac_asinh, -16, 16, 3.5},
        {tac_exp, -16, 1, 2.8},       {tac_expm1, -16, 1, 2.8},
        {tac_exp2, -16, 1, 2},        {tac_log, 0.5, 7, 2},
        {tac_log1p, -0.5, 6, 2},      {tac_sqrt, 0.25, 4, 2},
        {tac_rsqrt, 0.5, 16, 1.5},    {tac_reciprocal, 1, 16, 1},
        {tac_tan, -1, 1, 3.5},        {tac_asin, -0.75, 0.75, 1.6},
        {tac_acos, -0.75, 0.75, 2.5}, {tac_atanh, -0.75, 0.75, 2.3},
        {tac_acosh, 1.25, 3, 1.8},    {tac_sinh, -1, 1, 1.6},
        {tac_cosh, -1, 1, 1.6},       {tac_silu, -16, 2, 2},
        {tac_softplus, -16, 2, 2.2},  {tac_hard_swish, -16, 2, 2},
        {exact_gelu, -4, 2, 2},       {unit_elu, -16, 2, 2},
        {root_by_power, 0.25, 4, 2},  {power_of_itself, 0.5, 1.5, 2.6},
    };
    if (!is_float(x))
        return x;
    struct smooth f = one_in(r, 3) ? functions[pick(r, 0, 1)] : PICK_FROM(r, functions);
    tac_value v = x.value;
    if (-x.bound < f.low)
        v = tac_max(v, tac_scalar(v, f.low));
    if (x.bound > f.high)
        v = tac_min(v, tac_scalar(v, f.high));
    return computed(f.apply(v), f.most, f.most * x.error, INEXACT, 16);
}

sample random_jump(random_graph *r, sample x)
{
    static unary_fn *const roundings[] = {tac_floor, tac_ceil, tac_round, tac_sign};
    static unary_fn *const kinks[] = {tac_relu, tac_relu, tac_relu6, tac_abs, tac_neg};
    if (!is_float(x))
        return x;
    if (x.error > 0 || one_in(r, 2))
        return moved(PICK_FROM(r, kinks)(x.value), x);
    if (one_in(r, 5))
        return computed((one_in(r, 2) ? tac_rem : tac_mod)(x.value, tac_scalar(x.value, -0.75)), 1,
                        0, x.grain + 2, 1);
    return computed(PICK_FROM(r, roundings)(x.value), x.bound + 1, 0, 0, 1);
}

sample random_arithmetic(random_graph *r, sample x)
{
    if (!is_float(x))
        return random_integer_op(r, x);
    sample y = partner_of(r, x, tac_dtype_of(x.value));
    bool swap = one_in(r, 3);
    tac_value a = swap ? y.value : x.value, b = swap ? x.value : y.value;
    double product_error = x.error * (y.bound + 1) + y.error * (x.bound + 1);
    switch (pick(r, 0, 9)) {
    case 0:
        return mixed((one_in(r, 2) ? tac_min : tac_max)(a, b), x, y);
    case 1:
    case 2:
    case 3:
        return computed(tac_mul(a, b), x.bound * y.bound, product_error, x.grain + y.grain, 2);
    case 4:
        return computed(tac_prelu(x.value, y.value), x.bound * fmax(y.bound, 1), product_error,
                        x.grain + y.grain, 2);
    case 5:
        b = one_in(r, 2) ? tac_max(y.value, tac_scalar(b, 1))
                         : tac_scalar(b, (double)pick(r, 1, 4));
        return computed(tac_div(x.value, b), x.bound, product_error, INEXACT, 2);
    default:
        return computed((one_in(r, 3) ? tac_sub : tac_add)(a, b), x.bound + y.bound,
                        x.error + y.error, mixed(a, x, y).grain, 2);
    }
}

sample random_integer_op(random_graph *r, sample x)
{
    static binary_fn *const logic[] = {tac_and, tac_or, tac_xor};
    static binary_fn *const arithmetic[] = {tac_add, tac_sub, tac_mul,        tac_div,
                                            tac_rem, tac_mod, tac_min,        tac_max,
                                            tac_pow, tac_and, tac_shift_left, tac_shift_right};
    static unary_fn *const unary[] = {tac_not, tac_neg, tac_abs, tac_sign};
    if (is_float(x))
        return x;
    tac_dtype dtype = tac_dtype_of(x.value);
    bool is_signed = dtype == TAC_I8 || dtype == TAC_I16 || dtype == TAC_I32 || dtype == TAC_I64;
    if (one_in(r, 5))
        return moved(is_signed ? PICK_FROM(r, unary)(x.value) : tac_not(x.value), x);
    binary_fn *apply =
        dtype == TAC_BOOL || one_in(r, 6) ? PICK_FROM(r, logic) : PICK_FROM(r, arithmetic);
    return moved(apply(x.value, partner_of(r, x, dtype).value), x);
}

sample random_choice(random_graph *r, sample x)
{
    static binary_fn *const comparisons[] = {tac_equal,      tac_not_equal, tac_less,
                                             tac_less_equal, tac_greater,   tac_greater_equal};
    tac_dtype dtype = tac_dtype_of(x.value);
    sample y = partner_of(r, x, dtype);
    bool compares = x.error + y.error == 0 && dtype != TAC_BOOL;
    tac_value condition =
        compares ? PICK_FROM(r, comparisons)(x.value, y.value) : partner_of(r, x, TAC_BOOL).value;
    if (compares && one_in(r, 3))
        return (sample){.value = condition};
    y = partner_of(r, x, dtype);
    return mixed(tac_select(condition, x.value, y.value), x, y);
}

sample random_cast(random_graph *r, sample x)
{
    tac_dtype from = tac_dtype_of(x.value), to = pick_dtype(r);
    tac_value v = x.value;
    if (to != TAC_F32 && to != TAC_F16) {
        bool same_bits =
            from > TAC_BOOL && to > TAC_BOOL && tac_dtype_size(from) == tac_dtype_size(to);
        return x.error > 0 ? x : (sample){.value = (same_bits ? tac_bitcast : tac_cast)(v, to)};
    }
    if (is_float(x))
        return computed(tac_cast(v, to), x.bound, x.error, x.grain, 1);
    if (tac_dtype_size(from) > 1)
        v = tac_clip(v, tac_scalar(v, -255), tac_scalar(v, 255));
    return computed(tac_cast(v, to), 255, 0, 0, 1);
}
