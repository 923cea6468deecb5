/* Rewrites a resize along time. Its outputs repeat their pattern with each period of the ratio, so
 * the nearest filter is a gather, and any other a product of windows with one period's weights. */
#include "graph/compose/compose.h"
#include "opt/rewrite/stream/stream.h"

/* No filter reaches further than this many periods. */
enum { MARGIN = 4, PERIODS = 2 * MARGIN + 1, LARGEST_PERIOD = 1 << 17 };

/* `up` outputs for each `down` inputs. */
typedef struct resizing {
    tac_sampling how;
    int64_t up, down;
    tac_dim outputs;
} resizing;

/* Output i lies at (2 * down * i + offset) / (2 * up). */
static tac_value pick_nearest(tac_value x, int axis, const resizing *r)
{
    const int64_t rounding[] = {[TAC_NEAREST_HALF_DOWN] = r->up - 1,
                                [TAC_NEAREST_HALF_UP] = r->up,
                                [TAC_NEAREST_FLOOR] = 0,
                                [TAC_NEAREST_CEIL] = 2 * r->up - 1};
    int64_t offset =
        (r->how.grid == TAC_GRID_ASYMMETRIC ? 0 : r->down - r->up) + rounding[r->how.rounding];
    tac_graph *g = x.graph;
    tac_value i = tac_iota(g, r->outputs);
    tac_value place =
        tac_fma(i, tac_scalar(i, (double)(2 * r->down)), tac_scalar(i, (double)offset));
    place = tac_div(tac_max(place, tac_scalar(i, 0)), tac_scalar(i, (double)(2 * r->up)));
    tac_dim last = tac_dim_sub(g, tac_dim_of(x, axis), 1);
    return tac_gather(x, tac_min(place, tac_from_dims(g, &last, 1)), axis);
}

/* One period's outputs, from `early` before the first, are a product with these [taps, up]. The
 * first tap lies `before` the first input. */
typedef struct polyphase {
    tac_value weights;
    int64_t before, early;
    bool renormalises; /* At the ends. With two taps, that is the same as to repeat the edge. */
} polyphase;

/* Samples two periods, far from the ends, and cuts them where the last tap moves on: outputs that
 * wait for the same input then come out together. */
static polyphase sample_period(tac_graph *g, const resizing *r)
{
    int64_t width = PERIODS * r->down, rows = 2 * r->up;
    float *table = tac_graph_scratch(g, width * (rows + 1), sizeof *table);
    if (!table)
        return (polyphase){.weights = tac_value_at(g, 0)};
    float *taps = table + width * rows;
    tac_sampler sampler;
    tac_sampler_start(&sampler, &r->how, width, PERIODS * r->up, NULL);
    sampler.next = (MARGIN - 1) * r->up;
    int64_t end = 0, first = width, row = 0;
    for (; row < rows; row++) {
        int64_t at = tac_sampler_next(&sampler, taps, 1), count = sampler.taps;
        while (count > 1 && taps[count - 1] == 0)
            count--;
        if (row > r->up && at + count > end)
            break;
        end = tac_max64(end, at + count);
        memcpy(table + row * width + at, taps, (size_t)count * sizeof *taps);
    }
    const float *period = table + (row - r->up) * width;
    for (int64_t i = 0; i < r->up * width; i++)
        first = period[i] != 0 ? tac_min64(first, i % width) : first;
    tac_tensor weights = tac_tensor_wrap_strided(
        period + first, TAC_F32, TAC_SHAPE(end - first, r->up), TAC_SHAPE(1, width));
    polyphase found = {tac_constant(g, weights), MARGIN * r->down - first, rows - row,
                       r->how.exclude_outside && sampler.taps > 2};
    tac_release(&g->pool.allocator, table);
    return found;
}

/* Along the last axis. */
static tac_value filter_by_phases(tac_value x, const resizing *r, const polyphase *p,
                                  tac_pad_mode mode)
{
    tac_graph *g = x.graph;
    tac_shape shape = tac_shape_of(x), before = {.rank = shape.rank}, after = before;
    int last = shape.rank - 1;
    tac_sliding window = {tac_dim_of(p->weights, 0), r->down};
    tac_dim periods = tac_dim_div(g, tac_dim_add(g, r->outputs, p->early + r->up - 1), r->up);
    before.dims[last] = p->before;
    after.dims[last] =
        tac_padding_for(g, window, tac_dim_add(g, shape.dims[last], p->before), periods);
    x = tac_pad(x, before, after, TAC_OPTIONS(tac_pad_options, .mode = mode));
    tac_value y = tac_matmul(tac_unfold(x, last, window.span, window.stride), p->weights);
    shape.dims[last] = tac_dim_mul(g, tac_dim_of(y, last), r->up);
    return tac_sliced_along(tac_reshape(y, shape), last, (tac_axis_range){p->early, r->outputs, 1});
}

static tac_value interpolate(tac_value x, int axis, const resizing *r)
{
    int last = tac_rank_of(x) - 1;
    polyphase p = sample_period(x.graph, r);
    x = tac_move_axis(x, axis, last);
    if (!p.renormalises)
        return tac_move_axis(filter_by_phases(x, r, &p, TAC_PAD_EDGE), last, axis);
    tac_value ones = tac_broadcast(tac_scalar(x, 1), TAC_SHAPE(tac_dim_of(x, last)));
    tac_value y = tac_div(filter_by_phases(x, r, &p, TAC_PAD_CONSTANT),
                          filter_by_phases(ones, r, &p, TAC_PAD_CONSTANT));
    return tac_move_axis(y, last, axis);
}

/* Aligned corners are an asymmetric grid, whose ratio is that of the gaps between frames. */
static tac_ratio find_ratio(tac_streamer *s, tac_sampling *how, tac_dim inputs, tac_dim outputs)
{
    if (how->grid == TAC_GRID_ALIGN_CORNERS) {
        how->grid = TAC_GRID_ASYMMETRIC;
        return tac_length_ratio(s, tac_dim_sub(s->g, outputs, 1), tac_dim_sub(s->g, inputs, 1));
    }
    return how->scale > 0 ? tac_ratio_behind((float)how->scale, LARGEST_PERIOD)
                          : tac_length_ratio(s, outputs, inputs);
}

/* The resize of the other axis alone, if it has one. */
static tac_value resize_frames(tac_value x, tac_node node, int other)
{
    tac_resize_attrs *resize = &node.attrs.resize;
    if (resize->axis_count == 1)
        return tac_cast(x, TAC_F32);
    node.shape.dims[resize->axes[!other]] = tac_dim_of(x, resize->axes[!other]);
    resize->axis_count = 1;
    resize->axes[0] = resize->axes[other];
    resize->scales[0] = resize->scales[other];
    return tac_rebuild(x.graph, &node, (tac_value[]){x, TAC_NONE}, node.input_count);
}

tac_value tac_resize_by_windows(tac_streamer *s, tac_value value)
{
    const tac_node node = *tac_node_of(value);
    tac_value x = tac_operand(value, 0);
    int axis = tac_time_axis_of(s, &node.shape, 0), place = node.attrs.resize.axes[0] != axis;
    if (axis < 0)
        axis = tac_time_axis_of(s, &tac_node_of(x)->shape, 0);
    if (axis < 0 || !tac_works_along(&node, axis))
        return value;

    resizing r = {.how = tac_sampling_of(&node, place), .outputs = node.shape.dims[axis]};
    bool aligns_corners = r.how.grid == TAC_GRID_ALIGN_CORNERS;
    if (tac_operand(value, TAC_RESIZE_REGION).id || r.how.grid == TAC_GRID_CROP_AND_RESIZE ||
        node.attrs.resize.ceiling != 0 || (aligns_corners && tac_filter_stretches(&r.how)))
        return tac_cannot_stream(s, "its region, or its other options, need the whole signal.")
            .block;
    tac_ratio ratio = find_ratio(s, &r.how, tac_dim_of(x, axis), r.outputs);
    if (!ratio.denominator)
        return tac_cannot_stream(s,
                                 "from %s frames to %s%s, where a frame lands depends on the "
                                 "signal's length. Resize by a fixed factor%s.",
                                 tac_show_dim(s->g, tac_dim_of(x, axis)),
                                 tac_show_dim(s->g, r.outputs),
                                 aligns_corners ? " with aligned corners" : "",
                                 aligns_corners ? ", without aligning them" : ", then crop or pad")
            .block;
    r.up = ratio.numerator;
    r.down = ratio.denominator;
    r.how.scale = 0;
    if (tac_size_apply(TAC_DIM_MUL, r.up, r.down) > LARGEST_PERIOD)
        return tac_cannot_stream(s,
                                 "the terms of its ratio, %lld / %lld, may multiply to %d at most.",
                                 (long long)r.up, (long long)r.down, LARGEST_PERIOD)
            .block;
    x = resize_frames(x, node, !place);
    return r.how.filter == TAC_RESIZE_NEAREST ? pick_nearest(x, axis, &r)
                                              : interpolate(x, axis, &r);
}
