/* Arithmetic and tests that are a few elementwise primitives each. */
#include "graph/compose/compose.h"

#include <math.h>

tac_value tac_mod(tac_value a, tac_value b)
{
    tac_graph *g = TAC_ENTER("mod", a, b);
    tac_value rest = tac_rem(a, b);
    if (tac_is_unsigned(tac_dtype_of(a)))
        return tac_leave(g, rest);
    tac_value zero = tac_scalar(a, 0);
    tac_value signs_differ = tac_xor(tac_less(rest, zero), tac_less(b, zero));
    tac_value wraps = tac_and(signs_differ, tac_not_equal(rest, zero));
    return tac_leave(g, tac_select(wraps, tac_add(rest, b), rest));
}

tac_value tac_clip(tac_value x, tac_value low, tac_value high)
{
    tac_graph *g = TAC_ENTER("clip", x);
    if (tac_check_optional(g, low) && tac_is_given(low))
        x = tac_max(x, low);
    if (tac_check_optional(g, high) && tac_is_given(high))
        x = tac_min(x, high);
    return tac_leave(g, x);
}

tac_value tac_fma(tac_value a, tac_value b, tac_value c)
{
    tac_graph *g = TAC_ENTER("fma", a, b, c);
    tac_check_same_type(a, b);
    tac_check_same_type(a, c);
    return tac_leave_as(g, tac_add(tac_mul(tac_widen(a), tac_widen(b)), tac_widen(c)), a);
}

tac_value tac_reciprocal(tac_value x)
{
    tac_graph *g = TAC_ENTER("reciprocal", x);
    tac_check_type(x, TAC_FLOATS);
    return tac_leave(g, tac_div(tac_scalar(x, 1), x));
}

tac_value tac_rsqrt(tac_value x)
{
    tac_graph *g = TAC_ENTER("rsqrt", x);
    return tac_leave_as(g, tac_reciprocal(tac_sqrt(tac_widen(x))), x);
}

tac_value tac_exp2(tac_value x)
{
    tac_graph *g = TAC_ENTER("exp2", x);
    tac_check_type(x, TAC_FLOATS);
    return tac_leave(g, tac_pow(tac_scalar(x, 2), x));
}

tac_value tac_is_nan(tac_value x)
{
    tac_graph *g = TAC_ENTER("is_nan", x);
    tac_check_type(x, TAC_FLOATS);
    return tac_leave(g, tac_not_equal(x, x));
}

tac_value tac_is_inf(tac_value x)
{
    tac_graph *g = TAC_ENTER("is_inf", x);
    tac_check_type(x, TAC_FLOATS);
    return tac_leave(g, tac_equal(tac_abs(x), tac_scalar(x, INFINITY)));
}
