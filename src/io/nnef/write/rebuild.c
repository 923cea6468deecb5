/* Rebuilds the primitives that compute, where NNEF lacks them or broadcasts otherwise. */
#include "io/nnef/write/rebuild.h"

#include "base/numbers.h"
#include "base/sampling.h"

static tac_value x_of(const nnef_node *node)
{
    return nnef_input(node, 0);
}

static tac_value plus(tac_value x, double number)
{
    return tac_add(x, tac_scalar(x, number));
}

static tac_value times(tac_value x, double number)
{
    return tac_mul(x, tac_scalar(x, number));
}

static tac_value is_below(tac_value x, double number)
{
    return tac_less(x, tac_scalar(x, number));
}

/* NNEF's own round takes halves upwards, and Khronos's interpreter away from zero. */
static tac_value round_to_even(const nnef_node *node)
{
    tac_value x = x_of(node), whole = tac_floor(x), part = tac_sub(x, whole);
    tac_value even = times(tac_ceil(times(whole, 0.5)), 2);
    tac_value nearest = tac_select(is_below(part, 0.5), whole, plus(whole, 1));
    return tac_select(tac_equal(part, tac_scalar(x, 0.5)), even, nearest);
}

/* Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7. */
static tac_value error_function(const nnef_node *node)
{
    static const double terms[] = {1.061405429, -1.453152027, 1.421413741, -0.284496736,
                                   0.254829592};
    tac_value x = x_of(node), t = tac_reciprocal(plus(times(tac_abs(x), 0.3275911), 1));
    tac_value sum = times(t, terms[0]);
    for (size_t i = 1; i < TAC_COUNT(terms); i++)
        sum = tac_mul(plus(sum, terms[i]), t);
    tac_value tail = tac_mul(sum, tac_exp(tac_neg(tac_mul(x, x))));
    return tac_mul(tac_sign(x), tac_sub(tac_scalar(x, 1), tail));
}

/* These two go through tanh near zero, where the plain formula would cancel. */
static tac_value exp_minus_one(const nnef_node *node)
{
    tac_value x = x_of(node), t = tac_tanh(times(x, 0.5));
    tac_value near = tac_div(times(t, 2), tac_sub(tac_scalar(x, 1), t));
    return tac_select(is_below(x, 1), near, plus(tac_exp(x), -1));
}

static tac_value log_one_plus(const nnef_node *node)
{
    tac_value x = x_of(node), near = times(tac_atanh(tac_div(x, plus(x, 2))), 2);
    return tac_select(is_below(tac_abs(x), 0.5), near, tac_log(plus(x, 1)));
}

static tac_value prelu(const nnef_node *node)
{
    tac_value x = x_of(node);
    return tac_select(is_below(x, 0), tac_mul(x, nnef_input(node, 1)), x);
}

static tac_value softmax(const nnef_node *node)
{
    if (!nnef_int_attribute(node, "log"))
        return node->value;
    tac_axes axis = nnef_list_attribute(node, "axis");
    tac_value x = tac_sub(x_of(node), tac_reduce_max(x_of(node), axis, TAC_KEEP_AXES));
    return tac_sub(x, tac_log(tac_reduce_sum(tac_exp(x), axis, TAC_KEEP_AXES)));
}

static tac_value normalize(const nnef_node *node)
{
    tac_axes axes = nnef_list_attribute(node, "axes");
    tac_value x = tac_cast(x_of(node), TAC_F32);
    if (nnef_int_attribute(node, "center"))
        x = tac_sub(x, tac_reduce_mean(x, axes, TAC_KEEP_AXES));
    tac_value variance = tac_reduce_mean(tac_mul(x, x), axes, TAC_KEEP_AXES);
    return tac_div(x, tac_sqrt(plus(variance, nnef_float_attribute(node, "epsilon"))));
}

/* Each round combines every element with the one twice as far back as in the round before. */
static tac_value scan(const nnef_node *node)
{
    tac_value (*const combiners[])(tac_value, tac_value) = {[TAC_SCATTER_ADD] = tac_add,
                                                            [TAC_SCATTER_MUL] = tac_mul,
                                                            [TAC_SCATTER_MIN] = tac_min,
                                                            [TAC_SCATTER_MAX] = tac_max};
    tac_value x = x_of(node);
    int axis = nnef_int_attribute(node, "axes");
    int64_t size = tac_dim_of(x, axis);
    for (int64_t back = 1; back < size; back *= 2) {
        tac_value earlier = tac_narrow(x, axis, 0, size - back),
                  done = tac_narrow(x, axis, 0, back);
        tac_value rest = combiners[nnef_int_attribute(node, "combine")](
            earlier, tac_narrow(x, axis, back, size - back));
        x = tac_concat((tac_value[]){done, rest}, 2, axis);
    }
    return x;
}

static tac_value reduce(const nnef_node *node)
{
    if (nnef_int_attribute(node, "combine") != TAC_SCATTER_MUL)
        return node->value;
    tac_value x = x_of(node);
    tac_axes axes = nnef_list_attribute(node, "axes");
    for (int i = 0; i < axes.rank; i++) {
        int axis = (int)axes.dims[i];
        x = tac_slice_axis(tac_cumulative_product(x, axis, NULL), axis, -1, TAC_END);
    }
    return x;
}

/* Khronos's interpreter gets a broadcast product wrong, so both sides are given every axis. */
static tac_value matmul(const nnef_node *node)
{
    tac_value a = x_of(node), b = nnef_input(node, 1);
    tac_shape result = node->info.shape, left = result, right = result;
    tac_dim inner = tac_dim_of(a, -1), columns = tac_dim_of(b, -1);
    if (result.rank > 2 && nnef_element_count(tac_shape_of(b)) == inner * columns)
        return tac_reshape(tac_matmul(tac_reshape(a, TAC_SHAPE(-1, inner)),
                                      tac_reshape(b, TAC_SHAPE(inner, columns))),
                           result);
    left.dims[result.rank - 1] = right.dims[result.rank - 2] = inner;
    if (nnef_same_shape(tac_shape_of(a), left) && nnef_same_shape(tac_shape_of(b), right))
        return node->value;
    a = tac_broadcast(a, left);
    return tac_matmul(a, tac_broadcast(b, right));
}

/* A linear operator's matrix is what it makes of this. */
static tac_value identity(const nnef_node *node, int64_t inputs, int64_t outputs)
{
    if (inputs * tac_max64(inputs, outputs) > NNEF_MAX_TABLE)
        return tac_nnef_refuse_node(node, "its matrix would have more than %d elements",
                                    NNEF_MAX_TABLE);
    tac_value places = tac_iota(node->value.graph, inputs);
    return tac_cast(tac_equal(tac_unsqueeze(places, TAC_AXES(1)), places), TAC_F32);
}

static tac_value dft(const nnef_node *node)
{
    tac_value x = tac_cast(x_of(node), TAC_F32);
    tac_dim bins = tac_dim_of(x, -2), parts = tac_dim_of(x, -1), inputs = bins * parts;
    tac_dim outputs = tac_dim_of(node->value, -2) * tac_dim_of(node->value, -1);
    tac_dft_options options = {sizeof options, nnef_int_attribute(node, "length"),
                               nnef_int_attribute(node, "inverse"),
                               nnef_int_attribute(node, "one_sided")};
    tac_value basis = tac_reshape(identity(node, inputs, outputs), TAC_SHAPE(inputs, bins, parts));
    tac_value matrix = tac_reshape(tac_dft(basis, 1, &options), TAC_SHAPE(inputs, outputs));
    return tac_reshape(tac_matmul(tac_reshape(x, TAC_SHAPE(-1, inputs)), matrix), node->info.shape);
}

static tac_value resize_axis(const nnef_node *node, tac_value x, int axis,
                             const tac_resize_options *options)
{
    tac_shape size = TAC_SHAPE(node->info.shape.dims[axis]);
    if (options->filter == TAC_RESIZE_NEAREST) {
        tac_value places = tac_cast(tac_iota(x.graph, tac_dim_of(x, axis)), TAC_F32);
        return tac_gather(x, tac_cast(tac_resize(places, TAC_AXES(0), size, options), TAC_I32),
                          axis);
    }
    tac_axes swap = node->info.shape;
    for (int i = 0; i < swap.rank; i++)
        swap.dims[i] = i;
    swap.dims[axis] = swap.rank - 1;
    swap.dims[swap.rank - 1] = axis;
    tac_value matrix =
        tac_resize(identity(node, tac_dim_of(x, axis), size.dims[0]), TAC_AXES(1), size, options);
    return tac_transpose(tac_matmul(tac_transpose(tac_cast(x, TAC_F32), swap), matrix), swap);
}

static tac_value resize(const nnef_node *node)
{
    tac_resize_options options = {.size = sizeof options,
                                  .filter = (tac_resize_filter)nnef_int_attribute(node, "filter"),
                                  .grid = (tac_resize_grid)nnef_int_attribute(node, "grid"),
                                  .rounding =
                                      (tac_resize_rounding)nnef_int_attribute(node, "rounding"),
                                  .antialias = nnef_int_attribute(node, "antialias"),
                                  .exclude_outside = nnef_int_attribute(node, "exclude_outside"),
                                  .cubic_a = (float)nnef_float_attribute(node, "cubic_a")};
    if (nnef_input(node, 1).graph || nnef_int_attribute(node, "ties") ||
        nnef_float_attribute(node, "ceiling") != 0 ||
        (!tac_is_float(node->info.dtype) && options.filter != TAC_RESIZE_NEAREST))
        return tac_nnef_refuse_node(node,
                                    "it can neither resize a region nor round to pixel levels");
    tac_value x = x_of(node);
    for (int i = 0; i < nnef_int_attribute(node, "axis_count"); i++) {
        options.scales[0] = nnef_float_attribute(node, i ? "second_scale" : "first_scale");
        x = resize_axis(node, x, (int)nnef_list_attribute(node, "axes").dims[i], &options);
    }
    return x;
}

/* Constant points make it a weighted sum of gathers. Sampling the elements' numbers gives each
 * tap's indices, and sampling a patch with a channel for each tap gives their weights. */
static tac_value sample(const nnef_node *node)
{
    enum { PATCH = 4, TAPS = PATCH * PATCH };
    tac_value x = tac_cast(x_of(node), TAC_F32), points = nnef_input(node, 1), sum = {0};
    int64_t count = nnef_element_count(tac_shape_of(x));
    if (nnef_int_attribute(node, "by_matrix") || !tac_known_data(points, &(tac_tensor){0}) ||
        tac_max64(count + 1, nnef_element_count(node->info.shape)) > NNEF_MAX_TABLE)
        return tac_nnef_refuse_node(node, "it can only sample at up to %d constant points",
                                    NNEF_MAX_TABLE);
    tac_warp_options picks = {sizeof picks, TAC_RESIZE_NEAREST,
                              (tac_pad_mode)nnef_int_attribute(node, "border"), (float)count,
                              false};
    tac_value numbers = tac_reshape(tac_cast(tac_iota(x.graph, count), TAC_F32), tac_shape_of(x));
    tac_value fill = tac_reshape(tac_scalar(x, nnef_float_attribute(node, "fill")), TAC_SHAPE(1));
    x = tac_concat((tac_value[]){tac_reshape(x, TAC_SHAPE(count)), fill}, 2, 0);
    tac_resize_filter filter = (tac_resize_filter)nnef_int_attribute(node, "filter");
    int width = tac_filter_width(filter);
    tac_value whole = width == 1 ? tac_round(points) : tac_floor(points);
    tac_value weights = tac_image_remap(
        tac_reshape(identity(node, TAPS, TAPS), TAC_SHAPE(PATCH, PATCH, TAPS)),
        plus(tac_sub(points, whole), width == PATCH),
        TAC_OPTIONS(tac_warp_options, .filter = filter, .fill = 1.0F / (float)(width * width)));
    for (int tap = 0; tap < width * width; tap++) {
        int column = tap % width, row = tap / width;
        const float steps[] = {(float)(column - (width == PATCH)), (float)(row - (width == PATCH))};
        tac_value at =
            tac_add(whole, tac_constant(x.graph, tac_tensor_wrap(steps, TAC_F32, TAC_SHAPE(2))));
        tac_value part =
            tac_mul(tac_gather(x, tac_cast(tac_image_remap(numbers, at, &picks), TAC_I32), 0),
                    tac_narrow(weights, -1, row * PATCH + column, 1));
        sum = tap ? tac_add(sum, part) : part;
    }
    return sum;
}

static tac_value quantize(const nnef_node *node)
{
    tac_value steps = tac_round(tac_div(x_of(node), nnef_input(node, 1)));
    return tac_cast(tac_add(steps, tac_cast(nnef_input(node, 2), TAC_F32)), node->info.dtype);
}

static tac_value dequantize(const nnef_node *node)
{
    tac_value codes = tac_cast(x_of(node), node->info.dtype);
    return tac_mul(tac_sub(codes, tac_cast(nnef_input(node, 2), node->info.dtype)),
                   nnef_input(node, 1));
}

/* NNEF aligns shapes on the left, so an operand gets the leading axes that it lacks. */
static tac_value aligned(const nnef_node *node, size_t position)
{
    tac_value x = nnef_input(node, position);
    return tac_shape_of(x).rank == 0 ? x : tac_nnef_prepend_axes(x, node->info.shape.rank);
}

static bool is_aligned(const nnef_node *node)
{
    for (size_t i = 0; i < node->info.input_count; i++) {
        int rank = tac_shape_of(nnef_input(node, i)).rank;
        if (rank != 0 && rank != node->info.shape.rank)
            return false;
    }
    return true;
}

/* Khronos's interpreter crashes on a select that broadcasts and has an operand of rank 0. */
static tac_value choose(const nnef_node *node)
{
    bool broadcasts = false, short_rank = false;
    tac_value operands[3];
    for (size_t i = 0; i < 3; i++) {
        tac_shape shape = tac_shape_of(nnef_input(node, i));
        broadcasts = broadcasts || (shape.rank && !nnef_same_shape(shape, node->info.shape));
        short_rank = short_rank || shape.rank < node->info.shape.rank;
    }
    if (!broadcasts || !short_rank)
        return node->value;
    for (size_t i = 0; i < 3; i++)
        operands[i] = tac_nnef_prepend_axes(nnef_input(node, i), node->info.shape.rank);
    return tac_select(operands[0], operands[1], operands[2]);
}

static bool is_approximated(const nnef_node *node)
{
    return nnef_node_is(node, "erf") || nnef_node_is(node, "expm1") ||
           nnef_node_is(node, "log1p") || nnef_node_is(node, "dft");
}

tac_value tac_nnef_rebuild(const nnef_node *node)
{
    static const struct {
        const char *op;
        tac_value (*rebuild)(const nnef_node *node);
    } others[] = {{"round", round_to_even}, {"erf", error_function},
                  {"expm1", exp_minus_one}, {"log1p", log_one_plus},
                  {"prelu", prelu},         {"select", choose},
                  {"softmax", softmax},     {"normalize", normalize},
                  {"scan", scan},           {"reduce", reduce},
                  {"matmul", matmul},       {"dft", dft},
                  {"quantize", quantize},   {"dequantize", dequantize},
                  {"resize", resize},       {"recurrent", tac_nnef_unroll},
                  {"sample", sample}};
    static const struct {
        const char *op;
        tac_value (*build)(tac_value a, tac_value b);
    } binaries[] = {{"add", tac_add},   {"sub", tac_sub},
                    {"mul", tac_mul},   {"div", tac_div},
                    {"pow", tac_pow},   {"min", tac_min},
                    {"max", tac_max},   {"equal", tac_equal},
                    {"less", tac_less}, {"less_equal", tac_less_equal},
                    {"and", tac_and},   {"or", tac_or},
                    {"xor", tac_xor}};

    if (node->info.dtype == TAC_F64 && is_approximated(node))
        return tac_nnef_refuse_node(node, "it has no form that is as exact as f64");
    for (size_t i = 0; i < TAC_COUNT(others); i++)
        if (nnef_node_is(node, others[i].op))
            return others[i].rebuild(node);
    if (nnef_node_is(node, "xor") && node->info.dtype != TAC_BOOL)
        return tac_nnef_refuse_node(node, "it has no operations on the bits of integers");
    for (size_t i = 0; i < TAC_COUNT(binaries); i++) {
        if (nnef_node_is(node, binaries[i].op) && !is_aligned(node)) {
            tac_value a = aligned(node, 0);
            return binaries[i].build(a, aligned(node, 1));
        }
    }
    return tac_nnef_rebuild_movement(node);
}
