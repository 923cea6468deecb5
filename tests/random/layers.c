/* Random operators that combine elements. */
#include "random/generator.h"

#include <math.h>

static bool is_number(sample x)
{
    return tac_dtype_of(x.value) != TAC_BOOL;
}

static bool never_empty(const random_graph *r, tac_dim size)
{
    int64_t least, greatest;
    tac_dim_range(r->g, size, &least, &greatest);
    return least > 0;
}

/* Also gives the most elements that they span, and whether they always span some. */
static tac_axes pick_axes(random_graph *r, sample x, double *most, bool *filled)
{
    tac_axes axes = {0};
    *most = 1;
    *filled = true;
    for (int axis = 0, surely = pick_axis(r, x); axis < rank_of(x); axis++) {
        if (axis != surely && !one_in(r, 4))
            continue;
        axes.dims[axes.rank++] = axis;
        *most *= (double)largest(r, tac_dim_of(x.value, axis));
        *filled &= never_empty(r, tac_dim_of(x.value, axis));
    }
    return axes;
}

static sample summed(tac_value sum, sample x, double terms)
{
    return computed(sum, terms * x.bound, terms * x.error, x.grain, sqrt(terms) + 1);
}

sample random_reduce(random_graph *r, sample x)
{
    if (rank_of(x) == 0)
        return x;
    double terms;
    bool filled;
    tac_axes axes = pick_axes(r, x, &terms, &filled);
    tac_keep keep = (tac_keep)pick(r, 0, 1);
    /* Of nothing, the mean is NaN and the extremes are infinite. */
    if (!is_number(x) || ((filled || !is_float(x)) && one_in(r, 3)))
        return moved((one_in(r, 2) ? tac_reduce_min : tac_reduce_max)(x.value, axes, keep), x);
    if (!is_float(x) && one_in(r, 3))
        return moved(tac_reduce_product(x.value, axes, keep), x);
    if (filled && one_in(r, 2))
        return computed(tac_reduce_mean(x.value, axes, keep), x.bound, x.error, INEXACT, 16);
    if (terms * x.bound > 1e4)
        return x;
    return summed((one_in(r, 4) ? tac_reduce_l1 : tac_reduce_sum)(x.value, axes, keep), x, terms);
}

sample random_scan(random_graph *r, sample x)
{
    if (rank_of(x) == 0 || !is_number(x))
        return x;
    int axis = pick_axis(r, x);
    tac_cumulative_options options = TAC_INIT(tac_cumulative_options);
    options.exclusive = one_in(r, 2);
    options.reverse = one_in(r, 2);
    if (!is_float(x) && one_in(r, 2))
        return moved(tac_cumulative_product(x.value, axis, &options), x);
    double terms = (double)largest(r, tac_dim_of(x.value, axis));
    return terms > 500 ? x : summed(tac_cumulative_sum(x.value, axis, &options), x, terms);
}

sample random_rank(random_graph *r, sample x)
{
    if (rank_of(x) == 0 || !is_number(x))
        return x;
    int axis = pick_axis(r, x);
    tac_dim size = tac_dim_of(x.value, axis);
    if (x.error == 0 && size > 0 && one_in(r, 2)) {
        tac_keep keep = (tac_keep)pick(r, 0, 1);
        return (sample){.value = (one_in(r, 2) ? tac_argmin : tac_argmax)(x.value, axis, keep)};
    }
    tac_order order = (tac_order)pick(r, 0, 1);
    tac_ranked ranked = size > 0 ? tac_top_k(x.value, pick(r, 1, size), axis, order)
                                 : tac_sort(x.value, axis, order);
    return x.error == 0 && one_in(r, 2) ? (sample){.value = ranked.indices}
                                        : moved(ranked.values, x);
}

/* A classifier's last step, over all the axes from one on. */
sample random_top_softmax(random_graph *r, sample x)
{
    if (rank_of(x) == 0 || !is_float(x))
        return x;
    tac_shape shape = tac_shape_of(x.value);
    int axis = one_in(r, 2) ? 0 : pick_axis(r, x);
    for (; shape.rank > axis + 1; shape.rank--)
        shape.dims[axis] = tac_dim_mul(r->g, shape.dims[axis], shape.dims[shape.rank - 1]);
    tac_dim k = tac_dim_min(r->g, shape.dims[axis], pick(r, 1, 5));
    tac_value softmax = tac_softmax(tac_reshape(x.value, shape), axis);
    return computed(tac_top_k(softmax, k, axis, TAC_DESCENDING).values, 1, 2 * x.error, INEXACT,
                    64);
}

/* x is the queries, and the keys or the values as well. */
sample random_attention(random_graph *r, sample x)
{
    int rank = rank_of(x);
    if (rank < 2 || tac_dtype_of(x.value) != TAC_F32)
        return x;
    tac_shape shape = tac_shape_of(x.value), order = {.rank = rank};
    double width = (double)largest(r, shape.dims[rank - 1]);
    double tokens = (double)largest(r, shape.dims[rank - 2]);
    if (tokens > 100)
        return x;
    sample other = any_of_shape(r, TAC_F32, shape);
    sample keys = one_in(r, 2) ? x : other, values = one_in(r, 2) ? x : other;
    for (int axis = 0; axis < rank; axis++)
        order.dims[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    sample scores = computed(
        tac_matmul(x.value, tac_transpose(keys.value, order)), width * x.bound * keys.bound,
        width * (x.error * keys.bound + keys.error * x.bound), INEXACT, sqrt(width) + 1);
    if (one_in(r, 2)) {
        sample bias = partner_of(r, scores, TAC_F32);
        scores = computed(tac_add(scores.value, bias.value), scores.bound + bias.bound,
                          scores.error + bias.error, INEXACT, 1);
    }
    if (one_in(r, 2)) {
        sample allowed = partner_of(r, scores, TAC_BOOL);
        scores.value = tac_select(allowed.value, scores.value, tac_scalar(x.value, -1e4));
    }
    if (scores.error > 0.01)
        return x;
    return computed(tac_matmul(tac_softmax(scores.value, -1), values.value), values.bound,
                    values.error + 3 * scores.error * values.bound, INEXACT, 64);
}

static tac_value spelled_out_norm(tac_value x, tac_axes axes)
{
    tac_value d = tac_sub(x, tac_reduce_mean(x, axes, TAC_KEEP_AXES));
    tac_value variance = tac_reduce_mean(tac_pow(d, tac_scalar(x, 2)), axes, TAC_KEEP_AXES);
    return tac_div(d, tac_sqrt(tac_add(variance, tac_scalar(x, 1))));
}

sample random_normalize(random_graph *r, sample x)
{
    if (rank_of(x) == 0 || !is_float(x))
        return x;
    double terms;
    bool filled;
    tac_axes axes = pick_axes(r, x, &terms, &filled);
    int axis = (int)axes.dims[0];
    if (one_in(r, 3))
        return computed(tac_softmax(x.value, axis), 1, 2 * x.error, INEXACT, 64);
    if (one_in(r, 5))
        return computed(tac_log_softmax(x.value, axis), 2 * x.bound + 9, 2 * x.error, INEXACT, 16);
    /* An epsilon of 1 keeps the slope down. */
    tac_value y = tac_dtype_of(x.value) == TAC_F32 && one_in(r, 3)
                      ? spelled_out_norm(x.value, axes)
                      : (one_in(r, 2) ? tac_layer_norm : tac_rms_norm)(
                            x.value, axes, TAC_OPTIONS(tac_norm_options, .epsilon = 1));
    return computed(y, 2 * x.bound, (2 + fmin(sqrt(terms), 2 * x.bound)) * x.error, INEXACT, 32);
}

sample random_dft(random_graph *r, sample x)
{
    if (!is_float(x) || rank_of(x) == 0 || rank_of(x) == TAC_MAX_RANK)
        return x;
    int axis = pick_axis(r, x);
    tac_dim size = tac_dim_of(x.value, axis);
    if (size < 1 || size > 100)
        return x;
    tac_dft_options options = TAC_INIT(tac_dft_options);
    options.length = one_in(r, 2) ? size : pick(r, 1, 40);
    options.one_sided = one_in(r, 2);
    tac_value y = tac_dft(tac_unsqueeze(x.value, TAC_AXES(-1)), axis, &options);
    options.inverse = true;
    if (one_in(r, 2))
        y = tac_dft(y, axis, &options);
    return computed(y, (double)size * x.bound, (double)size * x.error, INEXACT, 16);
}

static sample pick_weights(random_graph *r, sample x, tac_shape shape, int channel_axis,
                           int input_axis)
{
    if (is_float(x) && one_in(r, r->is_quantized ? 1 : 10))
        return quantized_weights(r, tac_dtype_of(x.value), shape, channel_axis, input_axis);
    if (is_float(x) && one_in(r, 10)) {
        sample stored = new_constant(r, TAC_F16, shape);
        return moved(tac_cast(stored.value, tac_dtype_of(x.value)), stored);
    }
    return (one_in(r, 4) ? any_of_shape : new_constant)(r, tac_dtype_of(x.value), shape);
}

/* The product, and often a bias or a batch norm's scale and offset after it. */
static sample finish_product(random_graph *r, tac_value product, sample x, sample w, double terms,
                             int channel_axis)
{
    sample y = computed(product, terms * x.bound * w.bound,
                        terms * (x.error * w.bound + w.error * x.bound), x.grain + w.grain, 8);
    if (!is_float(y) || rank_of(y) == 0 || y.bound > 1e3)
        return y;
    tac_shape along = {rank_of(y) - channel_axis, {tac_dim_of(product, channel_axis), 1, 1, 1}};
    for (int64_t left = pick(r, 0, r->is_quantized ? 1 : 3); left > 0; left--) {
        sample c = new_constant(r, tac_dtype_of(product), along);
        if (one_in(r, 3))
            y = computed(tac_mul(y.value, c.value), 2 * y.bound, 2 * y.error, y.grain + c.grain, 8);
        else
            y = computed((one_in(r, 3) ? tac_sub : tac_add)(y.value, c.value), y.bound + 2, y.error,
                         y.grain > c.grain ? y.grain : c.grain, 2);
    }
    return y;
}

sample random_matmul(random_graph *r, sample x)
{
    tac_shape own = tac_shape_of(x.value), shape = {0};
    if (own.rank == 0 || !is_number(x))
        return x;
    bool on_left = own.rank > 1 && one_in(r, 4);
    tac_dim inner = own.dims[own.rank - 1 - on_left], outer = pick(r, 1, one_in(r, 2) ? 8 : 40);
    if (largest(r, inner) > 200)
        return x;
    for (int axis = one_in(r, 3) ? 0 : own.rank; axis < own.rank - 2; axis++)
        shape.dims[shape.rank++] = one_in(r, 3) ? 1 : own.dims[axis];
    shape.dims[shape.rank++] = on_left ? outer : inner;
    shape.dims[shape.rank++] = on_left ? inner : outer;
    sample w = pick_weights(r, x, shape, shape.rank - 1 - on_left, shape.rank - 2 + on_left);
    tac_value y = on_left ? tac_matmul(w.value, x.value) : tac_matmul(x.value, w.value);
    return finish_product(r, y, x, w, (double)largest(r, inner), tac_shape_of(y).rank - 1);
}

/* x with a batch, a fixed number of channels, and one to three spatial axes; or none. */
static tac_value as_layer_input(random_graph *r, sample x, tac_layout *layout)
{
    tac_value v = x.value;
    if (!is_float(x) || rank_of(x) > 5)
        return (tac_value){0};
    while (tac_shape_of(v).rank < 3 || (tac_shape_of(v).rank < 4 && one_in(r, 3)))
        v = tac_unsqueeze(v, TAC_AXES(0));
    *layout = one_in(r, 4) ? TAC_CHANNELS_LAST : TAC_CHANNELS_FIRST;
    tac_dim channels = tac_dim_of(v, *layout == TAC_CHANNELS_LAST ? -1 : 1);
    for (int axis = 1; axis < tac_shape_of(v).rank; axis++)
        if (size_given(r, tac_dim_of(v, axis), r->limits) < 1)
            return (tac_value){0};
    return channels > 0 && channels < 100 ? v : (tac_value){0};
}

typedef struct window {
    int64_t size, stride, dilation, before, after;
} window;

/* One that fits spatial axis i, and always covers some of it. */
static window pick_window(random_graph *r, tac_value x, tac_layout layout, int i)
{
    int64_t room = largest(r, tac_dim_of(x, i + (layout == TAC_CHANNELS_LAST ? 1 : 2)));
    window w = {.size = pick(r, 1, room < 4 ? room : 4), .stride = 1, .dilation = 1};
    if (one_in(r, 3))
        w.stride = pick(r, 2, 3);
    if (room >= 2 * w.size && one_in(r, 4))
        w.dilation = 2;
    if (one_in(r, 2)) {
        w.before = pick(r, 0, w.size - 1);
        w.after = pick(r, 0, w.size - 1);
    }
    return w;
}

/* Winograd's method rounds, even where the plain sums would be exact. */
static sample as_filter(sample w, int64_t input_channels)
{
    if (input_channels >= 8 && tac_dim_of(w.value, -1) >= 3)
        w.grain = INEXACT;
    return w;
}

sample random_conv(random_graph *r, sample x)
{
    tac_conv_options o = TAC_INIT(tac_conv_options);
    tac_value v = as_layer_input(r, x, &o.layout);
    if (!v.graph)
        return x;
    int64_t channels = tac_dim_of(v, o.layout == TAC_CHANNELS_LAST ? -1 : 1);
    o.groups = one_in(r, 4) ? channels : channels % 2 == 0 && one_in(r, 3) ? 2 : 1;
    int64_t each = o.groups > 2 ? pick(r, 1, 2) : pick(r, 1, one_in(r, 2) ? 4 : 20);
    bool transposed = one_in(r, 5);
    tac_shape shape = {tac_shape_of(v).rank, {o.groups * each, channels / o.groups}};
    double terms = (double)shape.dims[1];
    if (transposed)
        shape = (tac_shape){shape.rank, {channels, each}};
    for (int i = 0; i < shape.rank - 2; i++) {
        window w = pick_window(r, v, o.layout, i);
        shape.dims[2 + i] = w.size;
        o.stride[i] = w.stride;
        o.dilation[i] = w.dilation;
        o.pad_before[i] = w.before;
        o.pad_after[i] = w.after;
        terms *= (double)w.size;
    }
    if (one_in(r, 4))
        o.padding = (tac_padding)pick(r, TAC_PADDING_SAME_UPPER, TAC_PADDING_CAUSAL);
    if (terms > 300)
        return x;
    sample w = pick_weights(r, x, shape, transposed, !transposed);
    w = as_filter(w, channels);
    tac_value y = (transposed ? tac_conv_transpose : tac_conv)(v, w.value, &o);
    return finish_product(r, y, x, w, terms, o.layout == TAC_CHANNELS_LAST ? shape.rank - 1 : 1);
}

/* A convolution of planes with a square window, and an input channel or all for each output. */
static sample convolve_planes(random_graph *r, sample x, int64_t size, bool depthwise)
{
    tac_shape own = tac_shape_of(x.value);
    if (!is_float(x) || own.rank != 4 || own.dims[1] < 2 || own.dims[1] > 40)
        return x;
    tac_conv_options o = {sizeof o, .groups = depthwise ? own.dims[1] : 1};
    o.stride[0] = o.stride[1] = depthwise && one_in(r, 4) ? 2 : 1;
    for (int i = 0; i < 2; i++) {
        o.pad_before[i] = one_in(r, 4) ? pick(r, 0, size - 1) : size / 2;
        o.pad_after[i] = size - 1 - o.pad_before[i];
    }
    tac_shape shape =
        TAC_SHAPE(depthwise ? own.dims[1] : pick(r, 17, 35), own.dims[1] / o.groups, size, size);
    double terms = (double)(shape.dims[1] * size * size);
    if (r->is_quantized) {
        sample w = quantized_weights(r, tac_dtype_of(x.value), shape, 0, 1);
        return finish_product(r, tac_conv(x.value, w.value, &o), x, as_filter(w, shape.dims[1]),
                              terms, 1);
    }

    /* Weights as small as trained ones let several layers follow each other. */
    sample w = new_constant(r, tac_dtype_of(x.value), shape);
    int shift = (int)ceil(log2(terms));
    w = computed(tac_mul(w.value, tac_scalar(w.value, exp2(-shift))), ldexp(w.bound, -shift), 0,
                 w.grain + shift, 1);
    return finish_product(r, tac_conv(x.value, w.value, &o), x, as_filter(w, shape.dims[1]), terms,
                          1);
}

sample random_3x3_conv(random_graph *r, sample x)
{
    return convolve_planes(r, x, 3, false);
}

sample random_depthwise(random_graph *r, sample x)
{
    return convolve_planes(r, x, one_in(r, 3) ? 5 : 3, true);
}

sample random_pool(random_graph *r, sample x)
{
    tac_pool_options o = TAC_INIT(tac_pool_options);
    tac_value v = as_layer_input(r, x, &o.layout);
    if (!v.graph)
        return x;
    for (int i = 0; i < tac_shape_of(v).rank - 2; i++) {
        window w = pick_window(r, v, o.layout, i);
        o.window[i] = w.size;
        o.stride[i] = w.stride;
        o.dilation[i] = w.dilation;
        o.pad_before[i] = w.before;
        o.pad_after[i] = w.after;
    }
    o.round_up = one_in(r, 3);
    o.count_padding = one_in(r, 2);
    if (one_in(r, 2))
        return computed(tac_average_pool(v, &o), x.bound, x.error, INEXACT, 16);
    /* A window over nothing but padding has no finite maximum. */
    return moved(tac_max(tac_max_pool(v, &o), tac_scalar(v, -ceil(x.bound))), x);
}

static tac_value small_weights(random_graph *r, sample x, tac_shape shape)
{
    tac_value w = new_constant(r, tac_dtype_of(x.value), shape).value;
    return tac_mul(w, tac_scalar(w, exp2(-ceil(log2((double)shape.dims[shape.rank - 1])) - 2)));
}

sample random_recurrent(random_graph *r, sample x)
{
    tac_shape shape = tac_shape_of(x.value);
    if (!is_float(x) || shape.rank != 3 || shape.dims[2] < 1 || largest(r, shape.dims[0]) > 100)
        return x;
    int64_t cell = pick(r, 0, 2), gates = cell ? cell + 2 : 1, hidden = pick(r, 1, 20);
    tac_recurrent_options o = TAC_INIT(tac_recurrent_options);
    o.direction = (tac_direction)pick(r, TAC_FORWARD, TAC_BIDIRECTIONAL);
    o.reset_before = one_in(r, 2);
    int64_t d = o.direction == TAC_BIDIRECTIONAL ? 2 : 1;
    if (one_in(r, 2))
        o.recurrent_bias = small_weights(r, x, TAC_SHAPE(d, gates * hidden));
    sample initial = x;
    if (one_in(r, 2)) {
        initial = any_of_shape(r, tac_dtype_of(x.value), TAC_SHAPE(d, shape.dims[1], hidden));
        o.initial_hidden = initial.value;
    }
    if (cell == 2 && one_in(r, 3))
        o.peepholes = small_weights(r, x, TAC_SHAPE(d, 3 * hidden));
    if (one_in(r, 3))
        o.lengths = any_of_shape(r, TAC_I32, TAC_SHAPE(shape.dims[1])).value;

    tac_value weights = small_weights(r, x, TAC_SHAPE(d, gates * hidden, shape.dims[2]));
    tac_value recurrence = small_weights(r, x, TAC_SHAPE(d, gates * hidden, hidden));
    tac_recurrent y = (cell == 0   ? tac_rnn
                       : cell == 1 ? tac_gru
                                   : tac_lstm)(x.value, weights, recurrence, &o);
    return computed(one_in(r, 2) ? y.sequence : y.hidden, fmax(initial.bound, 1),
                    4 * (x.error + initial.error), INEXACT, 128);
}

sample random_resize(random_graph *r, sample x)
{
    if (!is_float(x) || rank_of(x) == 0)
        return x;
    int axis = pick_axis(r, x);
    if (tac_dim_of(x.value, axis) < 1 || tac_dim_of(x.value, axis) > 100)
        return x;
    tac_resize_options o = TAC_INIT(tac_resize_options);
    o.filter = (tac_resize_filter)pick(r, TAC_RESIZE_LINEAR, TAC_RESIZE_AREA);
    o.grid = (tac_resize_grid)pick(r, TAC_GRID_HALF_PIXEL, TAC_GRID_ALIGN_CORNERS);
    o.antialias = o.filter == TAC_RESIZE_LINEAR && one_in(r, 2);
    tac_value y = tac_resize(x.value, TAC_AXES(axis), TAC_SHAPE(pick(r, 1, 24)), &o);
    return computed(y, 2 * x.bound, 2 * x.error, INEXACT, 64);
}
