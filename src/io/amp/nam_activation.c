/* NAM's activations: a name, or an object with its name and parameters. */
#include "io/amp/nam.h"

#include <string.h>

static tac_value clamp(tac_value x, double low, double high)
{
    return tac_clip(x, tac_scalar(x, low), tac_scalar(x, high));
}

/* slope * x + offset */
static tac_value affine(tac_value x, double slope, double offset)
{
    return tac_fma(x, tac_scalar(x, slope), tac_scalar(x, offset));
}

/* The engine's rational stand-in for tanh, which a file may ask for by name. */
static tac_value fast_tanh(tac_value x)
{
    const double p = 2.45550750702956, q = 0.893229853513558, r = 0.821226666969744,
                 s = 2.44506634652299, u = 0.814642734961073;
    tac_value a = tac_abs(x), square = tac_mul(x, x), floor = tac_scalar(x, s);
    tac_value above = tac_mul(x, tac_fma(affine(a, r, q), square, affine(a, p, p)));
    return tac_div(above, tac_fma(tac_add(square, floor), tac_mul(a, affine(a, u, 1)), floor));
}

static tac_value soft_sigmoid(tac_value x)
{
    return affine(tac_softsign(x), 0.5, 0.5);
}

static double parameter(tac_json json, const char *key, double otherwise)
{
    return tac_json_is_object(json) ? tac_json_number(tac_json_member(json, key), otherwise)
                                    : otherwise;
}

static tac_value hard_tanh(tac_value x, tac_json json)
{
    double low = parameter(json, "min_val", -1);
    return clamp(x, low, parameter(json, "max_val", 1));
}

static tac_value leaky_hard_tanh(tac_value x, tac_json json)
{
    tac_value inside = hard_tanh(x, json), excess = tac_sub(x, inside);
    tac_value slope =
        tac_select(tac_less(x, inside), tac_scalar(x, parameter(json, "min_slope", 0.01)),
                   tac_scalar(x, parameter(json, "max_slope", 0.01)));
    return tac_fma(excess, slope, inside);
}

static tac_value leaky_relu(tac_value x, tac_json json, int64_t width)
{
    tac_json list = tac_json_is_object(json) ? tac_json_member(json, "negative_slopes") : json;
    if (!tac_json_is_object(json) || !list.object)
        return tac_leaky_relu(x, (float)parameter(json, "negative_slope", 0.01));
    if (tac_json_length(list) == 1)
        return tac_prelu(x, tac_json_tensor(list, TAC_SHAPE(1)));
    tac_value slopes = tac_narrow(tac_json_tensor(list, TAC_SHAPE(width)), 0, 0, tac_dim_of(x, 1));
    return tac_prelu(x, tac_unsqueeze(slopes, TAC_AXES(1)));
}

static const struct {
    const char *name;
    tac_value (*apply)(tac_value x);
} without_parameters[] = {
    {"Tanh", tac_tanh},         {"Sigmoid", tac_sigmoid},
    {"ReLU", tac_relu},         {"Softsigmoid", soft_sigmoid},
    {"SiLU", tac_silu},         {"Hardswish", tac_hard_swish},
    {"Softsign", tac_softsign}, {"Fasttanh", fast_tanh},
};

/* Outside a WaveNet's layers, the trainer writes its own settings, which have a `name`. */
static tac_json name_of(tac_json activation)
{
    if (!tac_json_is_object(activation))
        return activation;
    tac_json_skip(activation, "inplace");
    tac_json type = tac_json_member(activation, "type"), name = tac_json_member(activation, "name");
    return type.object || !name.object ? type : name;
}

tac_value tac_nam_activate(tac_value x, tac_json activation, int64_t width)
{
    tac_json type = name_of(activation);
    const char *name = tac_json_text(type, NULL);
    for (size_t i = 0; i < TAC_COUNT(without_parameters); i++)
        if (strcmp(name, without_parameters[i].name) == 0)
            return without_parameters[i].apply(x);
    if (strcmp(name, "LeakyReLU") == 0 || strcmp(name, "PReLU") == 0)
        return leaky_relu(x, activation, width);
    if (strcmp(name, "Hardtanh") == 0)
        return hard_tanh(x, activation);
    if (strcmp(name, "LeakyHardtanh") == 0 || strcmp(name, "LeakyHardTanh") == 0)
        return leaky_hard_tanh(x, activation);
    tac_json_fail(type, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", an unknown activation. docs/formats.md lists the known ones.",
                  name);
    return x;
}
