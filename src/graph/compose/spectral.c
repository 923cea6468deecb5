/* Fourier transforms, whole and short-time. */
#include "graph/compose/compose.h"

static tac_value cut_or_pad(tac_value x, int axis, int64_t size)
{
    tac_dim present = tac_dim_of(x, axis);
    if (present > size)
        return tac_narrow(x, axis, 0, size);
    return tac_pad_axis(x, axis, 0, size - present, TAC_NONE);
}

tac_value tac_dft(tac_value x, int axis, const tac_dft_options *options)
{
    tac_graph *g = TAC_ENTER("dft", x);
    tac_dft_options o;
    if (!tac_resolve_options(g, &o, sizeof o, options) || !tac_check_type(x, TAC_FLOATS) ||
        !tac_check_rank(x, 2, TAC_MAX_RANK) || !tac_resolve_axis(x, &axis) ||
        !tac_check_fixed(x, axis))
        return tac_leave(g, x);
    int signal_axis = tac_shape_of(x).rank - 2;
    if (axis > signal_axis)
        return tac_leave(g, tac_refuse(g, TAC_ERR_ARGUMENT,
                                       "%s, and its last axis holds real and imaginary parts. "
                                       "Transform another, or add one with tac_unsqueeze.",
                                       tac_show(x)));

    bool from_half = o.inverse && o.one_sided;
    int64_t size = tac_dim_of(x, axis), length = o.length;
    if (length == 0)
        length = from_half ? 2 * (size - 1) : size;
    if (!tac_check_range(g, "the length", length, 1, INT32_MAX))
        return tac_leave(g, x);

    tac_value signal = cut_or_pad(tac_widen(x), axis, from_half ? length / 2 + 1 : length);
    tac_node node = {.op = TAC_OP_DFT, .attrs.dft = {length, o.inverse, o.one_sided}};
    tac_value y = tac_emit(g, node, TAC_VALUES(tac_move_axis(signal, axis, signal_axis)));
    return tac_leave_as(g, tac_move_axis(y, signal_axis, axis), x);
}

static bool check_framing(tac_value x, tac_value window, int64_t hop)
{
    return tac_check_type(x, TAC_FLOATS) && tac_check_same_type(x, window) &&
           tac_check_rank(window, 1, 1) && tac_check_fixed(window, 0) &&
           tac_check_range(x.graph, "the window's length", tac_dim_of(window, 0), 1, INT32_MAX) &&
           tac_check_range(x.graph, "the hop", hop, 1, INT32_MAX);
}

tac_value tac_stft(tac_value signal, tac_value window, int64_t hop)
{
    tac_graph *g = TAC_ENTER("stft", signal, window);
    if (!check_framing(signal, window, hop) || !tac_check_rank(signal, 1, TAC_MAX_RANK - 2))
        return tac_leave(g, signal);
    tac_value frames = tac_unfold(signal, -1, tac_dim_of(window, 0), hop);
    tac_value shaped = tac_unsqueeze(tac_mul(tac_widen(frames), tac_widen(window)), TAC_AXES(-1));
    tac_value spectrum = tac_dft(shaped, -2, TAC_OPTIONS(tac_dft_options, .one_sided = true));
    return tac_leave_as(g, spectrum, signal);
}

tac_value tac_inverse_stft(tac_value spectrum, tac_value window, int64_t hop)
{
    tac_graph *g = TAC_ENTER("inverse_stft", spectrum, window);
    if (!check_framing(spectrum, window, hop) || !tac_check_rank(spectrum, 3, TAC_MAX_RANK))
        return tac_leave(g, spectrum);
    tac_dft_options inverse = {sizeof inverse, tac_dim_of(window, 0), true, true};
    tac_check_size(spectrum, tac_shape_of(spectrum).rank - 2, inverse.length / 2 + 1);
    tac_value frames = tac_squeeze(tac_dft(tac_widen(spectrum), -2, &inverse), TAC_AXES(-1));
    return tac_leave_as(g, tac_overlap_add(tac_mul(frames, tac_widen(window)), hop), spectrum);
}
