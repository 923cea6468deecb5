/* Operators that draw random numbers. */
#include "io/onnx/read/ops/counter.h"

#include <math.h>
#include <string.h>

/* 0 if the node states none. One that is no seed of the builder's goes by its bits. */
static uint32_t stated_seed(onnx_call *c)
{
    const onnx_attribute *a = tac_onnx_attribute(c, "seed", KIND_FLOAT);
    if (!a)
        return 0;
    if (a->number >= 1 && a->number < 0x1p32F && a->number == floorf(a->number))
        return (uint32_t)a->number;
    uint32_t bits;
    memcpy(&bits, &a->number, sizeof bits);
    return ~bits | 1U << 31;
}

/* Each turn of an unrolled loop must draw other numbers. */
static uint32_t seed_of(onnx_call *c)
{
    uint32_t seed = stated_seed(c);
    return seed && c->document->unrolled ? (seed + c->document->unrolled * 0x9e3779b9U) | 1 : seed;
}

typedef tac_value noise_fn(tac_value like, double a, double b, uint32_t seed);

/* In a loop, it draws for all turns beforehand. */
static tac_value draw(onnx_call *c, const onnx_loop *loop, noise_fn *noise, tac_value like,
                      double a, double b)
{
    if (!loop)
        return noise(like, a, b, seed_of(c));
    tac_shape shape = tac_shape_of(tac_unsqueeze(like, TAC_AXES(0)));
    shape.dims[0] = loop->turns;
    tac_value all = draw(c, loop->outer, noise, tac_broadcast(tac_scalar(like, 0), shape), a, b);
    return tac_squeeze(tac_loop_each(loop->loop, all, 0), TAC_AXES(0));
}

/* A value with the result's type and shape: the input's, if there is one, or the attributes'. */
static tac_value model_of(onnx_call *c)
{
    bool has_input = c->row->required > 0;
    tac_shape shape = tac_shape_of(c->in[0]);
    if (!has_input) {
        onnx_list sizes = tac_onnx_ints(c, -1, "shape");
        if (!tac_onnx_attribute(c, "shape", KIND_INTS))
            return tac_onnx_fail(c, TAC_ERR_ARGUMENT, "it has no shape");
        shape = tac_onnx_shape(c, &sizes);
    }
    tac_dtype dtype = tac_onnx_type(c, "dtype", has_input ? tac_dtype_of(c->in[0]) : TAC_F32);
    return tac_broadcast(tac_constant(c->g, tac_tensor_wrap(&(int64_t){0}, dtype, TAC_SCALAR)),
                         shape);
}

static tac_value op_random_uniform(onnx_call *c)
{
    tac_value like = model_of(c);
    float low = tac_onnx_float(c, "low", 0), high = tac_onnx_float(c, "high", 1);
    return draw(c, c->document->loop, tac_uniform_noise, like, low, high);
}

static tac_value op_random_normal(onnx_call *c)
{
    tac_value like = model_of(c);
    float mean = tac_onnx_float(c, "mean", 0), scale = tac_onnx_float(c, "scale", 1);
    return draw(c, c->document->loop, tac_normal_noise, like, mean, scale);
}

/* The input is the chance of a 1, as the operator's text says and as PyTorch means it. */
static tac_value op_bernoulli(onnx_call *c)
{
    tac_value chance = tac_onnx_widen(c->in[0]);
    tac_value drawn = tac_less(draw(c, c->document->loop, tac_uniform_noise, chance, 0, 1), chance);
    return tac_cast(drawn, tac_onnx_type(c, "dtype", tac_dtype_of(c->in[0])));
}

onnx_family tac_onnx_random(void)
{
    static const onnx_operator rows[] = {
        {"Bernoulli", 1, op_bernoulli, {0}},
        {"RandomNormal", 0, op_random_normal, {0}},
        {"RandomNormalLike", 1, op_random_normal, {0}},
        {"RandomUniform", 0, op_random_uniform, {0}},
        {"RandomUniformLike", 1, op_random_uniform, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
