/* Activations, as formulas that the fused loop runs in one pass. */
#include "graph/compose/compose.h"

/* Opens a call on one float operand, and gives that as f32. */
static tac_value enter(const char *call, tac_value x)
{
    TAC_ENTER(call, x);
    tac_check_type(x, TAC_FLOATS);
    return tac_widen(x);
}

static tac_value times(tac_value x, double factor)
{
    return factor == 1 ? x : tac_mul(x, tac_scalar(x, factor));
}

static tac_value plus(tac_value x, double term)
{
    return tac_add(x, tac_scalar(x, term));
}

static tac_value clip_from_zero(tac_value x, double high)
{
    return tac_clip(x, tac_scalar(x, 0), tac_scalar(x, high));
}

tac_value tac_relu(tac_value x)
{
    tac_graph *g = TAC_ENTER("relu", x);
    tac_check_type(x, TAC_SIGNED_NUMBERS);
    return tac_leave(g, tac_max(x, tac_scalar(x, 0)));
}

tac_value tac_relu6(tac_value x)
{
    tac_graph *g = TAC_ENTER("relu6", x);
    tac_check_type(x, TAC_FLOATS);
    return tac_leave(g, clip_from_zero(x, 6));
}

tac_value tac_leaky_relu(tac_value x, float slope)
{
    tac_value v = enter("leaky_relu", x);
    return tac_leave_as(x.graph, tac_prelu(v, tac_scalar(v, slope)), x);
}

tac_value tac_thresholded_relu(tac_value x, float threshold)
{
    tac_value v = enter("thresholded_relu", x);
    tac_value above = tac_greater(v, tac_scalar(v, threshold));
    return tac_leave_as(x.graph, tac_select(above, v, tac_scalar(v, 0)), x);
}

tac_value tac_elu(tac_value x, float alpha)
{
    tac_value v = enter("elu", x);
    tac_value negative = tac_less(v, tac_scalar(v, 0));
    return tac_leave_as(x.graph, tac_select(negative, times(tac_expm1(v), alpha), v), x);
}

tac_value tac_hard_sigmoid(tac_value x, float alpha, float beta)
{
    tac_value v = enter("hard_sigmoid", x);
    return tac_leave_as(x.graph, clip_from_zero(plus(times(v, alpha), beta), 1), x);
}

tac_value tac_hard_swish(tac_value x)
{
    tac_value v = enter("hard_swish", x);
    /* Adding first is exact near -3, where x / 6 + 0.5 would cancel. */
    tac_value gate = times(clip_from_zero(plus(v, 3), 6), 1.0 / 6);
    return tac_leave_as(x.graph, tac_mul(gate, v), x);
}

tac_value tac_silu(tac_value x)
{
    tac_value v = enter("silu", x);
    return tac_leave_as(x.graph, tac_mul(tac_sigmoid(v), v), x);
}

tac_value tac_softplus(tac_value x)
{
    tac_value v = enter("softplus", x);
    /* log(1 + exp(x)) would overflow. */
    tac_value excess = tac_log1p(tac_exp(tac_neg(tac_abs(v))));
    return tac_leave_as(x.graph, tac_add(excess, tac_relu(v)), x);
}

tac_value tac_softsign(tac_value x)
{
    tac_value v = enter("softsign", x);
    return tac_leave_as(x.graph, tac_div(v, plus(tac_abs(v), 1)), x);
}

tac_value tac_scaled_tanh(tac_value x, float alpha, float beta)
{
    tac_value v = enter("scaled_tanh", x);
    return tac_leave_as(x.graph, times(tac_tanh(times(v, beta)), alpha), x);
}

/* The normal distribution's integral, or a stand-in for it. */
static tac_value gelu_gate(tac_value x, tac_gelu_form form)
{
    const double sqrt_half = 0.70710678118654752, sqrt_8_over_pi = 1.5957691216057307;
    if (form == TAC_GELU_EXACT)
        return plus(times(tac_erf(times(x, sqrt_half)), 0.5), 0.5);
    if (form == TAC_GELU_SIGMOID)
        return tac_sigmoid(times(x, 1.702));
    /* (1 + tanh(u)) / 2 is sigmoid(2 u). */
    tac_value slope = plus(times(tac_mul(x, x), 0.044715 * sqrt_8_over_pi), sqrt_8_over_pi);
    return tac_sigmoid(tac_mul(slope, x));
}

tac_value tac_gelu(tac_value x, tac_gelu_form form)
{
    tac_value v = enter("gelu", x);
    tac_check_range(x.graph, "the form", form, TAC_GELU_EXACT, TAC_GELU_SIGMOID);
    return tac_leave_as(x.graph, tac_mul(gelu_gate(v, form), v), x);
}
