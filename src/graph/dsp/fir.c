/* A finite impulse response, as an ordinary convolution. The compiler decides how to compute it. */
#include "graph/compose/compose.h"

#include <tactus/dsp.h>

tac_value tac_fir(tac_value x, tac_value taps, int axis)
{
    tac_graph *g = TAC_ENTER("fir", x, taps);
    if (!tac_check_type(x, TAC_FLOATS) || !tac_check_same_type(x, taps) ||
        !tac_resolve_axis(x, &axis) || !tac_check_rank(taps, 1, tac_shape_of(x).rank > 1 ? 2 : 1))
        return tac_leave(g, x);
    int last = tac_shape_of(x).rank - 1;
    tac_value signal = tac_move_axis(x, axis, last);
    tac_shape shape = tac_shape_of(signal);

    /* One filter serves every channel as it does a batch. */
    tac_dim rows = tac_shape_of(taps).rank == 2 ? tac_dim_of(taps, 0) : 1;
    tac_dim channels = rows == 1 ? 1 : shape.dims[last - 1];
    if (channels != 1 && channels != rows)
        return tac_leave(g, tac_refuse(g, TAC_ERR_SHAPE,
                                       "%s and %s. Give one row of taps, or one for each channel.",
                                       tac_show(x), tac_show(taps)));
    tac_dim batch = 1;
    for (int i = 0; i < last - (rows != 1); i++)
        batch = tac_dim_mul(g, batch, shape.dims[i]);
    signal = tac_reshape(signal, TAC_SHAPE(batch, channels, shape.dims[last]));
    tac_value filter = tac_reshape(taps, TAC_SHAPE(rows, 1, tac_dim_of(taps, -1)));
    tac_value y =
        tac_conv(signal, tac_reverse(filter, TAC_AXES(2)),
                 TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_CAUSAL, .groups = channels));

    if (rows != 1)
        shape.dims[last - 1] = rows;
    return tac_leave(g, tac_move_axis(tac_reshape(y, shape), last, axis));
}
