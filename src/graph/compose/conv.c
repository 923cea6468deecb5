/* Convolution, and transposed convolution as an ordinary one.
 *
 * With stride s, output q s + p of a transposed convolution meets only the taps p, p + s, p + 2 s
 * and so on. So each phase p is a plain convolution of the input, and all s of them are one with s
 * times the channels, whose results are then interleaved. */
#include "graph/compose/window.h"

/* A call's operands, channels first, with its options checked. */
typedef struct convolution {
    tac_value x, filter;
    tac_window_attrs window;
    tac_conv_options options;
    int spatial;
} convolution;

/* The filter as [first, second, spatial...], where `usual` is the layout that has that order. */
static tac_value arrange_filter(tac_value filter, tac_filter_layout layout, tac_filter_layout usual)
{
    if (layout == TAC_FILTER_DEFAULT || layout == usual)
        return filter;
    int rank = tac_shape_of(filter).rank, last = rank - 1;
    const struct {
        int outputs, inputs, spatial;
    } places[] = {
        [TAC_FILTER_OIX] = {0, 1, 2},           [TAC_FILTER_IOX] = {1, 0, 2},
        [TAC_FILTER_OXI] = {0, last, 1},        [TAC_FILTER_IXO] = {last, 0, 1},
        [TAC_FILTER_XIO] = {last, last - 1, 0}, [TAC_FILTER_XOI] = {last - 1, last, 0},
    };
    tac_axes order = {.rank = rank};
    order.dims[usual == TAC_FILTER_IOX] = places[layout].outputs;
    order.dims[usual == TAC_FILTER_OIX] = places[layout].inputs;
    for (int axis = 2; axis < rank; axis++)
        order.dims[axis] = places[layout].spatial + axis - 2;
    return tac_transpose(filter, order);
}

static bool prepare(convolution *c, const tac_conv_options *given, tac_filter_layout usual)
{
    tac_graph *g = c->x.graph;
    const tac_conv_options *o = &c->options;
    if (!tac_resolve_options(g, &c->options, sizeof c->options, given))
        return false;
    c->x = tac_channels_first(c->x, o->layout);
    int rank = tac_shape_of(c->x).rank;
    if (!tac_check_same_type(c->x, c->filter) || !tac_check_rank(c->filter, rank, rank) ||
        !tac_check_range(g, "the filter layout", o->filter_layout, 0, TAC_FILTER_XOI) ||
        !tac_check_range(g, "the number of groups", o->groups, 0, INT32_MAX))
        return false;
    for (int axis = 0; axis < rank; axis++)
        tac_check_fixed(c->filter, axis);

    c->filter = arrange_filter(c->filter, o->filter_layout, usual);
    c->spatial = rank - 2;
    c->window.groups = tac_max64(o->groups, 1);
    for (int i = 0; i < c->spatial; i++) {
        c->window.size[i] = tac_dim_of(c->filter, 2 + i);
        c->window.stride[i] = o->stride[i];
        c->window.dilation[i] = o->dilation[i];
        c->window.before[i] = o->pad_before[i];
        c->window.after[i] = o->pad_after[i];
    }
    return tac_resolve_window(g, &c->window, c->spatial, o->padding);
}

/* Where channels lie together, an output's then do too, and interleaving them moves whole pixels. A
 * group's channels must stay side by side. */
static bool goes_phase_by_phase(const convolution *c)
{
    return c->window.groups == 1;
}

/* Each element of the bias serves `phases` channels. */
static tac_value convolve(const convolution *c, tac_dim phases)
{
    tac_node node = {.op = TAC_OP_CONV, .attrs.window = c->window};
    tac_value y = tac_emit(c->x.graph, node, TAC_VALUES(c->x, c->filter));
    tac_value bias = c->options.bias;
    if (!tac_ok(y.graph) || !tac_check_operand(bias, y, TAC_SHAPE(tac_dim_of(y, 1) / phases)) ||
        !tac_is_given(bias))
        return y;
    bias = tac_repeat(bias, 0, phases, goes_phase_by_phase(c) ? TAC_REPEAT_WHOLE : TAC_REPEAT_EACH);
    return tac_add(y, tac_along_axis(bias, 1, 2 + c->spatial));
}

tac_value tac_conv(tac_value x, tac_value filter, const tac_conv_options *options)
{
    tac_graph *g = TAC_ENTER("conv", x, filter);
    convolution c = {.x = x, .filter = filter};
    if (!prepare(&c, options, TAC_FILTER_OIX))
        return tac_leave(g, x);
    for (int i = 0; i < c.spatial; i++)
        if (c.options.output_padding[i] || c.options.output_size[i])
            tac_refuse(g, TAC_ERR_ARGUMENT,
                       "output_padding and output_size are for tac_conv_transpose; leave them 0.");
    tac_pad_window(c.x, &c.window, c.options.padding);
    return tac_leave(g, tac_in_layout(convolve(&c, 1), c.options.layout));
}

/* The part of an axis of a transposed convolution that is kept. */
typedef struct extent {
    tac_dim start, size;
} extent;

static extent kept_extent(const convolution *c, int i)
{
    tac_graph *g = c->x.graph;
    const tac_conv_options *o = &c->options;
    if (!tac_check_range(g, "the output padding", o->output_padding[i], 0, INT32_MAX) ||
        !tac_check_dim(g, "the output size", o->output_size[i]))
        return (extent){0};

    tac_sliding sliding = tac_window_axis(&c->window, i);
    tac_dim inputs = tac_dim_of(c->x, 2 + i);
    tac_dim full = tac_dim_add(g, tac_windows_cover(g, sliding, inputs), o->output_padding[i]);
    extent kept = {0, tac_dim_mul(g, inputs, sliding.stride)};
    if (o->padding == TAC_PADDING_EXPLICIT) {
        kept.start = o->pad_before[i];
        kept.size = tac_dim_sub(g, full, tac_dim_add(g, kept.start, o->pad_after[i]));
    }
    if (o->output_size[i])
        kept.size = o->output_size[i];
    if (o->padding == TAC_PADDING_SAME_UPPER || o->padding == TAC_PADDING_SAME_LOWER)
        kept.start =
            tac_leading_half(g, tac_dim_max(g, tac_dim_sub(g, full, kept.size), 0), o->padding);
    if (tac_dim_is_fixed(kept.size) && kept.size < 0)
        tac_refuse(g, TAC_ERR_SHAPE, "%s, which leaves %lld outputs on spatial axis %d. Pad less.",
                   tac_show(c->x), (long long)kept.size, i);
    return kept;
}

/* [inputs, outputs / groups, spatial...] as [outputs, inputs / groups, spatial...]. */
static tac_value swap_channels(tac_value filter, int64_t groups)
{
    tac_shape swapped = tac_shape_of(filter);
    tac_dim inputs = swapped.dims[0], outputs = swapped.dims[1];
    if (inputs % groups != 0)
        return tac_refuse(filter.graph, TAC_ERR_SHAPE,
                          "%s, and %lld groups do not divide its %lld inputs.", tac_show(filter),
                          (long long)groups, (long long)inputs);
    tac_shape grouped = tac_shape_of(tac_unsqueeze(filter, TAC_AXES(0)));
    grouped.dims[0] = groups;
    grouped.dims[1] = swapped.dims[1] = inputs / groups;
    swapped.dims[0] = tac_dim_mul(filter.graph, outputs, groups);
    return tac_reshape(tac_move_axis(tac_reshape(filter, grouped), 2, 1), swapped);
}

/* Deals the taps of one axis out to `stride` times as many output channels. */
static tac_value deal_phases(tac_value filter, int axis, int64_t stride)
{
    tac_shape dealt = tac_shape_of(filter);
    int64_t length = dealt.dims[axis], taps = tac_ceil_div(length, stride);
    tac_shape split = tac_shape_of(tac_unsqueeze(filter, TAC_AXES(axis)));
    split.dims[axis] = dealt.dims[axis] = taps;
    split.dims[axis + 1] = stride;
    dealt.dims[0] = tac_dim_mul(filter.graph, dealt.dims[0], stride);
    tac_value whole = tac_pad_axis(filter, axis, 0, taps * stride - length, TAC_NONE);
    return tac_reshape(tac_move_axis(tac_reshape(whole, split), axis + 1, 1), dealt);
}

/* Makes spatial axis i that of an ordinary convolution, padded to give just the frames of `stride`
 * outputs that `kept` touches. Returns where `kept` then starts. */
static tac_dim untranspose_axis(convolution *c, int i, extent kept)
{
    tac_graph *g = c->x.graph;
    tac_window_attrs *w = &c->window;
    int64_t stride = w->stride[i];
    if (stride > 1) {
        c->filter = tac_dilate(c->filter, 2 + i, w->dilation[i]);
        c->filter = deal_phases(c->filter, 2 + i, stride);
        w->size[i] = tac_dim_of(c->filter, 2 + i);
        w->stride[i] = w->dilation[i] = 1;
    }
    c->filter = tac_reverse(c->filter, TAC_AXES(2 + i));

    int64_t reach = tac_window_axis(w, i).span - 1;
    tac_dim skipped = tac_dim_min(g, tac_dim_div(g, kept.start, stride), reach);
    tac_dim start = tac_dim_sub(g, kept.start, tac_dim_mul(g, skipped, stride));
    /* Counted from the input's end, so that a flexible length cancels. */
    tac_dim past = tac_dim_sub(g, tac_dim_add(g, kept.start, kept.size),
                               tac_dim_mul(g, tac_dim_of(c->x, 2 + i), stride));
    w->before[i] = tac_dim_sub(g, reach, skipped);
    w->after[i] = tac_dim_max(g, tac_dim_div(g, tac_dim_add(g, past, stride - 1), stride), 0);
    return start;
}

/* [outputs * phases, ...] as [phases * outputs, ...]. */
static tac_value put_phases_first(tac_value filter, tac_dim outputs, tac_dim phases)
{
    tac_shape shape = tac_shape_of(filter),
              split = tac_shape_of(tac_unsqueeze(filter, TAC_AXES(0)));
    split.dims[0] = outputs;
    split.dims[1] = phases;
    return tac_reshape(tac_move_axis(tac_reshape(filter, split), 1, 0), shape);
}

/* [batch, outputs and phases..., frames...] as [batch, outputs, frames * phases...]. */
static tac_value interleave(const convolution *c, tac_value y, tac_dim outputs,
                            const int64_t *phases)
{
    int channel = goes_phase_by_phase(c) ? 1 + c->spatial : 1;
    tac_shape merged = tac_shape_of(y), split = {2 + 2 * c->spatial, {merged.dims[0]}};
    tac_axes order = {split.rank, {0, channel}};
    merged.dims[1] = split.dims[channel] = outputs;
    for (int i = 0; i < c->spatial; i++) {
        int phase = 1 + (channel == 1) + i, frame = 2 + c->spatial + i;
        split.dims[phase] = phases[i];
        split.dims[frame] = merged.dims[2 + i];
        order.dims[2 + 2 * i] = frame;
        order.dims[3 + 2 * i] = phase;
        merged.dims[2 + i] = tac_dim_mul(y.graph, merged.dims[2 + i], phases[i]);
    }
    return tac_reshape(tac_transpose(tac_reshape(y, split), order), merged);
}

tac_value tac_conv_transpose(tac_value x, tac_value filter, const tac_conv_options *options)
{
    tac_graph *g = TAC_ENTER("conv_transpose", x, filter);
    convolution c = {.x = x, .filter = filter};
    if (!prepare(&c, options, TAC_FILTER_IOX) || !tac_check_size(c.x, 1, tac_dim_of(c.filter, 0)))
        return tac_leave(g, x);

    const tac_window_attrs given = c.window;
    c.filter = swap_channels(c.filter, given.groups);
    tac_dim outputs = tac_dim_of(c.filter, 0), phases = 1;
    extent kept[TAC_MAX_SPATIAL] = {0};
    for (int i = 0; i < c.spatial && tac_ok(g); i++) {
        kept[i] = kept_extent(&c, i);
        kept[i].start = untranspose_axis(&c, i, kept[i]);
        phases = tac_dim_mul(g, phases, given.stride[i]);
    }
    if (phases > 1 && outputs > 1 && goes_phase_by_phase(&c))
        c.filter = put_phases_first(c.filter, outputs, phases);
    tac_value y = convolve(&c, phases);
    if (phases > 1)
        y = interleave(&c, y, outputs, given.stride);
    for (int i = 0; i < c.spatial && tac_ok(g); i++)
        if (tac_dim_of(y, 2 + i) != kept[i].size)
            y = tac_narrow(y, 2 + i, kept[i].start, kept[i].size);
    return tac_leave(g, tac_in_layout(y, c.options.layout));
}
