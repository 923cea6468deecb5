#include "graph/compose/doubles.h"

#include "graph/compose/compose.h"
#include "graph/ops/rewrite.h"

#include <math.h>

enum { FIRST_SPATIAL = 2, GREATEST_RADIX = 2048 };

static tac_value reduce(tac_value x, tac_reduce_attrs attrs)
{
    return tac_emit(x.graph, (tac_node){.op = TAC_OP_REDUCE, .attrs.reduce = attrs}, TAC_VALUES(x));
}

static tac_value expand_softmax(tac_value x, tac_softmax_attrs attrs)
{
    tac_axes axis = TAC_AXES(attrs.axis);
    tac_value shifted = tac_sub(x, tac_reduce_max(x, axis, TAC_KEEP_AXES)),
              powers = tac_exp(shifted);
    if (!attrs.log)
        return tac_div(powers, tac_reduce_sum(powers, axis, TAC_KEEP_AXES));
    /* The peak's term of 1 is kept out of the sum, whose small terms it would round away. */
    tac_value ones = tac_cast(tac_equal(shifted, tac_scalar(x, 0)), tac_dtype_of(x));
    tac_value ties = tac_sub(tac_reduce_sum(ones, axis, TAC_KEEP_AXES), tac_scalar(x, 1));
    tac_value rest = tac_reduce_sum(tac_sub(powers, ones), axis, TAC_KEEP_AXES);
    return tac_sub(shifted, tac_log1p(tac_add(rest, ties)));
}

static tac_value expand_normalize(tac_value x, tac_normalize_attrs attrs)
{
    const tac_reduce_attrs mean = {TAC_OP_ADD, attrs.axes, true};
    tac_value d = attrs.center ? tac_sub(x, reduce(x, mean)) : x;
    return tac_div(d, tac_sqrt(tac_add(reduce(tac_mul(d, d), mean), tac_scalar(x, attrs.epsilon))));
}

/* [batch, channels, positions..., taps...] */
static tac_value windows_of(tac_value x, const tac_window_attrs *w, double padding)
{
    for (int i = 0, spatial = tac_shape_of(x).rank - FIRST_SPATIAL; i < spatial; i++) {
        int axis = FIRST_SPATIAL + i, last = FIRST_SPATIAL + spatial + i;
        x = tac_pad_axis(x, axis, w->before[i], w->after[i], tac_scalar(x, padding));
        x = tac_unfold(x, axis, tac_window_axis(w, i).span, w->stride[i]);
        if (!tac_ok(x.graph))
            break;
        x = tac_move_axis(x, axis + 1, last);

        tac_node taps = {.op = TAC_OP_SLICE, .shape = tac_shape_of(x)};
        for (int other = 0; other <= last; other++)
            taps.attrs.slice.step[other] = other == last ? w->dilation[i] : 1;
        taps.shape.dims[last] = w->size[i];
        x = tac_emit(x.graph, taps, TAC_VALUES(x));
    }
    return x;
}

static tac_value expand_pool(tac_value x, const tac_node *node)
{
    const tac_window_attrs *w = &node->attrs.window;
    uint32_t taps = ((1U << (node->shape.rank - FIRST_SPATIAL)) - 1) << node->shape.rank;
    tac_value windows = windows_of(x, w, w->combine == TAC_OP_MAX ? -INFINITY : 0);
    return tac_reshape(reduce(windows, (tac_reduce_attrs){w->combine, taps, false}), node->shape);
}

static tac_dim spatial_count(tac_graph *g, const tac_shape *shape)
{
    tac_dim count = 1;
    for (int axis = FIRST_SPATIAL; axis < shape->rank; axis++)
        count = tac_dim_mul(g, count, shape->dims[axis]);
    return count;
}

static tac_value expand_conv(tac_value x, tac_value filter, const tac_node *node)
{
    const tac_shape sizes = tac_shape_of(filter);
    tac_dim batch = node->shape.dims[0], groups = node->attrs.window.groups, inputs = sizes.dims[1];
    tac_dim positions = spatial_count(x.graph, &node->shape), taps = spatial_count(x.graph, &sizes);
    tac_value windows = tac_reshape(windows_of(x, &node->attrs.window, 0),
                                    TAC_SHAPE(batch, groups, inputs, positions, taps));
    tac_value columns = tac_reshape(tac_transpose(windows, TAC_AXES(0, 1, 2, 4, 3)),
                                    TAC_SHAPE(batch, groups, inputs * taps, positions));
    tac_value rows = tac_reshape(filter, TAC_SHAPE(groups, sizes.dims[0] / groups, inputs * taps));
    return tac_reshape(tac_matmul(rows, columns), node->shape);
}

/* [length / radix, 2 radix, 2 radix]: for each place j, the real matrix that takes the elements
 * j, j + length / radix ... to their transform, times its twiddle factors. */
static tac_value butterflies(tac_graph *g, int64_t length, int64_t radix, double turn)
{
    int64_t places = length / radix, side = 2 * radix;
    double *matrices = tac_graph_take(g, places * side * side, sizeof *matrices);
    for (int64_t n = 0; matrices && n < length; n++) {
        double *real = matrices + (n % places * side + n / places * 2) * side,
               *imaginary = real + side;
        for (int64_t k = 0; k < radix; k++) {
            double angle = turn * (double)(n * k % length) / (double)length;
            real[2 * k] = imaginary[2 * k + 1] = cos(angle);
            real[2 * k + 1] = sin(angle);
            imaginary[2 * k] = -sin(angle);
        }
    }
    return tac_constant(g, tac_tensor_wrap(matrices, TAC_F64, TAC_SHAPE(places, side, side)));
}

/* Cooley and Tukey's method on [count, length, 2], a prime factor at a time. */
static tac_value transform(tac_value x, tac_dim count, int64_t length, double turn)
{
    tac_graph *g = x.graph;
    if (length == 1 || !tac_ok(g))
        return x;
    int64_t radix = 2;
    while (length % radix != 0 && radix <= GREATEST_RADIX)
        radix++;
    if (radix > GREATEST_RADIX)
        return tac_fail(g, TAC_ERR_LIMIT,
                        "the length of a dft on f64 may have no prime factor over %d. Convert the "
                        "signal to f32, or pad it.",
                        GREATEST_RADIX);

    int64_t rest = length / radix;
    x = tac_transpose(tac_reshape(x, TAC_SHAPE(count, radix, rest, 2)), TAC_AXES(2, 0, 1, 3));
    x = tac_matmul(tac_reshape(x, TAC_SHAPE(rest, count, 2 * radix)),
                   butterflies(g, length, radix, turn));
    tac_dim more = tac_dim_mul(g, count, radix);
    x = transform(tac_transpose(tac_reshape(x, TAC_SHAPE(rest, more, 2)), TAC_AXES(1, 0, 2)), more,
                  rest, turn);
    x = tac_transpose(tac_reshape(x, TAC_SHAPE(count, radix, rest, 2)), TAC_AXES(0, 2, 1, 3));
    return tac_reshape(x, TAC_SHAPE(count, length, 2));
}

static tac_value expand_dft(tac_value x, const tac_node *node)
{
    const tac_dft_attrs *dft = &node->attrs.dft;
    tac_shape batch = node->shape;
    batch.rank -= 2;
    tac_dim count = tac_element_count(x.graph, &batch), given = tac_dim_of(x, -2),
            parts = tac_dim_of(x, -1);
    x = tac_pad_axis(tac_reshape(x, TAC_SHAPE(count, given, parts)), 2, 0, 2 - parts, TAC_NONE);
    if (given < dft->length) {
        tac_value mirrored = tac_reverse(tac_narrow(x, 1, 1, dft->length - given), TAC_AXES(1));
        const double conjugate[] = {1, -1};
        tac_value signs = tac_constant(x.graph, tac_tensor_wrap(conjugate, TAC_F64, TAC_SHAPE(2)));
        x = tac_concat(TAC_VALUES(x, tac_mul(mirrored, signs)), 1);
    }
    x = transform(x, count, dft->length, (dft->inverse ? 2 : -2) * acos(-1));
    for (int axis = 1; axis <= 2; axis++)
        x = tac_narrow(x, axis, 0, node->shape.dims[batch.rank - 1 + axis]);
    x = dft->inverse ? tac_div(x, tac_scalar(x, (double)dft->length)) : x;
    return tac_reshape(x, node->shape);
}

static tac_value expand(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    if (tac_dtype_of(value) != TAC_F64)
        return value;
    const tac_node node = *tac_node_of(value);
    tac_value x = tac_operand(value, 0);
    switch (node.op) {
    case TAC_OP_SOFTMAX:
        return expand_softmax(x, node.attrs.softmax);
    case TAC_OP_NORMALIZE:
        return expand_normalize(x, node.attrs.normalize);
    case TAC_OP_POOL:
        return expand_pool(x, &node);
    case TAC_OP_CONV:
        return expand_conv(x, tac_operand(value, 1), &node);
    case TAC_OP_DFT:
        return expand_dft(x, &node);
    default:
        return value;
    }
}

void tac_expand_doubles(tac_graph *g)
{
    tac_rewrite(g, expand, NULL);
}
