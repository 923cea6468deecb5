/* NNEF's operations that work element by element. */
#include "base/numbers.h"
#include "io/common/functions.h"
#include "io/nnef/read/ops/operations.h"

static tac_value unary(nnef_call *call)
{
    return call->fragment->standard->unary(nnef_operand(call, 0));
}

static tac_value binary(nnef_call *call)
{
    return tac_nnef_binary_op(call->fragment->standard->binary, nnef_operand(call, 0),
                              nnef_operand(call, 1));
}

static tac_value copy(nnef_call *call)
{
    return nnef_operand(call, 0);
}

static tac_value square(tac_value x)
{
    return tac_mul(x, x);
}

static tac_value reciprocal_square(tac_value x)
{
    return tac_reciprocal(square(x));
}

static tac_value binary_log(tac_value x)
{
    return tac_div(tac_log(x), tac_log(tac_scalar(x, 2)));
}

static tac_value gelu(tac_value x)
{
    return tac_gelu(x, TAC_GELU_SIGMOID);
}

static tac_value elu(nnef_call *call)
{
    return tac_elu(nnef_operand(call, 0), (float)nnef_scalar_argument(call, "alpha"));
}

static tac_value selu(nnef_call *call)
{
    tac_value y = elu(call);
    return tac_mul(y, tac_scalar(y, nnef_scalar_argument(call, "lambda")));
}

static tac_value leaky_relu(nnef_call *call)
{
    return tac_leaky_relu(nnef_operand(call, 0), (float)nnef_scalar_argument(call, "alpha"));
}

static tac_value softabs(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    return tac_sqrt(tac_add(square(x), tac_scalar(x, nnef_scalar_argument(call, "epsilon"))));
}

static tac_value clamp(nnef_call *call)
{
    tac_value capped = tac_nnef_binary_op(tac_min, nnef_operand(call, 0), nnef_operand(call, 2));
    return tac_nnef_binary_op(tac_max, capped, nnef_operand(call, 1));
}

static tac_value choose(nnef_call *call)
{
    int rank = 0;
    tac_value operands[3];
    for (size_t i = 0; i < 3; i++)
        rank = (int)tac_max64(rank, nnef_rank(nnef_operand(call, i)));
    for (size_t i = 0; i < 3; i++)
        operands[i] = tac_nnef_append_axes(nnef_operand(call, i), rank);
    return tac_select(operands[0], operands[1], operands[2]);
}

static tac_value cast(nnef_call *call)
{
    if (call->generic == NNEF_NONE || call->generic == NNEF_STRING)
        return tac_nnef_refuse(call, "write cast<scalar>, cast<integer> or cast<logical>");
    return tac_cast(nnef_operand(call, 0), tac_nnef_dtype(call->reader, call->generic));
}

static tac_value add_n(nnef_call *call)
{
    const tac_value *terms = tac_nnef_tensors(call, "x");
    if (!terms)
        return (tac_value){0};
    tac_value sum = terms[0];
    for (size_t i = 1; i < call->arguments[0].count; i++)
        sum = tac_nnef_binary_op(tac_add, sum, terms[i]);
    return sum;
}

static tac_value batch_normalization(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0), mean = nnef_operand(call, 1);
    tac_value variance = nnef_operand(call, 2), offset = nnef_operand(call, 3);
    tac_value epsilon = tac_scalar(x, nnef_scalar_argument(call, "epsilon"));
    tac_value gain =
        tac_nnef_binary_op(tac_div, nnef_operand(call, 4), tac_sqrt(tac_add(variance, epsilon)));
    tac_value scaled = tac_nnef_binary_op(tac_mul, tac_nnef_binary_op(tac_sub, x, mean), gain);
    return tac_nnef_binary_op(tac_add, scaled, offset);
}

#define LOGICAL_PAIR "x: tensor<logical>, y: tensor<logical>"

#define PLAIN(function, name) {name, "x", unary, .unary = tac_##function},

const nnef_operation tac_nnef_elementwise_operations[] = {
    TAC_NNEF_FUNCTIONS(PLAIN) /* Such as sin and exp. */
    {"gelu", "x", unary, .unary = gelu},
    {"log2", "x", unary, .unary = binary_log},
    {"rcp", "x", unary, .unary = tac_reciprocal},
    {"relu", "x", unary, .unary = tac_relu},
    {"round", "x", unary, .unary = tac_nnef_round},
    {"rsqr", "x", unary, .unary = reciprocal_square},
    {"rsqrt", "x", unary, .unary = tac_rsqrt},
    {"silu", "x", unary, .unary = tac_silu},
    {"softplus", "x", unary, .unary = tac_softplus},
    {"sqr", "x", unary, .unary = square},
    {"add", "x, y", binary, .binary = tac_add},
    {"sub", "x, y", binary, .binary = tac_sub},
    {"mul", "x, y", binary, .binary = tac_mul},
    {"div", "x, y", binary, .binary = tac_div},
    {"pow", "x, y", binary, .binary = tac_pow},
    {"min", "x, y", binary, .binary = tac_min},
    {"max", "x, y", binary, .binary = tac_max},
    {"lt", "x, y", binary, .binary = tac_less},
    {"le", "x, y", binary, .binary = tac_less_equal},
    {"gt", "x, y", binary, .binary = tac_greater},
    {"ge", "x, y", binary, .binary = tac_greater_equal},
    {"eq", "x, y", binary, .binary = tac_equal},
    {"ne", "x, y", binary, .binary = tac_not_equal},
    {"prelu", "x, alpha", binary, .binary = tac_prelu},
    {"and", LOGICAL_PAIR, binary, .binary = tac_and},
    {"or", LOGICAL_PAIR, binary, .binary = tac_or},
    {"not", "x: tensor<logical>", unary, .unary = tac_not},
    {"copy", "x: tensor<?>", .build = copy},
    {"cast", "input: tensor<>", .build = cast},
    {"elu", "x, alpha: scalar = 1.0", .build = elu},
    {"selu", "x, alpha: scalar = 1.67326319, lambda: scalar = 1.05070102", .build = selu},
    {"leaky_relu", "x, alpha: scalar", .build = leaky_relu},
    {"softabs", "x, epsilon: scalar", .build = softabs},
    {"clamp", "x, a, b", .build = clamp},
    {"select", "condition: tensor<logical>, true_value: tensor<?>, false_value: tensor<?>",
     .build = choose},
    {"add_n", "x: tensor<scalar>[]", .build = add_n},
    {"batch_normalization", "input, mean, variance, offset, scale, epsilon: scalar",
     .build = batch_normalization},
    {.name = NULL},
};
