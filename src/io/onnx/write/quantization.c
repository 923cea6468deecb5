/* quantize and dequantize as ONNX: its own operators where it has the form, and else arithmetic. */
#include "io/onnx/write/primitives.h"

enum { X, SCALE, ZERO };
enum { PER_TENSOR = -1, NO_ONE_AXIS = -2 };

/* The axis of the result along which a scale or zero point varies. */
static int varying_axis(const onnx_primitive *p, size_t operand)
{
    tac_shape shape = tac_primitive_operand(p, operand).shape;
    int found = PER_TENSOR;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] != 1)
            found = found == PER_TENSOR ? axis + p->node.shape.rank - shape.rank : NO_ONE_AXIS;
    return found;
}

/* ONNX wants the scale and the zero point to have one shape. */
static onnx_term *parameter(const onnx_primitive *p, size_t operand, int axis)
{
    tac_shape shape = axis == PER_TENSOR ? TAC_SCALAR : TAC_SHAPE(p->node.shape.dims[axis]);
    tac_node_info info = tac_primitive_operand(p, operand);
    if (varying_axis(p, operand) != axis)
        return OP("Expand", OP("Reshape", p->in[operand], tac_draft_dims(p->d, TAC_SHAPE(1))),
                  tac_draft_dims(p->d, shape));
    if (info.shape.rank == shape.rank)
        return p->in[operand];
    return info.data ? tac_draft_constant(p->d, info.data, info.dtype, shape)
                     : OP("Reshape", p->in[operand], tac_draft_dims(p->d, shape));
}

/* NULL if ONNX's operator cannot say it. */
static onnx_term *write_linear(const onnx_primitive *p)
{
    int of_scale = varying_axis(p, SCALE), of_zero = varying_axis(p, ZERO);
    int axis = of_scale == PER_TENSOR ? of_zero : of_scale;
    tac_shape x = tac_primitive_operand(p, X).shape;
    if (axis == NO_ONE_AXIS || (of_zero != PER_TENSOR && of_zero != axis) ||
        p->in[SCALE]->dtype != TAC_F32 || x.rank != p->node.shape.rank ||
        memcmp(x.dims, p->node.shape.dims, (size_t)x.rank * sizeof *x.dims) != 0)
        return NULL;
    onnx_term *term = OP(p->op, p->in[X], parameter(p, SCALE, axis), parameter(p, ZERO, axis));
    term->dtype = p->node.dtype;
    return axis == PER_TENSOR ? term : tac_draft_int(term, "axis", axis);
}

static onnx_term *write_quantize(const onnx_primitive *p)
{
    onnx_term *linear = write_linear(p);
    if (linear)
        return linear;
    onnx_term *steps = OP("Round", OP("Div", p->in[X], p->in[SCALE]));
    return tac_draft_saturate(OP("Add", steps, tac_draft_cast(p->in[ZERO], TAC_F32)),
                              p->node.dtype);
}

static onnx_term *write_dequantize(const onnx_primitive *p)
{
    onnx_term *linear = write_linear(p);
    if (linear)
        return linear;
    onnx_term *steps = OP("Sub", tac_draft_cast(p->in[X], p->node.dtype),
                          tac_draft_cast(p->in[ZERO], p->node.dtype));
    return OP("Mul", steps, p->in[SCALE]);
}

const onnx_rule *tac_onnx_quantization_rules(void)
{
    static const onnx_rule rules[] = {
        {"quantize", write_quantize, "QuantizeLinear"},
        {"dequantize", write_dequantize, "DequantizeLinear"},
        {0},
    };
    return rules;
}
