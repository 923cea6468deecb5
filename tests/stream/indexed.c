#include "indexed.h"

static tac_value number(tac_value like, int64_t whole)
{
    return tac_scalar(like, (double)whole);
}

tac_value counting(tac_graph *g, tac_dim count, int64_t start, int64_t step)
{
    tac_value i = tac_iota(g, count);
    return tac_fma(i, number(i, step), number(i, start));
}

tac_value within_frames(tac_value indices, tac_value x)
{
    tac_dim last = tac_dim_sub(x.graph, tac_dim_of(x, 2), 1);
    return tac_min(tac_max(indices, number(indices, 0)), tac_from_dims(x.graph, &last, 1));
}

tac_value pad_by_mode(tac_value x, tac_dim before, tac_dim after, tac_pad_mode mode)
{
    return tac_pad(x, TAC_SHAPE(0, 0, before), TAC_SHAPE(0, 0, after),
                   TAC_OPTIONS(tac_pad_options, .mode = mode));
}

tac_value window_places(tac_value x, int64_t taps, int64_t dilation, int64_t hop)
{
    tac_graph *g = x.graph;
    tac_dim starts = tac_dim_sub(g, tac_dim_of(x, 2), (taps - 1) * dilation);
    tac_dim count = tac_dim_max(g, tac_dim_div(g, tac_dim_add(g, starts, hop - 1), hop), 0);
    return tac_add(tac_unsqueeze(counting(g, count, 0, hop), TAC_AXES(1)),
                   counting(g, taps, 0, dilation));
}

tac_value overlap_add(tac_value x, test_random *r, tac_value places)
{
    tac_value frames = tac_gather(x, places, 2);
    frames = tac_mul(frames, weights_like(x, r, TAC_SHAPE(tac_dim_of(places, 1))));
    tac_value base = random_bits(r) % 2 ? x : tac_broadcast(tac_scalar(x, 0), tac_shape_of(x));
    return tac_scatter(base, places, frames, 2, TAC_SCATTER_ADD);
}

tac_value distances(tac_value x)
{
    tac_value frame = tac_iota(x.graph, tac_dim_of(x, 2));
    return tac_sub(tac_unsqueeze(frame, TAC_AXES(1)), frame);
}

tac_value window_mask(tac_value x, int64_t behind, int64_t ahead)
{
    tac_value d = distances(x);
    return tac_and(tac_less_equal(d, number(d, behind)), tac_greater_equal(d, number(d, -ahead)));
}

tac_value attend(tac_value x, tac_value mask)
{
    tac_value rows = tac_transpose(x, TAC_AXES(0, 2, 1));
    tac_attended a = tac_attention(tac_tanh(rows), tac_sin(rows), rows,
                                   TAC_OPTIONS(tac_attention_options, .mask = mask));
    return tac_transpose(a.result, TAC_AXES(0, 2, 1));
}

/* A few frames from one end, perhaps reversed, and scaled. */
static tac_value excerpt(tac_value x, test_random *r, bool from_end)
{
    int64_t count = random_between(r, 1, 3), skipped = random_between(r, 0, 2);
    tac_value frames = tac_narrow(x, 2, from_end ? -count - skipped : skipped, count);
    frames = random_bits(r) % 2 ? tac_reverse(frames, TAC_AXES(2)) : frames;
    return tac_mul(frames, weights_like(x, r, TAC_SHAPE(CHANNELS, 1)));
}

static tac_value between_excerpts(tac_value x, test_random *r)
{
    tac_value source = x;
    if (random_bits(r) % 2)
        source = convolve(x, r, 5, (tac_conv_options){.stride = {random_between(r, 1, 3)}});
    tac_value parts[] = {excerpt(source, r, false), x, x};
    parts[2] = excerpt(source, r, random_bits(r) % 4);
    int64_t first = random_between(r, 0, 1);
    return tac_concat(parts + first, (size_t)(random_between(r, 2, 3) - first), 2);
}

static tac_value padded_by_mode(tac_value x, test_random *r)
{
    tac_pad_mode mode = (tac_pad_mode)random_between(r, TAC_PAD_EDGE, TAC_PAD_WRAP);
    int64_t before = mode == TAC_PAD_WRAP ? 0 : random_between(r, 0, 5);
    tac_dim after = random_between(r, 0, 3), length = tac_dim_of(x, 2);
    if (random_bits(r) % 4 == 0) /* Up to a multiple of 4. */
        after = tac_dim_sub(
            x.graph,
            tac_dim_mul(x.graph, tac_dim_div(x.graph, tac_dim_add(x.graph, length, 3), 4), 4),
            length);
    x = pad_by_mode(x, before, after, mode);
    if (random_bits(r) % 2)
        return x;
    return convolve(x, r, 2, (tac_conv_options){.dilation = {random_bits(r) % 4 ? 3 : 35}});
}

static tac_value assigned_along(tac_value x, test_random *r)
{
    int64_t start = random_between(r, 0, 4), early = random_between(r, 0, 3);
    tac_range ranges[] = {{2, start, early ? -early : TAC_END, random_between(r, 1, 3)},
                          {1, 1, 2, 1}};
    size_t count = (size_t)random_between(r, 1, 2);
    tac_value source = tac_sin(x);
    if (random_bits(r) % 2)
        source = convolve(x, r, 5, (tac_conv_options){.padding = TAC_PADDING_SAME_UPPER});
    tac_value update = tac_slice(source, ranges, count);
    if (random_bits(r) % 3 == 0)
        update = random_bits(r) % 2 ? tac_scalar(x, 0.5) : tac_narrow(update, 2, early, 1);
    return tac_slice_assign(x, ranges, count, update);
}

static tac_value assigned_at_an_end(tac_value x, test_random *r)
{
    bool at_end = random_bits(r) % 2;
    tac_value update = excerpt(x, r, at_end && random_bits(r) % 2);
    int64_t count = tac_dim_of(update, 2), skipped = random_between(r, 0, 2);
    tac_range range = {2, skipped, skipped + count, 1};
    if (at_end)
        range = (tac_range){2, -count - skipped, skipped ? -skipped : TAC_END, 1};
    return tac_slice_assign(x, &range, 1, update);
}

/* At a lower rate, since the reference's work grows with the square of the length. */
static tac_value slow_attention(tac_value x, int64_t behind, int64_t ahead)
{
    enum { HOP = 8 };
    x = tac_slice(x, &(tac_range){2, 0, TAC_END, HOP}, 1);
    x = attend(x, window_mask(x, behind, ahead));
    return tac_resize(x, TAC_AXES(2), TAC_SHAPE(tac_dim_mul(x.graph, tac_dim_of(x, 2), HOP)),
                      TAC_OPTIONS(tac_resize_options, .filter = TAC_RESIZE_NEAREST));
}

tac_value indexed_at_same_rate(tac_value x, test_random *r)
{
    int64_t a = random_between(r, 1, 4), b = random_between(r, 0, 3);
    switch (random_between(r, 0, 8)) {
    case 0:
        return between_excerpts(x, r);
    case 1:
        return assigned_along(x, r);
    case 2:
        return assigned_at_an_end(x, r);
    case 3:
        return tac_gather(x, within_frames(counting(x.graph, tac_dim_of(x, 2), a - 2 * b, 1), x),
                          2);
    case 4:
        return overlap_add(x, r, window_places(x, a, 1 + b % 2, random_between(r, 1, 3)));
    case 5:
        return slow_attention(x, a - 1, b % 2 * b);
    case 6:
        return tac_sub(x, tac_narrow(x, 2, b, 1));
    default:
        return padded_by_mode(x, r);
    }
}

static tac_value resized(tac_value x, test_random *r, int64_t up, int64_t down)
{
    tac_resize_options options = {.size = sizeof options, .scales = {(double)up / (double)down}};
    options.filter = (tac_resize_filter)random_between(r, TAC_RESIZE_LINEAR, TAC_RESIZE_AREA);
    options.grid = random_bits(r) % 2 ? TAC_GRID_HALF_PIXEL : TAC_GRID_ASYMMETRIC;
    options.rounding = (tac_resize_rounding)random_between(r, 0, TAC_NEAREST_CEIL);
    options.antialias = random_bits(r) % 2;
    options.exclude_outside = random_bits(r) % 2;
    tac_dim length = tac_dim_div(x.graph, tac_dim_mul(x.graph, tac_dim_of(x, 2), up), down);
    return tac_resize(x, TAC_AXES(2), TAC_SHAPE(length), &options);
}

tac_value indexed_slower(tac_value x, test_random *r, int64_t factor)
{
    if (random_bits(r) % 2)
        return resized(x, r, 1, factor);
    int64_t taps = random_between(r, 1, 5);
    tac_value frames = tac_gather(x, window_places(x, taps, random_between(r, 1, 2), factor), 2);
    return tac_matmul(frames, weights_like(x, r, TAC_SHAPE(taps)));
}

tac_value indexed_faster(tac_value x, test_random *r, int64_t factor)
{
    tac_graph *g = x.graph;
    tac_dim length = tac_dim_mul(g, tac_dim_of(x, 2), factor);
    int64_t phase = random_between(r, 0, factor - 1);
    tac_value i = counting(g, length, phase, 1);
    switch (random_between(r, 0, 3)) {
    case 0:
        return tac_gather(x, within_frames(tac_div(i, number(i, factor)), x), 2);
    case 1:
        return tac_scatter(tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(1, CHANNELS, length)),
                           counting(g, tac_dim_of(x, 2), phase, factor), x, 2, TAC_SCATTER_REPLACE);
    default:
        return resized(x, r, factor, 1);
    }
}
