/* The QOperator format: each dequantises its inputs, applies a float operator and quantises. And
 * the operators of dynamic quantisation. */
#include "io/onnx/read/ort/ort.h"

/* The codes at that input, with the scale and zero point that follow them. */
static tac_value dequantized(onnx_call *c, int input)
{
    tac_value codes = tac_onnx_required(c, input), scale = tac_onnx_required(c, input + 1);
    return tac_dequantize(codes, tac_ort_scalar(scale),
                          tac_ort_scalar(tac_onnx_optional(c, input + 2)));
}

/* By the scale at that input, and the zero point after it or else 0 in the type of the first. */
static tac_value quantized(onnx_call *c, tac_value x, int input)
{
    tac_value scale = tac_onnx_required(c, input), zero = tac_onnx_optional(c, input + 1);
    return tac_quantize(x, tac_ort_scalar(scale),
                        zero.graph ? tac_ort_scalar(zero) : tac_scalar(c->in[0], 0));
}

static tac_value unary(onnx_call *c)
{
    return quantized(c, ONNX_STEP(c, c->row->with.standard, dequantized(c, 0)), 3);
}

static tac_value binary(onnx_call *c)
{
    tac_value a = dequantized(c, 0), b = dequantized(c, 3);
    return quantized(c, c->row->with.binary(a, b), 6);
}

static tac_value op_where(onnx_call *c)
{
    tac_value a = dequantized(c, 1), b = dequantized(c, 4);
    return quantized(c, tac_select(c->in[0], a, b), 7);
}

static tac_value op_softmax(onnx_call *c)
{
    onnx_step step = {"Softmax", ONNX_INPUTS(dequantized(c, 0)),
                      .opset = tac_onnx_count(c, "opset", 0, 1)};
    /* ONNX Runtime gives the node the schema's default axis, whatever the opset. */
    if (!tac_onnx_attribute(c, "axis", KIND_INT))
        step.opset = ONNX_NEWEST_OPSET;
    return quantized(c, tac_onnx_step(c, step), 3);
}

static tac_value op_concat(onnx_call *c)
{
    size_t count = (c->in_count - 2) / 3;
    tac_value *parts = tac_onnx_allocate(c, count, sizeof *parts);
    for (size_t i = 0; parts && i < count; i++)
        parts[i] = dequantized(c, 2 + 3 * (int)i);
    return quantized(c, tac_onnx_step(c, (onnx_step){"Concat", .inputs = parts, .count = count}),
                     0);
}

static tac_value move_channels(tac_value x, tac_layout to)
{
    int rank = tac_onnx_rank(x);
    tac_axes order = {.rank = rank};
    for (int axis = 1; axis < rank; axis++)
        order.dims[axis] = 1 + (axis + (to == TAC_CHANNELS_LAST ? 0 : rank - 3)) % (rank - 1);
    return tac_transpose(x, order);
}

/* Builds an operator on images whose channels come last. */
static tac_value with_channels_last(onnx_call *c, tac_value (*build)(onnx_call *c))
{
    c->in[0] = c->operands[0] = move_channels(c->in[0], TAC_CHANNELS_FIRST);
    return move_channels(build(c), TAC_CHANNELS_LAST);
}

/* The standard operator of the same inputs. */
static tac_value standard(onnx_call *c)
{
    return tac_onnx_step(
        c, (onnx_step){c->row->with.standard, .inputs = c->operands, .count = c->in_count});
}

static tac_value pool(onnx_call *c)
{
    return tac_onnx_int(c, "channels_last", 0) ? with_channels_last(c, unary) : unary(c);
}

static tac_value op_conv(onnx_call *c)
{
    return tac_onnx_int(c, "channels_last", 0) ? with_channels_last(c, standard) : standard(c);
}

static tac_value op_max_pool(onnx_call *c)
{
    return with_channels_last(c, standard);
}

/* A parameter of one element, or of one for each place along that axis of a matrix. */
static tac_value along_matrix(tac_value parameter, int axis)
{
    return tac_onnx_element_count(parameter) == 1 ? tac_ort_scalar(parameter)
                                                  : tac_vector_along(parameter, axis, 2);
}

static tac_value op_gemm(onnx_call *c)
{
    enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, BIAS, Y_SCALE };
    int columns = !tac_onnx_int(c, "transB", 0);
    tac_value b = tac_dequantize(c->in[B], along_matrix(c->in[B_SCALE], columns),
                                 along_matrix(c->in[B_ZERO], columns));
    tac_value y = ONNX_STEP(c, "Gemm", dequantized(c, A), b), bias = tac_onnx_optional(c, BIAS);
    if (bias.graph) {
        /* It joins the sums of codes, so alpha scales it too. */
        tac_value step = tac_mul(tac_ort_scalar(c->in[A_SCALE]), along_matrix(c->in[B_SCALE], 1));
        step = tac_mul(step, tac_scalar(step, tac_onnx_float(c, "alpha", 1)));
        y = tac_fma(tac_cast(bias, TAC_F32), step, y);
    }
    return tac_onnx_optional(c, Y_SCALE).graph ? quantized(c, y, Y_SCALE) : y;
}

tac_value tac_ort_scaled_product(onnx_call *c, ort_quantized a, ort_quantized b)
{
    tac_value sums = ONNX_STEP(c, "MatMulInteger", a.codes, b.codes, a.zero, b.zero);
    tac_value scale = tac_mul(tac_onnx_widen(a.scale), tac_onnx_widen(b.scale));
    return tac_mul(tac_cast(sums, TAC_F32), scale);
}

static tac_value op_matmul_integer_to_float(onnx_call *c)
{
    ort_quantized a = {c->in[0], c->in[2], tac_onnx_optional(c, 4)};
    ort_quantized b = {c->in[1], c->in[3], tac_onnx_optional(c, 5)};
    if (a.zero.graph && tac_onnx_element_count(a.zero) != 1)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "its a_zero_point must have one element");
    tac_value bias = tac_onnx_widen(tac_onnx_optional(c, 6));
    return tac_onnx_cast_like(tac_ort_add_bias(tac_ort_scaled_product(c, a, b), bias), a.scale);
}

static tac_value op_dynamic_matmul(onnx_call *c)
{
    tac_value made[ONNX_USUAL_OPERANDS] = {0};
    made[0] = tac_onnx_step(
        c, (onnx_step){"DynamicQuantizeLinear", ONNX_INPUTS(c->in[0]), .outputs = made});
    ort_quantized a = {made[0], made[1], made[2]};
    ort_quantized b = {c->in[1], c->in[2], tac_onnx_optional(c, 3)};
    return tac_ort_add_bias(tac_ort_scaled_product(c, a, b), tac_onnx_optional(c, 4));
}

/* From [directions, inputs, gates], whose parameters are [directions] or [directions, gates]. */
static tac_value gate_weights(onnx_call *c, int input, int scale_input)
{
    tac_shape shape = TAC_SHAPE(tac_dim_of(c->in[input], 0), 1, -1);
    tac_value scale = tac_reshape(tac_onnx_required(c, scale_input), shape);
    tac_value zero = tac_reshape(tac_onnx_required(c, scale_input + 1), shape);
    return tac_transpose(tac_dequantize(c->in[input], scale, zero), TAC_AXES(0, 2, 1));
}

/* The operator does not say how activations are quantised, so they stay floats. That is nearer to
 * the trained layer, and lets it stream. */
static tac_value op_dynamic_lstm(onnx_call *c)
{
    enum { X, WEIGHTS, RECURRENCE, WEIGHT_SCALE = 8, RECURRENCE_SCALE = 10 };
    tac_value inputs[WEIGHT_SCALE];
    for (int i = 0; i < WEIGHT_SCALE; i++)
        inputs[i] = tac_onnx_optional(c, i);
    inputs[WEIGHTS] = gate_weights(c, WEIGHTS, WEIGHT_SCALE);
    inputs[RECURRENCE] = gate_weights(c, RECURRENCE, RECURRENCE_SCALE);
    return tac_onnx_step(
        c, (onnx_step){"LSTM", .inputs = inputs, .count = TAC_COUNT(inputs), .outputs = c->out});
}

onnx_family tac_onnx_ort_quantized(void)
{
    static const onnx_operator rows[] = {
        {ONNX_ORT("DequantizeLinear"), 2, standard, {.standard = "DequantizeLinear"}},
        {ONNX_ORT("DynamicQuantizeLSTM"), 3, op_dynamic_lstm, {0}},
        {ONNX_ORT("DynamicQuantizeMatMul"), 3, op_dynamic_matmul, {0}},
        {ONNX_ORT("MatMulIntegerToFloat"), 4, op_matmul_integer_to_float, {0}},
        {ONNX_ORT("NhwcMaxPool"), 1, op_max_pool, {.standard = "MaxPool"}},
        {ONNX_ORT("QGemm"), 6, op_gemm, {0}},
        {ONNX_ORT("QLinearAdd"), 2, binary, {.binary = tac_add}},
        {ONNX_ORT("QLinearAveragePool"), 2, pool, {.standard = "AveragePool"}},
        {ONNX_ORT("QLinearConcat"), 5, op_concat, {0}},
        {ONNX_ORT("QLinearConv"), 8, op_conv, {.standard = "QLinearConv"}},
        {ONNX_ORT("QLinearGlobalAveragePool"), 5, pool, {.standard = "GlobalAveragePool"}},
        {ONNX_ORT("QLinearLeakyRelu"), 2, unary, {.standard = "LeakyRelu"}},
        {ONNX_ORT("QLinearMul"), 2, binary, {.binary = tac_mul}},
        {ONNX_ORT("QLinearReduceMean"), 2, unary, {.standard = "ReduceMean"}},
        {ONNX_ORT("QLinearSigmoid"), 2, unary, {.standard = "Sigmoid"}},
        {ONNX_ORT("QLinearSoftmax"), 2, op_softmax, {0}},
        {ONNX_ORT("QLinearWhere"), 9, op_where, {0}},
        {ONNX_ORT("QuantizeLinear"), 2, standard, {.standard = "QuantizeLinear"}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
