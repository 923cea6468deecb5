/* The normalisation layers. */
#include "graph/compose/compose.h"

static bool read_options(tac_value x, tac_norm_options *options, const tac_norm_options *given)
{
    tac_graph *g = x.graph;
    if (!tac_resolve_options(g, options, sizeof *options, given) || !tac_check_type(x, TAC_FLOATS))
        return false;
    if (!(options->epsilon >= 0))
        tac_refuse(g, TAC_ERR_ARGUMENT, "epsilon is %g; it must not be negative.",
                   (double)options->epsilon);
    if (options->epsilon == 0)
        options->epsilon = 1e-5F;
    return tac_check_optional(g, options->scale) && tac_check_optional(g, options->bias);
}

/* A [channels] operand, or none, as f32 that broadcasts to x. */
static tac_value per_channel(tac_value operand, tac_value x, int axis)
{
    if (!tac_check_operand(operand, x, TAC_SHAPE(tac_dim_of(x, axis))) || !tac_is_given(operand))
        return operand;
    return tac_along_axis(tac_widen(operand), axis, tac_shape_of(x).rank);
}

/* An operand, or none, as f32, having checked that it does not enlarge x. */
static tac_value per_element(tac_value operand, tac_value x)
{
    if (tac_is_given(operand) && tac_check_same_type(x, operand))
        tac_broadcast(operand, tac_shape_of(x));
    return tac_widen(operand);
}

static tac_value affine(tac_value x, tac_value scale, tac_value bias)
{
    tac_value scaled = tac_is_given(scale) ? tac_mul(x, scale) : x;
    return tac_is_given(bias) ? tac_add(scaled, bias) : scaled;
}

static tac_value normalize(tac_value x, tac_normalize_attrs attrs)
{
    tac_node node = {.op = TAC_OP_NORMALIZE, .attrs.normalize = attrs};
    return tac_emit(x.graph, node, TAC_VALUES(tac_widen(x)));
}

tac_value tac_batch_norm(tac_value x, tac_value mean, tac_value variance, int channel_axis,
                         const tac_norm_options *options)
{
    tac_graph *g = TAC_ENTER("batch_norm", x, mean, variance);
    tac_norm_options o;
    if (!read_options(x, &o, options) || !tac_resolve_axis(x, &channel_axis))
        return tac_leave(g, x);

    tac_value epsilon = tac_scalar(tac_widen(variance), o.epsilon);
    tac_value deviation = tac_sqrt(tac_add(per_channel(variance, x, channel_axis), epsilon));
    tac_value gain = tac_is_given(o.scale)
                         ? tac_div(per_channel(o.scale, x, channel_axis), deviation)
                         : tac_reciprocal(deviation);
    tac_value centered = tac_sub(tac_widen(x), per_channel(mean, x, channel_axis));
    return tac_leave_as(g, affine(centered, gain, per_channel(o.bias, x, channel_axis)), x);
}

/* Normalises each item of the batch, and each index of `axis`, by itself. */
static tac_value normalize_apart(tac_value x, int axis, float epsilon)
{
    uint32_t all = (1U << tac_shape_of(x).rank) - 1;
    return normalize(x, (tac_normalize_attrs){all & ~(1U | 1U << axis), true, epsilon});
}

static tac_value finish_channels(tac_value normal, tac_value x, int axis, const tac_norm_options *o)
{
    tac_value scale = per_channel(o->scale, x, axis), bias = per_channel(o->bias, x, axis);
    return tac_leave_as(x.graph, affine(normal, scale, bias), x);
}

tac_value tac_instance_norm(tac_value x, int channel_axis, const tac_norm_options *options)
{
    tac_graph *g = TAC_ENTER("instance_norm", x);
    tac_norm_options o;
    if (!read_options(x, &o, options) || !tac_resolve_axis(x, &channel_axis))
        return tac_leave(g, x);
    return finish_channels(normalize_apart(x, channel_axis, o.epsilon), x, channel_axis, &o);
}

tac_value tac_group_norm(tac_value x, int channel_axis, int64_t groups,
                         const tac_norm_options *options)
{
    tac_graph *g = TAC_ENTER("group_norm", x);
    tac_norm_options o;
    if (!read_options(x, &o, options) || !tac_check_rank(x, 1, TAC_MAX_RANK - 1) ||
        !tac_resolve_axis(x, &channel_axis) || !tac_check_fixed(x, channel_axis) ||
        !tac_check_range(g, "the number of groups", groups, 1, TAC_MAX_ELEMENTS))
        return tac_leave(g, x);
    tac_dim channels = tac_dim_of(x, channel_axis);
    if (channels % groups != 0)
        return tac_leave(g, tac_refuse(g, TAC_ERR_SHAPE,
                                       "%s, and %lld groups do not divide the channels on axis %d.",
                                       tac_show(x), (long long)groups, channel_axis));

    tac_shape grouped = tac_shape_of(tac_unsqueeze(x, TAC_AXES(channel_axis)));
    grouped.dims[channel_axis] = groups;
    grouped.dims[channel_axis + 1] = channels / groups;
    tac_value normal = normalize_apart(tac_reshape(x, grouped), channel_axis, o.epsilon);
    return finish_channels(tac_reshape(normal, tac_shape_of(x)), x, channel_axis, &o);
}

static tac_value norm_over(const char *call, bool center, tac_value x, tac_axes axes,
                           const tac_norm_options *options)
{
    tac_graph *g = TAC_ENTER(call, x);
    tac_norm_options o;
    uint32_t mask;
    if (!read_options(x, &o, options) || !tac_resolve_axes(x, axes, &mask))
        return tac_leave(g, x);
    tac_value normal = normalize(x, (tac_normalize_attrs){mask, center, o.epsilon});
    return tac_leave_as(g, affine(normal, per_element(o.scale, x), per_element(o.bias, x)), x);
}

tac_value tac_layer_norm(tac_value x, tac_axes axes, const tac_norm_options *options)
{
    return norm_over("layer_norm", true, x, axes, options);
}

tac_value tac_rms_norm(tac_value x, tac_axes axes, const tac_norm_options *options)
{
    return norm_over("rms_norm", false, x, axes, options);
}

tac_value tac_local_response_norm(tac_value x, int axis, int64_t before, int64_t after, float alpha,
                                  float beta, float bias)
{
    tac_graph *g = TAC_ENTER("local_response_norm", x);
    if (!tac_check_type(x, TAC_FLOATS) || !tac_check_rank(x, 1, TAC_MAX_RANK - 1) ||
        !tac_resolve_axis(x, &axis) ||
        !tac_check_range(g, "the number of neighbours", before, 0, INT32_MAX) ||
        !tac_check_range(g, "the number of neighbours", after, 0, INT32_MAX))
        return tac_leave(g, x);
    tac_value v = tac_widen(x),
              squares = tac_pad_axis(tac_mul(v, v), axis, before, after, TAC_NONE);
    tac_value windows = tac_unfold(squares, axis, before + 1 + after, 1);
    tac_value energy = tac_reduce_sum(windows, TAC_AXES(axis + 1), TAC_DROP_AXES);
    tac_value base = tac_fma(energy, tac_scalar(v, alpha), tac_scalar(v, bias));
    return tac_leave_as(g, tac_div(v, tac_pow(base, tac_scalar(v, beta))), x);
}

tac_value tac_l2_normalize(tac_value x, tac_axes axes, float epsilon)
{
    tac_graph *g = TAC_ENTER("l2_normalize", x);
    tac_check_type(x, TAC_FLOATS);
    tac_value v = tac_widen(x);
    tac_value energy = tac_reduce_sum_square(v, axes, TAC_KEEP_AXES);
    return tac_leave_as(g, tac_div(v, tac_sqrt(tac_max(energy, tac_scalar(v, epsilon)))), x);
}
