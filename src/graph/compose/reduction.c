/* Norms, sums of logarithms and running totals. */
#include "graph/compose/compose.h"

/* Opens a reduction whose result is a root or a logarithm, which integers too reach through f32. */
static tac_value enter_as_float(const char *call, tac_value x)
{
    TAC_ENTER(call, x);
    tac_check_type(x, TAC_NUMBERS);
    return tac_is_integer(tac_dtype_of(x)) ? tac_cast(x, TAC_F32) : tac_widen(x);
}

tac_value tac_reduce_sum_square(tac_value x, tac_axes axes, tac_keep keep)
{
    tac_graph *g = TAC_ENTER("reduce_sum_square", x);
    tac_value v = tac_widen(x);
    return tac_leave_as(g, tac_reduce_sum(tac_mul(v, v), axes, keep), x);
}

tac_value tac_reduce_l1(tac_value x, tac_axes axes, tac_keep keep)
{
    tac_graph *g = TAC_ENTER("reduce_l1", x);
    tac_value magnitude = tac_is_unsigned(tac_dtype_of(x)) ? x : tac_abs(x);
    return tac_leave(g, tac_reduce_sum(magnitude, axes, keep));
}

tac_value tac_reduce_l2(tac_value x, tac_axes axes, tac_keep keep)
{
    tac_value v = enter_as_float("reduce_l2", x);
    return tac_leave_as(x.graph, tac_sqrt(tac_reduce_sum_square(v, axes, keep)), x);
}

tac_value tac_reduce_log_sum(tac_value x, tac_axes axes, tac_keep keep)
{
    tac_value v = enter_as_float("reduce_log_sum", x);
    return tac_leave_as(x.graph, tac_log(tac_reduce_sum(v, axes, keep)), x);
}

tac_value tac_reduce_log_sum_exp(tac_value x, tac_axes axes, tac_keep keep)
{
    tac_value v = enter_as_float("reduce_log_sum_exp", x);
    /* Taking out the peak stops overflow; an infinite one would give NaN instead. */
    tac_value peak = tac_reduce_max(v, axes, TAC_KEEP_AXES);
    tac_value shift = tac_select(tac_is_inf(peak), tac_scalar(v, 0), peak);
    tac_value rest = tac_reduce_log_sum(tac_exp(tac_sub(v, shift)), axes, keep);
    return tac_leave_as(x.graph, tac_add(rest, tac_reshape(shift, tac_shape_of(rest))), x);
}

static tac_value cumulative(const char *call, tac_op combine, tac_value x, int axis,
                            const tac_cumulative_options *given)
{
    tac_graph *g = TAC_ENTER(call, x);
    tac_cumulative_options options;
    if (!tac_resolve_options(g, &options, sizeof options, given) ||
        !tac_check_type(x, TAC_NUMBERS) || !tac_resolve_axis(x, &axis))
        return tac_leave(g, x);

    if (options.reverse)
        x = tac_reverse(x, TAC_AXES(axis));
    if (options.exclusive) {
        tac_value delayed = tac_pad_axis(x, axis, 1, 0, tac_scalar(x, combine == TAC_OP_MUL));
        x = tac_narrow(delayed, axis, 0, tac_dim_of(x, axis));
    }
    tac_node scan = {.op = TAC_OP_SCAN, .attrs.reduce = {.combine = combine, .axes = 1U << axis}};
    tac_value totals = tac_emit(g, scan, TAC_VALUES(x));
    return tac_leave(g, options.reverse ? tac_reverse(totals, TAC_AXES(axis)) : totals);
}

tac_value tac_cumulative_sum(tac_value x, int axis, const tac_cumulative_options *options)
{
    return cumulative("cumulative_sum", TAC_OP_ADD, x, axis, options);
}

tac_value tac_cumulative_product(tac_value x, int axis, const tac_cumulative_options *options)
{
    return cumulative("cumulative_product", TAC_OP_MUL, x, axis, options);
}
