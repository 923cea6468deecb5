/* Finite impulse responses, as ordinary convolutions: the caller's own, and those that change the
 * rate. The compiler decides how to compute them. */
#include "graph/compose/compose.h"

#include <math.h>
#include <tactus/dsp.h>

/* x as [batch, channels, time]. The channels are the last of its other axes, or else there is one.
 * `axis` is not negative. */
static tac_value as_lines(tac_value x, int axis, bool has_channels)
{
    int last = tac_shape_of(x).rank - 1;
    x = tac_move_axis(x, axis, last);
    tac_shape lines = TAC_SHAPE(1, has_channels ? tac_dim_of(x, last - 1) : 1, tac_dim_of(x, last));
    for (int i = 0; i < last - has_channels; i++)
        lines.dims[0] = tac_dim_mul(x.graph, lines.dims[0], tac_dim_of(x, i));
    return tac_reshape(x, lines);
}

/* Undoes that for a result, whose channels and length may differ from x's. */
static tac_value from_lines(tac_value y, tac_value x, int axis, bool has_channels)
{
    int last = tac_shape_of(x).rank - 1;
    tac_shape shape = tac_shape_of(tac_move_axis(x, axis, last));
    if (!tac_ok(y.graph))
        return y;
    if (has_channels)
        shape.dims[last - 1] = tac_dim_of(y, 1);
    shape.dims[last] = tac_dim_of(y, 2);
    return tac_move_axis(tac_reshape(y, shape), last, axis);
}

tac_value tac_fir(tac_value x, tac_value taps, int axis)
{
    tac_graph *g = TAC_ENTER("fir", x, taps);
    if (!tac_check_type(x, TAC_FLOATS) || !tac_check_same_type(x, taps) ||
        !tac_resolve_axis(x, &axis) || !tac_check_rank(taps, 1, tac_shape_of(x).rank > 1 ? 2 : 1))
        return tac_leave(g, x);

    /* One row serves every channel as it does a batch. */
    tac_dim rows = tac_shape_of(taps).rank == 2 ? tac_dim_of(taps, 0) : 1;
    tac_value lines = as_lines(x, axis, rows != 1);
    tac_dim channels = tac_dim_of(lines, 1);
    if (channels != 1 && channels != rows)
        tac_refuse(g, TAC_ERR_SHAPE, "%s and %s. Give one row of taps, or one for each channel.",
                   tac_show(x), tac_show(taps));
    tac_value filter = tac_reshape(taps, TAC_SHAPE(rows, 1, tac_dim_of(taps, -1)));
    tac_value y =
        tac_conv(lines, tac_reverse(filter, TAC_AXES(2)),
                 TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_CAUSAL, .groups = channels));
    return tac_leave(g, from_lines(y, x, axis, rows != 1));
}

/* The low-pass filter of a change of rate reaches so many frames of the lower rate each way. */
enum { REACH = 32, GREATEST_FACTOR = 16 };
#define KAISER_BETA 9.2

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-17 * sum; k++)
        sum += term *= x * x / (4.0 * k * k);
    return sum;
}

/* A sinc under a Kaiser window, which is 6 dB down at half the lower rate. */
static tac_value low_pass(tac_value like, int factor, double gain)
{
    double taps[2 * REACH * GREATEST_FACTOR + 1];
    int middle = REACH * factor;
    for (int i = 0; i <= middle; i++) {
        double angle = acos(-1) * i / factor, edge = (double)i / middle;
        double window = bessel_i0(KAISER_BETA * sqrt(1 - edge * edge)) / bessel_i0(KAISER_BETA);
        taps[middle - i] = taps[middle + i] = gain * window * (i ? sin(angle) / angle : 1);
    }
    tac_tensor data = tac_tensor_wrap(taps, TAC_F64, TAC_SHAPE(1, 1, 2 * middle + 1));
    return tac_fold(tac_cast(tac_constant(like.graph, data), tac_dtype_of(like)));
}

static tac_value change_rate(tac_value x, int factor, int axis, bool up)
{
    tac_graph *g = x.graph;
    if (!tac_check_type(x, TAC_FLOATS) || !tac_resolve_axis(x, &axis) ||
        !tac_check_range(g, "the factor", factor, 1, GREATEST_FACTOR) || factor == 1)
        return tac_leave(g, x);
    tac_value lines = tac_widen(as_lines(x, axis, false));
    tac_dim middle = (tac_dim)REACH * factor;
    tac_conv_options o = {sizeof o, .stride = {factor}, .pad_before = {middle},
                          .pad_after = {up ? middle + 1 - factor : middle}};
    tac_value y = up ? tac_conv_transpose(lines, low_pass(lines, factor, 1), &o)
                     : tac_conv(lines, low_pass(lines, factor, 1.0 / factor), &o);
    return tac_leave_as(g, from_lines(y, x, axis, false), x);
}

tac_value tac_upsample(tac_value x, int factor, int axis)
{
    TAC_ENTER("upsample", x);
    return change_rate(x, factor, axis, true);
}

tac_value tac_downsample(tac_value x, int factor, int axis)
{
    TAC_ENTER("downsample", x);
    return change_rate(x, factor, axis, false);
}
