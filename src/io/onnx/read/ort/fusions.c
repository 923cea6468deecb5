/* Products with what follows them, and the forms of GELU. */
#include "io/onnx/read/ort/ort.h"

static tac_value conv_activation(onnx_call *c, tac_value x)
{
    enum { NONE, RELU, SILU, TANH, SIGMOID, LEAKY_RELU, CLIP, HARD_SIGMOID };
    static tac_value (*const plain[])(tac_value) = {
        [RELU] = tac_relu, [SILU] = tac_silu, [TANH] = tac_tanh, [SIGMOID] = tac_sigmoid};
    int kind = tac_onnx_choice(
        c, "activation",
        ONNX_CHOICES("", "Relu", "Silu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid"));
    const onnx_attribute *given = tac_onnx_attribute(c, "activation_params", KIND_FLOATS);
    if (kind < LEAKY_RELU)
        return kind == NONE ? x : plain[kind](x);

    size_t count = kind == LEAKY_RELU ? 1 : 2;
    if (!given || given->float_count != count)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "its activation needs %zu activation_params",
                             count);
    const float *p = given->floats;
    if (kind == LEAKY_RELU)
        return tac_leaky_relu(x, p[0]);
    return kind == CLIP ? tac_clip(x, tac_scalar(x, p[0]), tac_scalar(x, p[1]))
                        : tac_hard_sigmoid(x, p[0], p[1]);
}

static tac_value op_conv(onnx_call *c)
{
    tac_value y = ONNX_STEP(c, "Conv", c->in[0], c->in[1], tac_onnx_optional(c, 2));
    return conv_activation(c, tac_ort_add_bias(y, tac_onnx_optional(c, 3)));
}

/* Its activation is an operator, whose attributes have a prefix. */
static tac_value op_gemm(onnx_call *c)
{
    enum { NONE, SCALED_TANH, PARAMETRIC_SOFTPLUS };
    const char *const *names =
        ONNX_CHOICES("", "ScaledTanh", "ParametricSoftplus", "Elu", "HardSigmoid", "LeakyRelu",
                     "Relu", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu");
    tac_value y = ONNX_STEP(c, "Gemm", c->in[0], c->in[1], tac_onnx_optional(c, 2));
    int kind = tac_onnx_choice(c, "activation", names);
    if (kind == NONE)
        return y;
    if (kind > PARAMETRIC_SOFTPLUS)
        return tac_onnx_step(c, (onnx_step){names[kind], ONNX_INPUTS(y), .prefix = "activation_"});

    float alpha = tac_onnx_float(c, "activation_alpha", 1);
    float beta = tac_onnx_float(c, "activation_beta", 1);
    return kind == SCALED_TANH
               ? tac_scaled_tanh(y, alpha, beta)
               : tac_mul(tac_softplus(tac_mul(y, tac_scalar(y, beta))), tac_scalar(y, alpha));
}

/* One flag moves the first axis behind the other leading ones; the other swaps the last two. */
static tac_value factor(onnx_call *c, tac_value x, const char *batch_flag, const char *flag)
{
    bool batch = tac_onnx_int(c, batch_flag, 0), swap = tac_onnx_int(c, flag, 0);
    int rank = tac_onnx_rank(x);
    if (rank < 2)
        return x;
    tac_axes order = {rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    for (int axis = 0; batch && axis < rank - 2; axis++)
        tac_swap64(&order.dims[axis], &order.dims[axis + 1]);
    if (swap)
        tac_swap64(&order.dims[rank - 2], &order.dims[rank - 1]);
    return tac_transpose(x, order);
}

static tac_value op_matmul(onnx_call *c)
{
    tac_value a = factor(c, c->in[0], "transBatchA", "transA");
    tac_value y = tac_matmul(a, factor(c, c->in[1], "transBatchB", "transB"));
    float alpha = tac_onnx_float(c, "alpha", 1);
    return alpha == 1 ? y : tac_mul(y, tac_scalar(y, alpha));
}

static tac_value op_gelu(onnx_call *c)
{
    return tac_gelu(c->in[0], TAC_GELU_EXACT);
}

static tac_value op_bias_gelu(onnx_call *c)
{
    return tac_gelu(tac_add(c->in[0], c->in[1]), TAC_GELU_EXACT);
}

static tac_value op_fast_gelu(onnx_call *c)
{
    return tac_gelu(tac_ort_add_bias(c->in[0], tac_onnx_optional(c, 1)), TAC_GELU_TANH);
}

static tac_value op_quick_gelu(onnx_call *c)
{
    tac_value x = c->in[0];
    float alpha = tac_onnx_float(c, "alpha", 1.702F);
    return alpha == 1 ? tac_silu(x) : tac_mul(x, tac_sigmoid(tac_mul(x, tac_scalar(x, alpha))));
}

onnx_family tac_onnx_ort_fusions(void)
{
    static const onnx_operator rows[] = {
        {ONNX_ORT("BiasGelu"), 2, tac_onnx_formula, {.formula = op_bias_gelu}},
        {ONNX_ORT("FastGelu"), 1, tac_onnx_formula, {.formula = op_fast_gelu}},
        {ONNX_ORT("FusedConv"), 2, op_conv, {0}},
        {ONNX_ORT("FusedGemm"), 2, op_gemm, {0}},
        {ONNX_ORT("FusedMatMul"), 2, tac_onnx_formula, {.formula = op_matmul}},
        {ONNX_ORT("Gelu"), 1, op_gelu, {0}},
        {ONNX_ORT("QuickGelu"), 1, tac_onnx_formula, {.formula = op_quick_gelu}},
        {ONNX_ORT("TransposeMatMul"), 2, tac_onnx_formula, {.formula = op_matmul}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
