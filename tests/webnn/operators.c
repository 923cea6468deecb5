/* The table of operators, and all but the layers. */
#include "webnn/webnn.h"

#include <math.h>
#include <string.h>

static tac_value identity(tac_value x)
{
    return x;
}

static tac_value gelu(tac_value x)
{
    return tac_gelu(x, TAC_GELU_EXACT);
}

static tac_value gather_nd(tac_value x, tac_value indices)
{
    return tac_gather_nd(x, indices, 0);
}

static tac_value truth(const call *c, size_t position)
{
    return tac_cast(operand(c, position), TAC_BOOL);
}

static int axis_option(const call *c)
{
    return (int)number_option(c, "axis", 0);
}

static int axis_argument(const call *c)
{
    return (int)number_of(argument(c, 1), 1);
}

static tac_keep keep_option(const call *c)
{
    return option_is(c, "keepDimensions", "true") ? TAC_KEEP_AXES : TAC_DROP_AXES;
}

static tac_value elu(call *c)
{
    return tac_elu(c->x, (float)number_option(c, "alpha", 1));
}

static tac_value leaky_relu(call *c)
{
    return tac_leaky_relu(c->x, (float)number_option(c, "alpha", 0.01));
}

static tac_value hard_sigmoid(call *c)
{
    return tac_hard_sigmoid(c->x, (float)number_option(c, "alpha", 0.2),
                            (float)number_option(c, "beta", 0.5));
}

static tac_value linear(call *c)
{
    return tac_fma(c->x, tac_scalar(c->x, number_option(c, "alpha", 1)),
                   tac_scalar(c->x, number_option(c, "beta", 0)));
}

static tac_value bound(const call *c, const char *key)
{
    double number = number_option(c, key, NAN);
    return isnan(number) ? (tac_value){0} : tac_scalar(c->x, number);
}

static tac_value clamp(call *c)
{
    return tac_clip(c->x, bound(c, "minValue"), bound(c, "maxValue"));
}

static tac_value softmax(call *c)
{
    return tac_softmax(c->x, axis_argument(c));
}

static tac_value where(call *c)
{
    return tac_select(truth(c, 0), operand(c, 1), operand(c, 2));
}

static tac_value cast(call *c)
{
    return tac_cast(c->x, dtype_of(argument(c, 1)));
}

static tac_value quantize(call *c)
{
    return tac_quantize(c->x, operand(c, 1), operand(c, 2));
}

static tac_value dequantize(call *c)
{
    return tac_dequantize(c->x, operand(c, 1), operand(c, 2));
}

static tac_value as_index_type(const call *c, tac_value indices)
{
    return option_is(c, "outputDataType", "int64") ? tac_cast(indices, TAC_I64) : indices;
}

static tac_value argmin(call *c)
{
    return as_index_type(c, tac_argmin(c->x, axis_argument(c), keep_option(c)));
}

static tac_value argmax(call *c)
{
    return as_index_type(c, tac_argmax(c->x, axis_argument(c), keep_option(c)));
}

static tac_value cumulative_sum(call *c)
{
    return tac_cumulative_sum(c->x, axis_argument(c),
                              TAC_OPTIONS(tac_cumulative_options,
                                          .exclusive = option_is(c, "exclusive", "true"),
                                          .reverse = option_is(c, "reversed", "true")));
}

static tac_value reshape(call *c)
{
    return tac_reshape(c->x, shape_of(argument(c, 1)));
}

static tac_value expand(call *c)
{
    return tac_broadcast(c->x, shape_of(argument(c, 1)));
}

static tac_value tile(call *c)
{
    return tac_tile(c->x, shape_of(argument(c, 1)));
}

static tac_value transpose(call *c)
{
    return tac_transpose(c->x, axes_option(c, "permutation", TAC_ALL_AXES));
}

static tac_value reverse(call *c)
{
    return tac_reverse(c->x, axes_option(c, "axes", TAC_ALL_AXES));
}

static tac_value concat(call *c)
{
    tac_value parts[MAX_NAMES];
    size_t count = json_object_array_length(argument(c, 0));
    assert_true(count <= MAX_NAMES);
    for (size_t i = 0; i < count; i++)
        parts[i] = lookup(c->scope, json_object_array_get_idx(argument(c, 0), i));
    return tac_concat(parts, count, axis_argument(c));
}

static tac_value split(call *c)
{
    bool listed = json_object_is_type(argument(c, 1), json_type_array);
    tac_shape sizes = shape_of(listed ? argument(c, 1) : NULL);
    size_t count = listed ? (size_t)sizes.rank : (size_t)number_of(argument(c, 1), 0);
    assert_true(count <= MAX_RESULTS);
    tac_split(c->x, axis_option(c), listed ? sizes.dims : NULL, c->results, count);
    return c->results[0];
}

static tac_value slice(call *c)
{
    tac_shape starts = shape_of(argument(c, 1)), spans = shape_of(argument(c, 2));
    tac_shape steps = shape_of(member(c->options, "strides"));
    tac_range ranges[TAC_MAX_RANK] = {0};
    for (int i = 0; i < starts.rank; i++)
        ranges[i] = (tac_range){i, starts.dims[i], starts.dims[i] + spans.dims[i], steps.dims[i]};
    return tac_slice(c->x, ranges, (size_t)starts.rank);
}

static tac_value pad(call *c)
{
    tac_pad_options options = TAC_INIT(tac_pad_options);
    options.mode = option_is(c, "mode", "edge")         ? TAC_PAD_EDGE
                   : option_is(c, "mode", "reflection") ? TAC_PAD_REFLECT
                   : option_is(c, "mode", "symmetric")  ? TAC_PAD_SYMMETRIC
                                                        : TAC_PAD_CONSTANT;
    if (options.mode == TAC_PAD_CONSTANT)
        options.value = tac_scalar(c->x, number_option(c, "value", 0));
    return tac_pad(c->x, shape_of(argument(c, 1)), shape_of(argument(c, 2)), &options);
}

static tac_value triangular(call *c)
{
    int32_t diagonal = (int32_t)number_option(c, "diagonal", 0);
    return tac_triangular(
        c->x, option_is(c, "upper", "false") ? TAC_LOWER : TAC_UPPER,
        tac_constant(c->x.graph, tac_tensor_wrap(&diagonal, TAC_I32, TAC_SCALAR)));
}

static tac_value gather(call *c)
{
    return tac_gather(c->x, operand(c, 1), axis_option(c));
}

static tac_value gather_elements(call *c)
{
    return tac_gather_elements(c->x, operand(c, 1), axis_option(c));
}

static tac_value scatter_elements(call *c)
{
    return tac_scatter_elements(c->x, operand(c, 1), operand(c, 2), axis_option(c),
                                TAC_SCATTER_REPLACE);
}

static tac_value scatter_nd(call *c)
{
    return tac_scatter_nd(c->x, operand(c, 1), operand(c, 2), TAC_SCATTER_REPLACE);
}

/* One of the four functions is set. */
static const struct mapping {
    const char *name;
    tac_value (*unary)(tac_value);
    tac_value (*binary)(tac_value, tac_value);
    tac_value (*reduce)(tac_value, tac_axes, tac_keep);
    webnn_operator *build;
    bool logical; /* Its operands are truth values. */
} mappings[] = {
    {"abs", .unary = tac_abs},
    {"ceil", .unary = tac_ceil},
    {"cos", .unary = tac_cos},
    {"erf", .unary = tac_erf},
    {"exp", .unary = tac_exp},
    {"floor", .unary = tac_floor},
    {"log", .unary = tac_log},
    {"neg", .unary = tac_neg},
    {"reciprocal", .unary = tac_reciprocal},
    {"roundEven", .unary = tac_round},
    {"sign", .unary = tac_sign},
    {"sin", .unary = tac_sin},
    {"sqrt", .unary = tac_sqrt},
    {"tan", .unary = tac_tan},
    {"relu", .unary = tac_relu},
    {"sigmoid", .unary = tac_sigmoid},
    {"tanh", .unary = tac_tanh},
    {"hardSwish", .unary = tac_hard_swish},
    {"softplus", .unary = tac_softplus},
    {"softsign", .unary = tac_softsign},
    {"isNaN", .unary = tac_is_nan},
    {"isInfinite", .unary = tac_is_inf},
    {"identity", .unary = identity},
    {"gelu", .unary = gelu},
    {"logicalNot", .unary = tac_not, .logical = true},
    {"gatherND", .binary = gather_nd},
    {"logicalAnd", .binary = tac_and, .logical = true},
    {"logicalOr", .binary = tac_or, .logical = true},
    {"logicalXor", .binary = tac_xor, .logical = true},
    {"add", .binary = tac_add},
    {"sub", .binary = tac_sub},
    {"mul", .binary = tac_mul},
    {"div", .binary = tac_div},
    {"max", .binary = tac_max},
    {"min", .binary = tac_min},
    {"pow", .binary = tac_pow},
    {"prelu", .binary = tac_prelu},
    {"matmul", .binary = tac_matmul},
    {"equal", .binary = tac_equal},
    {"notEqual", .binary = tac_not_equal},
    {"greater", .binary = tac_greater},
    {"greaterOrEqual", .binary = tac_greater_equal},
    {"lesser", .binary = tac_less},
    {"lesserOrEqual", .binary = tac_less_equal},
    {"reduceL1", .reduce = tac_reduce_l1},
    {"reduceL2", .reduce = tac_reduce_l2},
    {"reduceLogSum", .reduce = tac_reduce_log_sum},
    {"reduceLogSumExp", .reduce = tac_reduce_log_sum_exp},
    {"reduceMax", .reduce = tac_reduce_max},
    {"reduceMean", .reduce = tac_reduce_mean},
    {"reduceMin", .reduce = tac_reduce_min},
    {"reduceProduct", .reduce = tac_reduce_product},
    {"reduceSum", .reduce = tac_reduce_sum},
    {"reduceSumSquare", .reduce = tac_reduce_sum_square},
    {"elu", .build = elu},
    {"leakyRelu", .build = leaky_relu},
    {"hardSigmoid", .build = hard_sigmoid},
    {"linear", .build = linear},
    {"clamp", .build = clamp},
    {"softmax", .build = softmax},
    {"where", .build = where},
    {"cast", .build = cast},
    {"quantizeLinear", .build = quantize},
    {"dequantizeLinear", .build = dequantize},
    {"argMin", .build = argmin},
    {"argMax", .build = argmax},
    {"cumulativeSum", .build = cumulative_sum},
    {"reshape", .build = reshape},
    {"expand", .build = expand},
    {"tile", .build = tile},
    {"transpose", .build = transpose},
    {"reverse", .build = reverse},
    {"concat", .build = concat},
    {"split", .build = split},
    {"slice", .build = slice},
    {"pad", .build = pad},
    {"triangular", .build = triangular},
    {"gather", .build = gather},
    {"gatherElements", .build = gather_elements},
    {"scatterElements", .build = scatter_elements},
    {"scatterND", .build = scatter_nd},
    {"gemm", .build = webnn_gemm},
    {"conv2d", .build = webnn_conv},
    {"convTranspose2d", .build = webnn_conv_transpose},
    {"averagePool2d", .build = webnn_average_pool},
    {"l2Pool2d", .build = webnn_l2_pool},
    {"maxPool2d", .build = webnn_max_pool},
    {"resample2d", .build = webnn_resample},
    {"batchNormalization", .build = webnn_batch_norm},
    {"instanceNormalization", .build = webnn_instance_norm},
    {"layerNormalization", .build = webnn_layer_norm},
    {"gru", .build = webnn_gru},
    {"gruCell", .build = webnn_gru_cell},
    {"lstm", .build = webnn_lstm},
    {"lstmCell", .build = webnn_lstm_cell},
};

static tac_value apply(const struct mapping *m, call *c)
{
    tac_value a = m->logical ? truth(c, 0) : c->x;
    if (m->unary)
        return m->unary(a);
    if (m->binary)
        return m->binary(a, m->logical ? truth(c, 1) : operand(c, 1));
    if (m->reduce)
        return m->reduce(a, axes_option(c, "axes", TAC_ALL_AXES), keep_option(c));
    return m->build(c);
}

void build_operator(scope *s, json_object *description)
{
    call c = {s, member(description, "args"), member(description, "options"), {0}, {{0}}};
    c.x = operand(&c, 0);
    const struct mapping *m = mappings, *end = m + sizeof mappings / sizeof *mappings;
    while (m < end && strcmp(m->name, text_of(member(description, "op"), "")) != 0)
        m++;
    tac_value y = m < end ? apply(m, &c)
                          : tac_graph_fail(s->g, TAC_ERR_UNSUPPORTED, "no such WebNN operator");
    c.results[0] = tac_dtype_of(y) == TAC_BOOL ? tac_cast(y, TAC_U8) : y;

    json_object *outputs = member(description, "outputs");
    for (size_t i = 0; i < json_object_array_length(outputs) && i < MAX_RESULTS; i++)
        define(s, json_object_get_string(json_object_array_get_idx(outputs, i)), c.results[i]);
}
