#include "fuzz/calls.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { CALL_BYTES = 24, MOST_VALUES = 32 };

typedef struct script {
    const uint8_t *next, *end;
    tac_graph *g;
    tac_value values[MOST_VALUES];
    size_t count, inputs;
    tac_dim time;
    tac_loop loops[MOST_VALUES];
    size_t loop_count;
    tac_branch branches[MOST_VALUES];
    size_t branch_count;
} script;

static unsigned below(script *s, size_t limit)
{
    return s->next < s->end ? (unsigned)(*s->next++ % limit) : 0;
}

/* Mostly small, sometimes at the edge of a type. */
static int64_t number(script *s)
{
    static const int64_t edges[] = {
        -1,        -2,        -3,         17, 64, 1000, INT32_MAX, INT32_MIN, (int64_t)1 << 40,
        INT64_MAX, INT64_MIN, TAC_UPTO(3)};
    unsigned choice = below(s, 256);
    return choice < 256 - COUNT(edges) ? choice % 5 : edges[255 - choice];
}

static int axis(script *s)
{
    return (int)below(s, 7) - 3;
}

static tac_value value(script *s)
{
    size_t age = below(s, 3 * s->count); /* Mostly the newest, so that chains grow long. */
    return s->values[s->count - 1 - (age < s->count ? age : 0)];
}

static tac_value maybe(script *s)
{
    return below(s, 2) ? value(s) : (tac_value){0};
}

static tac_dim dim(script *s)
{
    unsigned kind = below(s, 8);
    if (kind < 6)
        return number(s);
    tac_shape shape = tac_shape_of(value(s));
    tac_dim size = shape.rank ? shape.dims[below(s, (size_t)shape.rank)] : s->time;
    return kind == 6 ? size : tac_dim_sub(s->g, size, number(s));
}

static tac_shape list(script *s, int rank)
{
    tac_shape shape = {.rank = rank};
    for (int i = 0; i < rank; i++)
        shape.dims[i] = dim(s);
    return shape;
}

static tac_shape shape(script *s)
{
    return list(s, (int)below(s, 5));
}

static tac_axes axes(script *s)
{
    tac_axes chosen = {.rank = (int)below(s, 5) - 1};
    for (int i = 0; i < chosen.rank; i++)
        chosen.dims[i] = axis(s);
    return chosen;
}

static tac_dtype dtype(script *s)
{
    unsigned choice = below(s, 24);
    return choice < TAC_U64 ? (tac_dtype)(choice + 1) : TAC_F32;
}

/* Small whole numbers, with the type of `like`. */
static tac_value ramp(script *s, tac_value like, tac_shape sizes)
{
    tac_dim count = 1;
    for (int i = 0; i < sizes.rank; i++)
        count = tac_dim_mul(s->g, count, sizes.dims[i]);
    return tac_reshape(tac_cast(tac_iota(s->g, count), tac_dtype_of(like)), sizes);
}

static tac_value source(script *s, tac_value x)
{
    unsigned kind = below(s, 5);
    if (kind == 0 && s->inputs < MOST_INPUTS - TAC_MAX_PLANES) {
        const char name[] = {(char)('a' + s->inputs++), 0};
        tac_dtype type = dtype(s);
        return tac_input(s->g, name, type, shape(s));
    }
    if (kind == 1)
        return tac_from_dims(s->g, shape(s).dims, 2);
    if (kind == 2)
        return tac_scalar(x, (double)number(s) / 2);
    tac_value made = ramp(s, x, shape(s));
    if (kind == 3)
        return made;
    tac_value state = tac_state("state", made), sum = tac_add(state, x);
    tac_state_update(state, below(s, 2) ? sum : state);
    return sum;
}

static tac_value elementwise(script *s, tac_value x)
{
    static tac_value (*const unary[])(tac_value) = {
        tac_neg,   tac_abs,        tac_sign,     tac_not,   tac_round,   tac_sqrt,
        tac_exp,   tac_log,        tac_sin,      tac_tanh,  tac_sigmoid, tac_relu,
        tac_relu6, tac_hard_swish, tac_softplus, tac_is_nan};
    static tac_value (*const binary[])(tac_value, tac_value) = {
        tac_add, tac_sub,        tac_mul,         tac_div,   tac_mod,  tac_pow,
        tac_min, tac_max,        tac_prelu,       tac_equal, tac_less, tac_and,
        tac_xor, tac_shift_left, tac_shift_right, tac_matmul};
    unsigned kind = below(s, 6), which = below(s, COUNT(unary));
    if (kind < 2)
        return unary[which](x);
    if (kind < 4)
        return binary[which](x, value(s));
    if (kind == 4)
        return (which % 4 ? tac_cast : tac_bitcast)(x, dtype(s));
    tac_value condition = tac_cast(value(s), TAC_BOOL);
    return tac_select(condition, x, value(s));
}

static tac_range range(script *s)
{
    tac_range made = {.axis = axis(s)};
    made.begin = dim(s);
    made.end = below(s, 2) ? TAC_END : dim(s);
    made.step = number(s);
    return made;
}

static tac_value padded(script *s, tac_value x)
{
    tac_pad_options options = {.size = sizeof options, .mode = (tac_pad_mode)below(s, 6)};
    options.value = maybe(s);
    tac_shape before = list(s, tac_shape_of(x).rank), after = list(s, before.rank);
    return tac_pad(x, before, after, &options);
}

static tac_value movement(script *s, tac_value x)
{
    static tac_value (*const by_axes[])(tac_value, tac_axes) = {tac_squeeze, tac_unsqueeze,
                                                                tac_transpose, tac_reverse};
    static tac_value (*const by_shape[])(tac_value, tac_shape) = {tac_reshape, tac_reshape,
                                                                  tac_broadcast, tac_tile};
    unsigned kind = below(s, 8), which = below(s, 4);
    tac_range part = range(s);
    switch (kind) {
    case 0:
        return by_axes[which](x, axes(s));
    case 1:
        return by_shape[which](x, shape(s));
    case 2:
        return tac_slice(x, &part, 1);
    case 3:
        return tac_slice_assign(x, &part, 1, value(s));
    case 4:
        return tac_narrow(x, part.axis, part.begin, part.end);
    case 5:
        return tac_concat((tac_value[]){x, value(s), x}, which, part.axis);
    case 6:
        return tac_unfold(x, part.axis, number(s), part.step);
    default:
        return padded(s, x);
    }
}

static tac_value indexing(script *s, tac_value x)
{
    static tac_value (*const gathers[])(tac_value, tac_value,
                                        int) = {tac_gather, tac_gather_elements, tac_gather_nd};
    unsigned which = below(s, 3);
    int along = axis(s);
    tac_value indices = tac_cast(value(s), below(s, 2) ? TAC_I64 : TAC_U8);
    tac_value picked = gathers[which](x, indices, along);
    tac_scatter_mode mode = (tac_scatter_mode)below(s, 14);
    if (mode > TAC_SCATTER_MAX)
        return picked;
    if (which == 2)
        return tac_scatter_nd(x, indices, picked, mode);
    return (which ? tac_scatter_elements : tac_scatter)(x, indices, picked, along, mode);
}

static tac_value along_axes(script *s, tac_value x)
{
    static tac_value (*const reductions[])(tac_value, tac_axes, tac_keep) = {
        tac_reduce_sum, tac_reduce_mean, tac_reduce_product,
        tac_reduce_max, tac_reduce_l2,   tac_reduce_log_sum_exp};
    unsigned kind = below(s, 12);
    bool first = below(s, 2), second = below(s, 2);
    int along = axis(s);
    switch (kind) {
    case 6:
        return (first ? tac_softmax : tac_log_softmax)(x, along);
    case 7:
        return tac_top_k(x, dim(s), along, (tac_order)first).values;
    case 8:
        return tac_argmax(x, along, (tac_keep)first);
    case 9:
        return tac_cumulative_sum(
            x, along, TAC_OPTIONS(tac_cumulative_options, .exclusive = first, .reverse = second));
    case 10:
        return tac_layer_norm(x, axes(s), NULL);
    case 11:
        return tac_dft(x, along,
                       TAC_OPTIONS(tac_dft_options, .length = number(s), .inverse = first,
                                   .one_sided = second));
    default:
        return reductions[kind](x, axes(s), (tac_keep)first);
    }
}

static tac_value sliding(script *s, tac_value x)
{
    static tac_value (*const pools[])(tac_value, const tac_pool_options *) = {
        tac_max_pool, tac_average_pool, tac_l2_pool};
    unsigned kind = below(s, 6);
    tac_conv_options conv = {.size = sizeof conv, .padding = (tac_padding)below(s, 4)};
    tac_pool_options pool = {.size = sizeof pool, .padding = conv.padding, .round_up = below(s, 2)};
    tac_shape filter = tac_shape_of(x);
    for (int i = 0; i < filter.rank - 2 && i < TAC_MAX_SPATIAL; i++) {
        filter.dims[2 + i] = pool.window[i] = number(s);
        conv.stride[i] = pool.stride[i] = number(s);
        conv.dilation[i] = pool.dilation[i] = number(s);
        conv.pad_before[i] = pool.pad_before[i] = dim(s);
        conv.pad_after[i] = pool.pad_after[i] = dim(s);
    }
    if (kind < COUNT(pools))
        return pools[kind](x, &pool);

    filter.dims[0] = filter.dims[1];
    if (below(s, 2)) {
        conv.groups = filter.dims[1];
        filter.dims[1] = 1;
    }
    tac_value weights = below(s, 8) ? ramp(s, x, filter) : value(s);
    conv.bias = maybe(s);
    return (kind == 3 ? tac_conv_transpose : tac_conv)(x, weights, &conv);
}

static tac_value recurrent(script *s, tac_value x)
{
    static tac_recurrent (*const cells[])(tac_value, tac_value, tac_value,
                                          const tac_recurrent_options *) = {tac_rnn, tac_gru,
                                                                            tac_lstm};
    static const int gates[] = {1, 3, 4};
    unsigned cell = below(s, 3);
    tac_recurrent_options options = {.size = sizeof options,
                                     .direction = (tac_direction)below(s, 3)};
    options.initial_hidden = maybe(s);
    options.lengths = maybe(s);
    tac_dim directions = options.direction == TAC_BIDIRECTIONAL ? 2 : 1, hidden = below(s, 4);
    tac_value weights = ramp(s, x, TAC_SHAPE(directions, gates[cell] * hidden, tac_dim_of(x, -1)));
    tac_recurrent y = cells[cell](
        x, weights, ramp(s, x, TAC_SHAPE(directions, gates[cell] * hidden, hidden)), &options);
    return below(s, 2) ? y.sequence : y.hidden;
}

static tac_value signals(script *s, tac_value x)
{
    unsigned kind = below(s, 5);
    if (kind < 2)
        return (kind ? tac_each_frame : tac_join_frames)(x, axis(s));
    if (kind < 4) {
        tac_value window = ramp(s, x, list(s, 1));
        return (kind == 2 ? tac_stft : tac_inverse_stft)(x, window, number(s));
    }
    tac_resize_options options = {.size = sizeof options, .filter = (tac_resize_filter)below(s, 4)};
    options.grid = (tac_resize_grid)below(s, 6);
    options.antialias = below(s, 2);
    tac_axes resized = axes(s);
    return tac_resize(x, resized, list(s, resized.rank), &options);
}

static float real(script *s)
{
    static const float edges[] = {NAN, INFINITY, -INFINITY, FLT_MAX, FLT_TRUE_MIN};
    unsigned choice = below(s, 64);
    return choice < COUNT(edges) ? edges[choice] : (float)number(s) / 2;
}

static tac_value normalized(script *s, tac_value x)
{
    tac_norm_options options = {.size = sizeof options, .scale = maybe(s)};
    options.bias = maybe(s);
    options.epsilon = real(s);
    unsigned kind = below(s, 5);
    int along = axis(s);
    if (kind == 0) {
        tac_value each = ramp(s, x, TAC_SHAPE(tac_dim_of(x, along)));
        return tac_batch_norm(x, each, each, along, &options);
    }
    if (kind == 1)
        return tac_instance_norm(x, along, &options);
    if (kind == 2)
        return tac_group_norm(x, along, number(s), &options);
    return kind == 3 ? tac_rms_norm(x, axes(s), &options)
                     : tac_l2_normalize(x, axes(s), options.epsilon);
}

static tac_value einsum(script *s, tac_value x)
{
    static const char *const pieces[] = {"a", "b", "c", "abc", "...", ",", "->", " "};
    const tac_value operands[] = {x, value(s), x};
    size_t count = below(s, COUNT(operands) + 1), length = 0;
    char equation[40] = "";
    for (unsigned left = below(s, 10); left > 0; left--)
        length += (size_t)snprintf(equation + length, sizeof equation - length, "%s",
                                   pieces[below(s, COUNT(pieces))]);
    return tac_einsum(equation, operands, count);
}

static tac_value composite(script *s, tac_value x)
{
    unsigned kind = below(s, 8);
    if (kind < 2)
        return kind ? normalized(s, x) : einsum(s, x);
    int along = axis(s);
    tac_value other = value(s), parts[3] = {0};
    switch (kind) {
    case 2:
        return tac_quantize(x, other, tac_cast(value(s), TAC_I8));
    case 3:
        return tac_dequantize(tac_cast(x, TAC_U8), other, maybe(s));
    case 4:
        return tac_triangular(x, (tac_triangle)(along & 1), maybe(s));
    case 5:
        return tac_linear(x, other, maybe(s));
    case 6:
        return tac_sort(x, along, (tac_order)below(s, 2)).indices;
    default:
        tac_split(x, along, below(s, 2) ? list(s, 3).dims : NULL, parts, 2);
        return parts[below(s, 2)];
    }
}

static tac_value pixels(script *s, tac_dim width, tac_dim height)
{
    tac_pixel_format format = {.size = sizeof format, .layout = (tac_pixel_layout)below(s, 15)};
    format.dtype = below(s, 2) ? TAC_U8 : dtype(s);
    format.bits = below(s, 2) ? 0 : (int)below(s, 18);
    format.alignment = (tac_bit_alignment)below(s, 2);
    tac_pixel_layout layout = (tac_pixel_layout)below(s, 6);
    return tac_image_input(s->g, "frame", width, height, &format, layout);
}

static tac_value filtered(script *s, tac_value x, int64_t width, int64_t height, float amount)
{
    static tac_value (*const even[])(tac_value, int64_t, int64_t, tac_pad_mode, float) = {
        tac_image_box_blur, tac_image_erode, tac_image_dilate};
    tac_pad_mode border = (tac_pad_mode)below(s, 6);
    unsigned kind = below(s, COUNT(even) + 1);
    return kind < COUNT(even) ? even[kind](x, width, height, border, amount)
                              : tac_image_gaussian_blur(x, width, height, amount, border, 0);
}

static tac_value images(script *s, tac_value x)
{
    static tac_value (*const plain[])(tac_value) = {tac_image_to_planar, tac_image_from_planar,
                                                    tac_image_gray, tac_image_to_u8,
                                                    tac_image_argmax};
    unsigned kind = below(s, 10);
    tac_image_method method = (tac_image_method)below(s, 8);
    tac_shape sizes = list(s, 2);
    tac_dim width = sizes.dims[0], height = sizes.dims[1];
    float amount = real(s);
    switch (kind) {
    case 0:
        return pixels(s, width, height);
    case 1:
        return tac_image_resize(x, width, height, method);
    case 2:
        sizes = list(s, 2);
        return tac_image_crop(x, sizes.dims[0], sizes.dims[1], width, height);
    case 3:
        return below(s, 2) ? filtered(s, x, width, height, amount)
                           : tac_image_crop_center(x, width, height);
    case 4:
        return tac_image_crop_resize(x, tac_reshape(value(s), TAC_SHAPE(4)), width, height, method);
    case 5:
        return tac_image_letterbox(x, width, height, method, amount);
    case 6:
        return tac_image_unletterbox(value(s), x, width, height);
    case 7:
        return tac_image_orient(x, (tac_orientation)below(s, 10));
    case 8:
        x = tac_reshape(x, TAC_SHAPE(-1, 4));
        return tac_suppress(x, tac_reduce_sum(x, TAC_AXES(1), TAC_DROP_AXES), width, amount, NULL)
            .boxes;
    default:
        if (below(s, 4) == 0)
            return (below(s, 2) ? tac_image_transform : tac_image_look_up)(x, value(s));
        return plain[below(s, COUNT(plain))](x);
    }
}

static tac_value looping(script *s, tac_value x)
{
    unsigned kind = below(s, 8);
    int along = axis(s);
    if (kind == 0) {
        tac_value frames = value(s), feedback = maybe(s);
        return tac_delay(x, frames, feedback, number(s), along);
    }
    if (kind == 1 || s->loop_count == 0) {
        s->loops[s->loop_count++] = tac_loop_begin(s->g, tac_dim_of(x, along));
        return tac_loop_each(s->loops[s->loop_count - 1], x, along);
    }
    tac_loop loop = s->loops[below(s, s->loop_count)];
    switch (kind) {
    case 2:
        return tac_loop_each(loop, x, along);
    case 3:
        return tac_loop_carry(loop, x);
    case 4:
        tac_loop_update(value(s), x);
        return x;
    case 5:
        return tac_loop_last(loop, x);
    case 6:
        return tac_loop_delay(loop, x, x, number(s));
    default:
        return tac_loop_join(loop, x, along);
    }
}

static tac_value deciding(script *s, tac_value x)
{
    unsigned kind = below(s, 8);
    tac_value flags = tac_cast(value(s), TAC_BOOL);
    tac_value count = tac_reduce_sum(tac_cast(flags, TAC_I32), TAC_ALL_AXES, TAC_DROP_AXES);
    if (kind == 0)
        return tac_nonzero(x);
    if (kind == 1)
        return tac_compress(x, tac_reshape(flags, TAC_SHAPE(-1)), axis(s));
    if (kind == 2) {
        tac_dim bound = dim(s);
        return tac_slice_axis(x, axis(s), 0, tac_dim_from(count, bound));
    }
    if (kind == 3 || s->branch_count == 0)
        s->branches[s->branch_count++] = tac_if(tac_cast(count, TAC_BOOL));
    tac_branch branch = s->branches[below(s, s->branch_count)];
    if (kind < 6)
        return (kind == 5 ? tac_else : tac_then)(branch, x);
    return tac_either(branch, x, tac_else(branch, value(s)));
}

/* Makes each call that is not left out. Returns the first that is a mistake, or `calls`. */
static size_t build(script *s, const uint8_t *bytes, size_t calls, const bool *left_out)
{
    static tac_value (*const families[])(script *, tac_value) = {
        source,    elementwise, movement,  indexing, along_axes, sliding,
        recurrent, signals,     composite, images,   looping,    deciding};
    s->time = tac_dim_new(s->g, "n", TAC_UPTO(BOUND));
    s->values[s->count++] = tac_input(s->g, "a", TAC_F32, TAC_SHAPE(1, 2, s->time));
    s->inputs = 1;
    for (size_t call = 0; call < calls; call++) {
        if (left_out[call])
            continue;
        s->next = bytes + call * CALL_BYTES;
        s->end = s->next + CALL_BYTES;
        unsigned family = below(s, COUNT(families));
        tac_value made = families[family](s, value(s));
        if (made.id == 0 || tac_graph_error(s->g, NULL) != TAC_OK)
            return call;
        s->values[s->count++] = made;
    }
    tac_output("last", s->values[s->count - 1]);
    if (s->count > 3)
        tac_output("middle", s->values[s->count - 3]);
    return calls;
}

/* A mistake sticks to its graph, so each starts the building anew without that call. */
tac_graph *fuzz_build(const uint8_t *bytes, size_t size, const tac_allocator *allocator)
{
    bool left_out[MOST_VALUES] = {0};
    size_t calls = size / CALL_BYTES < MOST_VALUES ? size / CALL_BYTES : MOST_VALUES - 1;
    for (;;) {
        script s = {.g = tac_graph_new_with(allocator)};
        size_t mistake = build(&s, bytes, calls, left_out);
        if (mistake == calls)
            return s.g;
        left_out[mistake] = true;
        tac_graph_free(s.g);
    }
}
