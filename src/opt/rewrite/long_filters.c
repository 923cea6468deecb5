#include "opt/rewrite/long_filters.h"

#include "graph/compose/compose.h"

/* Shorter windows gain too little to pay for their larger weights, and so do sparser ones. */
enum { FEWEST_TAPS = 64, GREATEST_DILATION = 16, FIRST_SPATIAL = 2 };

int64_t tac_partition_for(const tac_kernel *kernel, const tac_long_conv *conv, int64_t frames)
{
    const tac_window_attrs *w = &conv->window;
    int i = conv->axis - FIRST_SPATIAL;
    tac_shape filter = tac_shape_of(conv->filter), x = tac_shape_of(conv->x);
    if (!kernel || w->size[i] < FEWEST_TAPS || w->dilation[i] > GREATEST_DILATION ||
        !tac_is_vector_float(tac_dtype_of(conv->x)) || tac_fixed_count(conv->filter) <= 0)
        return 0;

    tac_fft_conv_problem p = {.groups = w->groups,
                              .inputs = tac_fixed_product(&filter, 1, filter.rank) / w->size[i],
                              .outputs = filter.dims[0] / w->groups,
                              .taps = tac_window_axis(w, i).span - (frames ? 0 : TAC_FFT_CONV_LAG),
                              .streams = frames == 0,
                              .frames = tac_times(frames, w->stride[i]),
                              .filter_varies = !tac_known_data(conv->filter, NULL)};
    /* A stream's filter is transformed once, and its memory has a fixed size. */
    x.dims[conv->axis] = 1;
    if (p.streams && (p.filter_varies || tac_fixed_product(&x, 0, x.rank) < 0 ||
                      w->stride[i] + w->dilation[i] > TAC_FFT_CONV_LAG))
        return 0;

    /* The plain convolution skips the taps that meet only padding. */
    int64_t reach = x.rank == 3 && tac_dim_of(conv->x, 2) >= 0 ? tac_dim_of(conv->x, 2) : p.taps;
    double taps = (double)tac_min64(p.taps, reach) / (double)w->dilation[i] / (double)w->stride[i];
    return tac_choose_partition(kernel, &p, (double)p.inputs * (double)p.outputs * taps);
}

/* Splits an axis of x into the windows along it and the taps of each. */
static tac_value unfold_taps(tac_value x, const tac_window_attrs *w, int i, int axis)
{
    x = tac_pad_axis(x, axis, w->before[i], w->after[i], TAC_NONE);
    x = tac_unfold(x, axis, tac_window_axis(w, i).span, w->stride[i]);
    return tac_sliced_along(x, axis + 1, (tac_axis_range){0, w->size[i], w->dilation[i]});
}

/* x as [batch, windows..., channels, taps..., time], for those of the other spatial axes. */
static tac_value unfold_other_axes(const tac_long_conv *conv)
{
    int others = tac_rank_of(conv->x) - FIRST_SPATIAL - 1;
    tac_value x = tac_move_axis(conv->x, conv->axis, FIRST_SPATIAL + others);
    for (int k = 0; k < others; k++) {
        int axis = FIRST_SPATIAL + 2 * k, i = k + (FIRST_SPATIAL + k >= conv->axis);
        x = tac_move_axis(unfold_taps(x, &conv->window, i, axis), axis, 1 + k);
    }
    return x;
}

static tac_value as_filter_of_one_axis(const tac_long_conv *conv, bool streams)
{
    int last = tac_rank_of(conv->filter) - 1;
    tac_value filter = tac_move_axis(tac_widen(conv->filter), conv->axis, last);
    filter = tac_reshape(filter, TAC_SHAPE(tac_dim_of(filter, 0), -1, tac_dim_of(filter, last)));
    filter = tac_dilate(filter, 2, conv->window.dilation[conv->axis - FIRST_SPATIAL]);
    return tac_fold(streams ? tac_slice_axis(filter, 2, 0, -TAC_FFT_CONV_LAG) : filter);
}

tac_value tac_convolve_by_fft(const tac_long_conv *conv, tac_fft_conv_attrs attrs, tac_dim length)
{
    tac_graph *g = conv->x.graph;
    int last = tac_rank_of(conv->x) - 1, channel_axis = last - 1;
    tac_value filter = as_filter_of_one_axis(conv, attrs.streams), x = unfold_other_axes(conv);
    tac_shape shape = tac_shape_of(x);
    tac_dim batch = tac_count_along(g, shape, (1U << channel_axis) - 1);
    attrs.groups = conv->window.groups;
    x = tac_reshaped(tac_widen(x),
                     TAC_SHAPE(batch, tac_dim_of(filter, 1) * attrs.groups, tac_dim_of(x, -1)));

    tac_node node = {.op = TAC_OP_FFT_CONV,
                     .shape = TAC_SHAPE(batch, tac_dim_of(filter, 0), length),
                     .attrs.fft_conv = attrs};
    shape.rank = last + 1;
    shape.dims[channel_axis] = node.shape.dims[1];
    shape.dims[last] = length;
    tac_value y = tac_reshaped(tac_emit(g, node, TAC_VALUES(x, filter)), shape);
    return tac_move_axis(tac_move_axis(y, channel_axis, 1), last, conv->axis);
}
