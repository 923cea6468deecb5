/* Streams the operators that slide along time or change its rate. A window's result comes out in
 * the block that brings its last frame. */
#include "graph/compose/compose.h"
#include "opt/rewrite/long_filters.h"
#include "opt/rewrite/stream/stream.h"

#include <math.h>

/* A ring copies its longest window once a lap. So a dilated window that spans more than this is
 * read a tap at a time, unless the taps are so many that the copy is small beside them. */
enum { LONGEST_SPARSE_SPAN = 33, MOST_SPLIT_TAPS = 512 };

/* Windows over a signal, of which the result has one frame each. */
typedef struct windows {
    tac_signal x, result;
    int64_t span, stride;
    /* The first window of this block ends stride - 1 - back frames after the block's first. */
    tac_dim back;
} windows;

static windows place_windows(tac_streamer *s, tac_signal x, int64_t span, int64_t stride)
{
    windows w = {.x = x, .result = x, .span = span, .stride = stride};
    int64_t first_end = x.delay + span - 1;
    int64_t wait =
        tac_max64(tac_least_delay(s, &(tac_signal){.ready = x.ready}, x.clock) - first_end, 0);
    first_end += wait;
    w.result.clock =
        tac_strided_clock(s, x.clock, stride, stride - 1 - first_end % stride, &w.back);
    w.back = tac_dim_add(s->g, w.back, wait);
    w.result.delay = first_end / stride;
    w.result.fill = w.result.lead_in = TAC_NONE;
    w.result.ready = 0;
    if (x.memory != TAC_FOREVER)
        w.result.memory = tac_ceil_div(x.memory + span - 1 + wait, stride);
    return w;
}

/* The frames that this block's windows cover. The span must be at least the stride. */
static tac_value read_windows(tac_streamer *s, const windows *w)
{
    tac_graph *g = s->g;
    int64_t overlap = w->span - w->stride;
    tac_dim length = tac_dim_add(g, tac_dim_mul(g, w->result.clock->count, w->stride), overlap);
    return tac_read_frames(s, &w->x, tac_dim_add(g, w->back, overlap), length);
}

/* From each of this block's windows, the frame that is `age` before its last. */
static tac_value read_tap(tac_streamer *s, const windows *w, int64_t age)
{
    tac_graph *g = s->g;
    tac_dim count = w->result.clock->count;
    tac_value frames =
        tac_read_frames(s, &w->x, tac_dim_add(g, w->back, age), tac_dim_mul(g, count, w->stride));
    return tac_sliced_along(frames, w->x.axis, (tac_axis_range){w->stride - 1, count, w->stride});
}

static tac_value slide(const tac_node *node, tac_value frames, tac_value filter)
{
    return tac_rebuild(frames.graph, node, (tac_value[]){frames, filter}, node->input_count);
}

static tac_value combine_taps(tac_streamer *s, const windows *w, tac_node node, tac_value filter)
{
    tac_window_attrs *window = &node.attrs.window;
    int i = w->x.axis - 2;
    int64_t taps = window->size[i], dilation = window->dilation[i];
    window->size[i] = window->stride[i] = window->dilation[i] = 1;

    tac_value total = TAC_NONE;
    for (int64_t tap = 0; tap < taps; tap++) {
        tac_value weights = tac_is_given(filter) ? tac_narrow(filter, w->x.axis, tap, 1) : filter;
        if (tac_is_given(filter) && tac_op_of(filter) != TAC_OP_DEQUANTIZE)
            weights = tac_fold(weights);
        tac_value term = slide(&node, read_tap(s, w, (taps - 1 - tap) * dilation), weights);
        if (tap == 0)
            total = term;
        else
            total = window->combine == TAC_OP_MAX ? tac_max(total, term) : tac_add(total, term);
    }
    return total;
}

static bool is_read_by_tap(int64_t taps, int64_t dilation)
{
    return taps == 1 || (dilation > 1 && (taps - 1) * dilation + 1 > LONGEST_SPARSE_SPAN &&
                         taps <= MOST_SPLIT_TAPS);
}

static tac_value run_windows(tac_streamer *s, const windows *w, tac_node node, tac_value filter)
{
    const tac_window_attrs *window = &node.attrs.window;
    int i = w->x.axis - 2;
    return is_read_by_tap(window->size[i], window->dilation[i])
               ? combine_taps(s, w, node, filter)
               : slide(&node, read_windows(s, w), filter);
}

/* The one value or frame that x holds before those of its blocks. None if that is zero, or if its
 * lead-in has several, or one that comes too late. */
static tac_value steady_past(tac_streamer *s, const tac_signal *x)
{
    if (!tac_is_given(x->lead_in))
        return x->fill;
    tac_value frame = tac_operand(x->lead_in, 0);
    bool repeats = tac_op_of(x->lead_in) == TAC_OP_BROADCAST &&
                   tac_rank_of(frame) == tac_rank_of(x->block) && tac_dim_of(frame, x->axis) == 1;
    bool in_time = tac_least_delay(s, &(tac_signal){.ready = x->ready}, x->clock) <=
                   x->delay + tac_dim_of(x->lead_in, x->axis);
    return repeats && in_time ? frame : TAC_NONE;
}

/* What the taps from TAC_FFT_CONV_LAG on make of x less its `past`. That is zero before the signal,
 * as the kernel takes it to be. The warm-up is masked, since a transform would spread it. */
static tac_value transform_old_taps(tac_streamer *s, windows w, tac_long_conv conv, tac_value past,
                                    int64_t partition)
{
    tac_signal *x = &w.x;
    x->block = tac_is_given(past) ? tac_sub(tac_widen(x->block), tac_widen(past)) : x->block;
    x->delay += tac_is_given(x->lead_in) ? tac_dim_of(x->lead_in, x->axis) : 0;
    x->fill = x->lead_in = TAC_NONE;
    conv.x = tac_mask_warm_up(s, x, TAC_NONE);
    tac_fft_conv_attrs attrs = {
        .partition = partition, .offset = -TAC_FFT_CONV_LAG, .streams = true};
    x->block = tac_convolve_by_fft(&conv, attrs, x->clock->count);
    return read_tap(s, &w, 0);
}

/* What the first so many taps make of a signal like x that is `past` throughout. */
static tac_value convolve_past(const tac_signal *x, tac_value past, tac_node node, tac_value filter,
                               int64_t taps)
{
    tac_shape frame = tac_shape_of(x->block);
    frame.dims[x->axis] = 1;
    tac_value sums = tac_reduce_sum(tac_widen(tac_narrow(filter, x->axis, 0, taps)),
                                    TAC_AXES(x->axis), TAC_KEEP_AXES);
    return tac_fold(slide(&node, tac_broadcast(tac_widen(past), frame), tac_fold(sums)));
}

/* The youngest taps stay a plain convolution, which hides the latency of the transforms. */
static tac_value run_long_filter(tac_streamer *s, windows w, tac_node node, tac_value filter,
                                 int64_t partition)
{
    tac_window_attrs *window = &node.attrs.window;
    int axis = w.x.axis, i = axis - 2;
    int64_t young = tac_ceil_div(TAC_FFT_CONV_LAG, window->dilation[i]);
    int64_t old = window->size[i] - young;
    tac_long_conv conv = {w.x.block, filter, *window, axis};
    tac_value past = steady_past(s, &w.x), tail = transform_old_taps(s, w, conv, past, partition);
    if (tac_is_given(past))
        tail = tac_add(tail, convolve_past(&w.x, past, node, filter, old));

    window->size[i] = young;
    w.span = tac_window_axis(window, i).span;
    tac_value head = run_windows(s, &w, node, tac_fold(tac_narrow(filter, axis, old, young)));
    tac_value sum = tac_add(tac_widen(head), tail);
    return node.dtype == TAC_F32 ? sum : tac_cast(sum, node.dtype);
}

tac_signal tac_stream_window(tac_streamer *s, tac_signal x, tac_value filter)
{
    tac_node node = s->node;
    tac_window_attrs *window = &node.attrs.window;
    int i = x.axis - 2;
    tac_value fill = window->combine == TAC_OP_MAX ? tac_scalar(x.block, -INFINITY) : TAC_NONE;
    int64_t before = tac_steady_size(s, window->before[i], "its padding");
    x = tac_pad_signal(s, x, before, tac_reads_padding(s, window->after[i]), fill);
    /* Masks touch only frames of no use, so later readers can share this block and its ring. */
    tac_signal *unpadded = &s->signals[node.inputs[0]];
    if (!tac_is_given(fill) && !tac_is_given(unpadded->lead_in) &&
        x.delay + before == unpadded->delay)
        unpadded->block = x.block;
    s->infinite_warm_up |= tac_is_given(fill) && before > 0;
    window->before[i] = window->after[i] = 0;

    int64_t span = tac_window_axis(window, i).span, stride = window->stride[i];
    if (!is_read_by_tap(window->size[i], window->dilation[i]))
        span = tac_max64(span, stride);
    int64_t partition = 0;
    if (tac_is_given(filter))
        partition =
            tac_partition_for(s->fft_conv, &(tac_long_conv){x.block, filter, *window, x.axis}, 0);
    if (partition && tac_is_given(x.lead_in) && !tac_is_given(steady_past(s, &x)))
        x = tac_settle(s, x);
    windows w = place_windows(s, x, span, stride);
    w.result.block = partition ? run_long_filter(s, w, node, filter, partition)
                               : run_windows(s, &w, node, filter);
    return w.result;
}

tac_signal tac_stream_unfold(tac_streamer *s, tac_signal x)
{
    const tac_unfold_attrs *unfold = &s->node.attrs.unfold;
    windows w = place_windows(s, x, tac_max64(unfold->length, unfold->hop), unfold->hop);
    w.result.block = slide(&s->node, read_windows(s, &w), TAC_NONE);
    return w.result;
}

static tac_signal drop_first_frames(tac_signal x, int64_t frames)
{
    x.delay += frames;
    x.fill = x.delay < 0 ? x.fill : TAC_NONE;
    int64_t left = tac_is_given(x.lead_in) ? tac_dim_of(x.lead_in, x.axis) - frames : 0;
    x.lead_in = left > 0 ? tac_sliced_along(x.lead_in, x.axis, (tac_axis_range){frames, left, 1})
                         : TAC_NONE;
    x.ready = left > 0 ? x.ready : 0;
    return x;
}

tac_signal tac_slice_time(tac_streamer *s, tac_signal x, tac_axis_range range)
{
    if (range.step < 0)
        return tac_cannot_stream(s, "it reverses time, as a backward recurrence does. Go forward "
                                    "only, or run offline.");
    if (range.start != 0 && tac_is_one_signal(s, &x))
        x = drop_first_frames(x, tac_steady_size(s, range.start, "its start along time"));
    if (range.step == 1)
        return x;
    windows w = place_windows(s, x, 1, range.step);
    w.result.block = read_tap(s, &w, 0);
    return w.result;
}

tac_axis_range tac_every_nth_frame(tac_streamer *s, const tac_signal *x, int64_t start,
                                   int64_t step)
{
    windows w = place_windows(s, drop_first_frames(*x, start), 1, step);
    return (tac_axis_range){tac_dim_sub(s->g, step - 1, w.back), w.result.clock->count, step};
}

tac_signal tac_speed_up(tac_streamer *s, tac_signal x, int64_t scale)
{
    x.clock = tac_scaled_clock(s, x.clock, scale);
    if (tac_ok(s->g)) {
        x.delay *= scale;
        x.memory = tac_size_apply(TAC_DIM_MUL, x.memory, scale);
    }
    return x;
}

/* a / b in lowest terms. False unless that is a ratio of positive numbers. */
static bool ratio(tac_graph *g, tac_dim a, tac_dim b, int64_t *above, int64_t *below)
{
    if (a == b) {
        a = b = 1;
    } else if (a > 0 && b > 0) {
        int64_t common = tac_gcd(a, b);
        a /= common;
        b /= common;
    } else if (tac_dim_div(g, a, b) > 0) {
        a = tac_dim_div(g, a, b);
        b = 1;
    } else {
        b = tac_dim_div(g, b, a);
        a = 1;
    }
    *above = a;
    *below = b;
    return a > 0 && b > 0;
}

/* Axes after time that join or leave it change the rate; those before it, the sequences. */
tac_signal tac_stream_reshape(tac_streamer *s, tac_signal *operands)
{
    tac_signal x = operands[0];
    tac_graph *g = s->g;
    tac_shape from = tac_shape_of(x.block), to = s->node.shape;
    int64_t scale, group, sequences, remainder;
    if (!ratio(g, tac_count_along(g, from, ~1U << x.axis), tac_count_along(g, to, ~1U << s->axis),
               &scale, &group) ||
        !ratio(g, tac_dim_mul(g, tac_count_along(g, from, (1U << x.axis) - 1), x.sequences),
               tac_count_along(g, to, (1U << s->axis) - 1), &sequences, &remainder) ||
        remainder != 1)
        return tac_cannot_stream(s, "it deals time out over an earlier or a flexible axis. Split "
                                    "time as [..., time / n, n], or use tac_unfold.");
    if (group > 1) {
        windows w = place_windows(s, x, group, group);
        w.result.block = read_windows(s, &w);
        x = w.result;
    } else if (tac_is_given(x.lead_in) && sequences > 1) {
        x = tac_settle(s, x);
    } else if (tac_is_given(x.lead_in)) {
        to.dims[s->axis] = tac_dim_mul(g, tac_dim_of(x.lead_in, x.axis), scale);
        x.lead_in = tac_reshape(x.lead_in, to);
    }
    x = tac_speed_up(s, x, scale);
    x.sequences = sequences;
    to.dims[s->axis] = tac_dim_mul(g, x.clock->count, sequences);
    x.block = tac_reshape(x.block, to);
    return x;
}
