#include "graph/compose/compose.h"

static tac_value convert(tac_value x, tac_dtype dtype)
{
    return tac_dtype_of(x) == dtype ? x : tac_cast(x, dtype);
}

tac_value tac_widen(tac_value x)
{
    return tac_dtype_of(x) == TAC_F16 ? tac_cast(x, TAC_F32) : x;
}

tac_value tac_leave_as(tac_graph *g, tac_value result, tac_value like)
{
    return tac_leave(g, tac_ok(g) ? convert(result, tac_dtype_of(like)) : result);
}

bool tac_check_operand(tac_value value, tac_value like, tac_shape shape)
{
    if (!tac_check_optional(like.graph, value))
        return false;
    if (!tac_is_given(value))
        return true;
    bool fits = tac_check_same_type(like, value) && tac_check_rank(value, shape.rank, shape.rank);
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = tac_check_size(value, axis, shape.dims[axis]);
    return fits;
}

tac_value tac_move_axis(tac_value x, int from, int to)
{
    if (from == to)
        return x;
    tac_axes order = {.rank = tac_shape_of(x).rank};
    for (int axis = 0, next = 0; axis < order.rank; axis++) {
        if (axis != to && next == from)
            next++;
        order.dims[axis] = axis == to ? from : next++;
    }
    return tac_transpose(x, order);
}

tac_value tac_prepend_axes(tac_value x, int rank)
{
    tac_shape own = tac_shape_of(x), shape = {.rank = rank};
    for (int back = 1; back <= rank; back++)
        shape.dims[rank - back] = back <= own.rank ? own.dims[own.rank - back] : 1;
    return tac_reshape(x, shape);
}

tac_value tac_along_axis(tac_value vector, int axis, int rank)
{
    tac_shape shape = {rank - axis, {tac_dim_of(vector, 0), 1, 1, 1, 1, 1, 1, 1}};
    return shape.rank == 1 ? vector : tac_reshape(vector, shape);
}

tac_value tac_pad_axis(tac_value x, int axis, tac_dim before, tac_dim after, tac_value value)
{
    if (before == 0 && after == 0)
        return x;
    tac_shape first = {.rank = tac_shape_of(x).rank}, last = first;
    first.dims[axis] = before;
    last.dims[axis] = after;
    return tac_pad(x, first, last, TAC_OPTIONS(tac_pad_options, .value = value));
}

tac_value tac_dilate(tac_value filter, int axis, int64_t dilation)
{
    if (dilation == 1)
        return filter;
    tac_shape shape = tac_shape_of(filter);
    shape.dims[axis] *= dilation;
    tac_value taps = tac_unsqueeze(filter, TAC_AXES(axis + 1));
    tac_value spaced = tac_reshape(tac_pad_axis(taps, axis + 1, 0, dilation - 1, TAC_NONE), shape);
    return tac_narrow(spaced, axis, 0, shape.dims[axis] - dilation + 1);
}

/* Broadcasts along a new axis beside `axis`; the rank must leave room for it. */
static tac_value stack_copies(tac_value x, int axis, tac_dim times, tac_repetition how)
{
    int copies = how == TAC_REPEAT_EACH ? axis + 1 : axis;
    tac_value once = tac_unsqueeze(x, TAC_AXES(copies));
    tac_shape shape = tac_shape_of(once);
    shape.dims[copies] = times;
    return tac_broadcast(once, shape);
}

tac_value tac_repeat(tac_value x, int axis, tac_dim times, tac_repetition how)
{
    tac_graph *g = x.graph;
    if (times == 1 || !tac_ok(g))
        return x;
    tac_shape shape = tac_shape_of(x), longer = shape;
    longer.dims[axis] = tac_dim_mul(g, shape.dims[axis], times);
    if (shape.dims[axis] == 1)
        return tac_broadcast(x, longer);
    if (shape.rank < TAC_MAX_RANK)
        return tac_reshape(stack_copies(x, axis, times, how), longer);

    tac_shape flat = TAC_SHAPE(1, shape.dims[axis], 1);
    for (int i = 0; i < shape.rank; i++) {
        tac_dim *side = &flat.dims[i < axis ? 0 : 2];
        *side = i == axis ? *side : tac_dim_mul(g, *side, shape.dims[i]);
    }
    return tac_reshape(stack_copies(tac_reshape(x, flat), 1, times, how), longer);
}

/* Cut into pieces of one hop, piece j of a frame lands j hops after the frame's start. */
tac_value tac_overlap_add(tac_value frames, int64_t hop)
{
    tac_graph *g = frames.graph;
    if (!tac_ok(g))
        return frames;
    tac_shape shape = tac_shape_of(frames);
    int within = shape.rank - 1, across = within - 1;
    int64_t length = shape.dims[within], pieces = tac_ceil_div(length, hop);
    if (!tac_check_range(g, "the number of frames that overlap", pieces, 1, TAC_MAX_OVERLAP))
        return frames;

    int64_t spare = pieces * hop - length;
    tac_dim hops = tac_dim_add(g, shape.dims[across], pieces - 1);
    tac_value padded = tac_pad_axis(frames, within, 0, spare, TAC_NONE), sum = TAC_NONE;
    padded = tac_pad_axis(padded, across, pieces - 1, pieces - 1, TAC_NONE);
    for (int64_t j = 0; j < pieces; j++) {
        tac_value piece = tac_narrow(padded, within, j * hop, hop);
        piece = tac_narrow(piece, across, pieces - 1 - j, hops);
        sum = j == 0 ? piece : tac_add(sum, piece);
    }
    shape.rank--;
    shape.dims[across] = tac_dim_mul(g, hops, hop);
    tac_value signal = tac_reshape(sum, shape);
    return spare ? tac_slice_axis(signal, across, 0, -spare) : signal;
}
