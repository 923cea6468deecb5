/* Reads its input as a sequence of builder calls, right or wrong, then compiles and runs the graph.
 * Nothing may crash or leak, and a context must agree with the reference about shapes. */
#include "fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/tactus.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { CALL_BYTES = 24 };
/* The cap on an allocation is what keeps a run short. */
enum { MOST_VALUES = 32, MOST_INPUTS = 4, MOST_OUTPUTS = 2, LARGEST_BLOCK = 1 << 19, BOUND = 9 };

typedef struct script {
    const uint8_t *next, *end;
    tac_graph *g;
    tac_value values[MOST_VALUES];
    size_t count, inputs;
    tac_dim time;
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
    if (kind == 0 && s->inputs < MOST_INPUTS) {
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

/* Makes each call that is not left out. Returns the first that is a mistake, or `calls`. */
static size_t build(script *s, const uint8_t *bytes, size_t calls, const bool *left_out)
{
    static tac_value (*const families[])(script *, tac_value) = {
        source, elementwise, movement, indexing, along_axes, sliding, recurrent, signals};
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
        if (tac_graph_status(s->g, NULL) != TAC_OK)
            return call;
        s->values[s->count++] = made;
    }
    tac_output("last", s->values[s->count - 1]);
    if (s->count > 3)
        tac_output("middle", s->values[s->count - 3]);
    return calls;
}

/* A mistake sticks to its graph, so each starts the building anew without that call. */
static tac_graph *build_without_mistakes(const uint8_t *bytes, size_t size,
                                         const tac_allocator *allocator)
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

static void *allocate(void *user, size_t bytes)
{
    (void)user;
    return bytes <= LARGEST_BLOCK ? malloc(bytes) : NULL;
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

/* Of exactly the tensor's size, so that AddressSanitizer sees a stray access. */
static bool make_argument(tac_tensor *arg, tac_dtype type, tac_shape sizes)
{
    double bytes = (double)tac_dtype_size(type);
    for (int i = 0; i < sizes.rank; i++)
        bytes *= (double)sizes.dims[i];
    uint8_t *data = bytes <= LARGEST_BLOCK ? malloc((size_t)bytes + (bytes == 0)) : NULL;
    for (size_t i = 0; data && i < (size_t)bytes; i++)
        data[i] = (uint8_t)(i * 37);
    *arg = (tac_tensor){.data = data, .dtype = type, .shape = sizes};
    return data != NULL;
}

static void expect(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "expected that %s\n", what);
        abort();
    }
}

static void run(const tac_graph *g, tac_context *ctx, bool streaming, tac_dim length)
{
    size_t count = tac_argument_count(ctx), outputs = tac_output_count(ctx),
           inputs = count - outputs;
    tac_shape shapes[MOST_OUTPUTS + MOST_INPUTS], wanted[MOST_OUTPUTS];
    for (size_t i = outputs; i < count; i++) {
        shapes[i] = tac_argument_shape(ctx, i);
        for (int k = 0; k < shapes[i].rank; k++)
            shapes[i].dims[k] = shapes[i].dims[k] < 0 ? length : shapes[i].dims[k];
    }
    if (tac_reserve(ctx, shapes + outputs, inputs, NULL) != TAC_OK ||
        tac_output_shapes(ctx, shapes + outputs, inputs, shapes, outputs) != TAC_OK)
        return;
    if (!streaming &&
        tac_evaluate_shapes(g, shapes + outputs, inputs, wanted, outputs, NULL) == TAC_OK)
        for (size_t i = 0; i < outputs; i++)
            expect(memcmp(wanted[i].dims, shapes[i].dims,
                          (size_t)wanted[i].rank * sizeof(tac_dim)) == 0,
                   "the reference gives the same shapes");

    tac_tensor args[MOST_OUTPUTS + MOST_INPUTS];
    bool made = true;
    for (size_t i = 0; i < count; i++)
        made &= make_argument(&args[i], tac_argument_dtype(ctx, i), shapes[i]);
    if (made) {
        tac_execute(ctx, args, count);
        tac_evaluate(g, args, count, NULL);
    }
    for (size_t i = 0; i < count; i++)
        free(args[i].data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tac_compile_options options = {
        .size = sizeof options, .allocator = {allocate, release, NULL}, .time_axis = -1};
    script s = {.next = data, .end = data + size};
    options.streaming = below(&s, 2);
    options.disabled_passes = below(&s, 2) ? below(&s, 128) : 0;
    options.isa = below(&s, 4) ? NULL : "portable";
    s.g = build_without_mistakes(s.next, (size_t)(s.end - s.next), &options.allocator);

    tac_error error = {0};
    tac_context *ctx = tac_compile(s.g, &options, &error);
    expect(ctx || (error.status != TAC_OK && error.message[0]), "a refusal says why");
    expect(ctx || !strstr(error.message, "internal error"), error.message);
    const tac_dim lengths[] = {BOUND, 0, 1, 4, BOUND, 3};
    for (size_t i = 0; ctx && i < COUNT(lengths); i++) {
        if (options.streaming && i == COUNT(lengths) - 1)
            tac_stream_end(ctx);
        run(s.g, ctx, options.streaming, lengths[i]);
    }
    tac_context_free(ctx);
    tac_graph_free(s.g);
    return 0;
}
