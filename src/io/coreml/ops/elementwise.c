/* MIL's operations that work element by element. */
#include "io/common/functions.h"
#include "io/coreml/ops/operations.h"

#include <math.h>

static tac_value unary(mil_call *call)
{
    return call->operation->unary(mil_x(call));
}

static tac_value binary(mil_call *call)
{
    tac_value x = mil_x(call);
    return call->operation->binary(x, tac_mil_tensor(call, "y"));
}

/* Every output is cast to its declared type as it is defined, so this serves `cast` too. */
static tac_value identity(mil_call *call)
{
    return mil_x(call);
}

static tac_value square(tac_value x)
{
    return tac_mul(x, x);
}

static tac_value true_divide(tac_value a, tac_value b)
{
    a = tac_cast(a, TAC_F32);
    return tac_div(a, tac_cast(b, TAC_F32));
}

/* Sizes divide as sizes, so that a shape worked out from a flexible one is still known. */
static tac_value floor_divide(tac_value a, tac_value b)
{
    if (tac_dtype_of(a) == TAC_F32)
        return tac_floor(tac_div(a, b));
    tac_dim size, divisor;
    if (mil_rank(a) >= mil_rank(b) && tac_known_dims(a, &size, 1) &&
        tac_known_dims(b, &divisor, 1) && divisor > 0) {
        size = tac_dim_div(a.graph, size, divisor);
        return tac_reshape(tac_from_dims(a.graph, &size, 1), tac_shape_of(a));
    }
    return tac_div(tac_sub(a, tac_mod(a, b)), b);
}

static tac_value parameter(const mil_call *call, tac_value like, const char *name, float otherwise)
{
    return tac_scalar(like, tac_mil_number(call, name, otherwise));
}

static tac_value plus_epsilon(const mil_call *call, float epsilon)
{
    tac_value x = mil_x(call);
    return tac_add(x, parameter(call, x, "epsilon", epsilon));
}

static tac_value inverse(mil_call *call)
{
    return tac_reciprocal(plus_epsilon(call, 1e-4F));
}

static tac_value logarithm(mil_call *call)
{
    return tac_log(plus_epsilon(call, 1e-45F));
}

static tac_value reciprocal_root(mil_call *call)
{
    return tac_rsqrt(plus_epsilon(call, 1e-12F));
}

static tac_value clip(mil_call *call)
{
    tac_value x = mil_x(call), low = parameter(call, x, "alpha", -INFINITY);
    return tac_clip(x, low, parameter(call, x, "beta", INFINITY));
}

static tac_value choose(mil_call *call)
{
    tac_value condition = tac_mil_tensor(call, "cond"), a = tac_mil_tensor(call, "a");
    return tac_select(condition, a, tac_mil_tensor(call, "b"));
}

static tac_value leaky_relu(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_leaky_relu(x, tac_mil_number(call, "alpha", 0.01F));
}

static tac_value clamped_relu(mil_call *call)
{
    tac_value y = leaky_relu(call);
    return tac_min(y, parameter(call, y, "beta", INFINITY));
}

static tac_value thresholded_relu(mil_call *call)
{
    tac_value x = mil_x(call), kept = tac_greater_equal(x, parameter(call, x, "alpha", 1));
    return tac_select(kept, x, tac_scalar(x, 0));
}

static tac_value elu(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_elu(x, tac_mil_number(call, "alpha", 1));
}

static tac_value gelu(mil_call *call)
{
    tac_value x = mil_x(call);
    int form = tac_mil_choice(call, "mode",
                              MIL_CHOICES("exact", "tanh_approximation", "sigmoid_approximation"),
                              TAC_GELU_EXACT);
    return tac_gelu(x, (tac_gelu_form)form);
}

static tac_value linear_activation(mil_call *call)
{
    tac_value x = mil_x(call), scaled = tac_mul(x, parameter(call, x, "alpha", 1));
    return tac_add(scaled, parameter(call, x, "beta", 0));
}

static tac_value scaled_tanh(mil_call *call)
{
    float alpha = tac_mil_number(call, "alpha", 1), beta = tac_mil_number(call, "beta", 1);
    return tac_scaled_tanh(mil_x(call), alpha, beta);
}

static tac_value sigmoid_hard(mil_call *call)
{
    float alpha = tac_mil_number(call, "alpha", 0.2F), beta = tac_mil_number(call, "beta", 0.5F);
    return tac_hard_sigmoid(mil_x(call), alpha, beta);
}

static tac_value per_channel(const mil_call *call, tac_value x, const char *name)
{
    return tac_vector_along(tac_mil_tensor(call, name), 1, mil_rank(x));
}

static tac_value prelu(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_prelu(x, per_channel(call, x, "alpha"));
}

static tac_value softplus_parametric(mil_call *call)
{
    tac_value x = mil_x(call), y = tac_softplus(tac_mul(x, per_channel(call, x, "beta")));
    return tac_mul(y, per_channel(call, x, "alpha"));
}

#define PLAIN(function, name) {name, unary, .unary = tac_##function},

const mil_operation tac_mil_elementwise_operations[] = {
    TAC_MIL_FUNCTIONS(PLAIN) /* Such as sin and exp. */
    {"erf", unary, .unary = tac_erf},
    {"exp2", unary, .unary = tac_exp2},
    {"logical_not", unary, .unary = tac_not},
    {"relu", unary, .unary = tac_relu},
    {"relu6", unary, .unary = tac_relu6},
    {"round", unary, .unary = tac_round},
    {"silu", unary, .unary = tac_silu},
    {"softplus", unary, .unary = tac_softplus},
    {"softsign", unary, .unary = tac_softsign},
    {"square", unary, .unary = square},
    {"add", binary, .binary = tac_add},
    {"sub", binary, .binary = tac_sub},
    {"mul", binary, .binary = tac_mul},
    {"real_div", binary, .binary = true_divide},
    {"floor_div", binary, .binary = floor_divide},
    {"mod", binary, .binary = tac_mod},
    {"pow", binary, .binary = tac_pow},
    {"minimum", binary, .binary = tac_min},
    {"maximum", binary, .binary = tac_max},
    {"equal", binary, .binary = tac_equal},
    {"not_equal", binary, .binary = tac_not_equal},
    {"less", binary, .binary = tac_less},
    {"less_equal", binary, .binary = tac_less_equal},
    {"greater", binary, .binary = tac_greater},
    {"greater_equal", binary, .binary = tac_greater_equal},
    {"logical_and", binary, .binary = tac_and},
    {"logical_or", binary, .binary = tac_or},
    {"logical_xor", binary, .binary = tac_xor},
    {"cast", .build = identity},
    {"identity", .build = identity},
    {"inverse", .build = inverse},
    {"log", .build = logarithm},
    {"rsqrt", .build = reciprocal_root},
    {"clip", .build = clip},
    {"threshold", .build = clip},
    {"select", .build = choose},
    {"leaky_relu", .build = leaky_relu},
    {"clamped_relu", .build = clamped_relu},
    {"thresholded_relu", .build = thresholded_relu},
    {"elu", .build = elu},
    {"gelu", .build = gelu},
    {"linear_activation", .build = linear_activation},
    {"scaled_tanh", .build = scaled_tanh},
    {"sigmoid_hard", .build = sigmoid_hard},
    {"prelu", .build = prelu},
    {"softplus_parametric", .build = softplus_parametric},
    {.type = NULL},
};
