/* quantize and dequantize as ONNX: its own operators where it has the form, and else arithmetic. */
#include "io/onnx/write/primitives.h"

enum { X, SCALE, ZERO };
enum { FEWEST_NIBBLES = 256, FIRST_OPSET_WITH_NIBBLES = 21 };
enum { PER_TENSOR = -1, NO_ONE_AXIS = -2 };

static int64_t count_of(const tac_shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->dims[axis];
    return count;
}

static bool is_nibble(double value, tac_dtype dtype)
{
    double least = dtype == TAC_I8 ? -8 : 0;
    return value >= least && value <= least + 15 && value == (int)value;
}

/* Whether x is a constant of bytes that each hold only 4 bits. */
static bool holds_nibbles(const onnx_term *x)
{
    bool holds = x->role == ROLE_CONSTANT && !x->draft->is_plan &&
                 (x->dtype == TAC_I8 || x->dtype == TAC_U8);
    unsigned lift = x->dtype == TAC_I8 ? 8 : 0;
    for (int64_t i = 0, count = holds ? count_of(&x->shape) : 0; holds && i < count; i++)
        holds = (uint8_t)(((const uint8_t *)x->data)[i] + lift) < 16;
    return holds;
}

/* Such a one as int4 or uint4, which only DequantizeLinear may read. */
static onnx_term *as_nibbles(const onnx_term *bytes)
{
    onnx_draft *d = bytes->draft;
    d->opset = (int)tac_max64(d->opset, FIRST_OPSET_WITH_NIBBLES);
    onnx_term *term = tac_draft_constant(d, bytes->data, bytes->dtype, bytes->shape);
    term->is_nibbles = true;
    return term;
}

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

/* The elements of an operand that is a constant, however reshaped; otherwise NULL. */
static const void *data_of(const onnx_primitive *p, size_t operand)
{
    tac_node_info info = tac_primitive_operand(p, operand);
    while (strcmp(info.op, "reshape") == 0)
        info = tac_draft_info(p->d, info.inputs[0]);
    return info.data;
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
    const void *data = data_of(p, operand);
    return data ? tac_draft_constant(p->d, data, info.dtype, shape)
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
    onnx_term *in[] = {p->in[X], parameter(p, SCALE, axis), parameter(p, ZERO, axis)};
    const uint8_t *zero = data_of(p, ZERO);
    bool centred = of_zero == PER_TENSOR && zero && *zero == 0;
    /* A few small codes are no sign of a model of 4 bits, which needs a later opset. */
    bool narrow = holds_nibbles(in[X]) && count_of(&x) >= FEWEST_NIBBLES &&
                  (centred || holds_nibbles(in[ZERO]));
    if (narrow) {
        in[X] = as_nibbles(in[X]);
        in[ZERO] = centred ? NULL : as_nibbles(in[ZERO]);
    }
    onnx_term *term = tac_draft_apply(p->op, in, in[ZERO] ? 3 : 2);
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

/* The zero points as codes, one for each scale; or NULL if one is no code. */
static onnx_term *zero_codes(const onnx_primitive *p, int blocked)
{
    tac_shape grid = p->node.shape;
    grid.dims[blocked] = tac_primitive_operand(p, SCALE).shape.dims[blocked];
    const onnx_term *zero = p->in[ZERO];
    int64_t count = count_of(&grid), given = count_of(&zero->shape);
    int8_t *codes = tac_draft_allocate(p->d, count, 1);
    if (!codes || zero->role != ROLE_CONSTANT || (given != 1 && given != count))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        float value = ((const float *)zero->data)[given == 1 ? 0 : i];
        if (!is_nibble(value, p->in[X]->dtype))
            return NULL;
        codes[i] = (int8_t)value;
    }
    return tac_draft_constant(p->d, codes, p->in[X]->dtype, grid);
}

/* Gives a parameter an element for each code, along every axis but `kept`. */
static onnx_term *spread(const onnx_primitive *p, size_t operand, int kept)
{
    tac_shape blocks = tac_primitive_dims(p, "block");
    tac_shape own = tac_primitive_operand(p, operand).shape;
    onnx_term *parameter = p->in[operand];
    for (int axis = 0; axis < own.rank; axis++) {
        int64_t size = p->node.shape.dims[axis];
        if (axis == kept || own.dims[axis] == size || (kept < 0 && own.dims[axis] == 1))
            continue;
        int64_t *indices = tac_draft_allocate(p->d, size, sizeof *indices);
        for (int64_t i = 0; indices && own.dims[axis] > 1 && i < size; i++)
            indices[i] = i / blocks.dims[axis];
        parameter = tac_draft_gather(
            parameter, tac_draft_constant(p->d, indices, TAC_I64, TAC_SHAPE(size)), axis);
    }
    return parameter;
}

/* ONNX has blocks along one axis. This is the first along which the scale has them, or -1. */
static int blocked_axis(const onnx_primitive *p)
{
    tac_shape grid = tac_primitive_operand(p, SCALE).shape;
    for (int axis = 0; axis < grid.rank; axis++)
        if (grid.dims[axis] != 1 && grid.dims[axis] != p->node.shape.dims[axis])
            return axis;
    return -1;
}

static onnx_term *write_blocks(const onnx_primitive *p)
{
    bool packs = holds_nibbles(p->in[X]);
    onnx_term *codes = packs ? as_nibbles(p->in[X]) : p->in[X];
    int axis = blocked_axis(p);
    onnx_term *zero = packs && axis >= 0 ? zero_codes(p, axis) : NULL;
    if (!zero) {
        onnx_term *whole = OP("DequantizeLinear", codes, tac_draft_number(p->in[SCALE], 1));
        whole->dtype = TAC_F32;
        return OP("Mul", OP("Sub", whole, spread(p, ZERO, -1)), spread(p, SCALE, -1));
    }
    onnx_term *term = OP("DequantizeLinear", codes, spread(p, SCALE, axis), as_nibbles(zero));
    term->dtype = TAC_F32;
    tac_draft_int(term, "block_size", tac_primitive_dims(p, "block").dims[axis]);
    return tac_draft_int(term, "axis", axis);
}

const onnx_rule *tac_onnx_quantization_rules(void)
{
    static const onnx_rule rules[] = {
        {"quantize", write_quantize, "QuantizeLinear"},
        {"dequantize", write_dequantize, "DequantizeLinear"},
        {"dequantize_blocks", write_blocks, NULL},
        {0},
    };
    return rules;
}
