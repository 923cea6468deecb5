/* Products of codes as ONNX: the exact ones of a graph, and the nodes of base/integers.h, which
 * only a plan has. */
#include "base/integers.h"

#include "io/onnx/write/primitives.h"

enum { CODES, SCALE, ZERO };

/* Writes the node by the rule of another primitive, on these operands. */
static onnx_term *write_as(const char *primitive, onnx_primitive p, onnx_term *a, onnx_term *b)
{
    const onnx_rule *rule = tac_onnx_layer_rules();
    while (strcmp(rule->primitive, primitive) != 0)
        rule++;
    p.in[0] = a;
    p.in[1] = b;
    return rule->write(&p);
}

static onnx_term *as_vector(onnx_term *x, bool is_scalar)
{
    return OP("Reshape", x, tac_draft_dims(x->draft, is_scalar ? TAC_SCALAR : TAC_SHAPE(-1)));
}

/* Whether the node is codes less a zero point, which varies along no axis but this one, if any. */
static bool is_centred(const onnx_draft *d, tac_node_info node, int axis, bool *has_one_zero)
{
    if (strcmp(node.op, "dequantize") != 0 || node.dtype != TAC_F64)
        return false;
    tac_node_info scale = tac_draft_info(d, node.inputs[SCALE]);
    tac_shape zero = tac_draft_info(d, node.inputs[ZERO]).shape;
    *has_one_zero = true;
    for (int i = 0; i < zero.rank; i++) {
        if (zero.dims[i] != 1 && i + node.shape.rank - zero.rank != axis)
            return false;
        *has_one_zero &= zero.dims[i] == 1;
    }
    return scale.data && scale.shape.rank == 0 && *(const double *)scale.data == 1;
}

onnx_term *tac_draft_exact_product(const onnx_primitive *cast)
{
    onnx_draft *d = cast->d;
    onnx_primitive p = {.d = d, .id = cast->node.inputs[0], .node = tac_primitive_operand(cast, 0)};
    bool convolves = strcmp(p.node.op, "conv") == 0;
    if (cast->node.dtype != TAC_I32 || (!convolves && strcmp(p.node.op, "matmul") != 0))
        return NULL;
    tac_shape before = tac_primitive_dims(&p, "before"), after = tac_primitive_dims(&p, "after");
    if (convolves && !(tac_draft_all_fixed(&before) && tac_draft_all_fixed(&after)))
        return NULL;

    onnx_term **inputs = tac_draft_allocate(d, 4, sizeof *inputs);
    for (size_t side = 0; inputs && side < 2; side++) {
        tac_node_info factor = tac_primitive_operand(&p, side);
        bool has_one_zero;
        if (!is_centred(d, factor,
                        side == 0   ? -1
                        : convolves ? 0
                                    : factor.shape.rank - 1,
                        &has_one_zero))
            return NULL;
        inputs[side] = tac_draft_term(d, factor.inputs[CODES]);
        inputs[2 + side] = as_vector(tac_draft_term(d, factor.inputs[ZERO]), has_one_zero);
    }
    if (!inputs || !tac_draft_ok(d))
        return &d->failed;
    onnx_term *sums =
        convolves ? write_as("conv", p, inputs[0], inputs[1]) : OP("MatMul", inputs[0], inputs[1]);
    if (tac_draft_ok(d)) {
        sums->op = convolves ? "ConvInteger" : "MatMulInteger";
        sums->dtype = TAC_I32;
        sums->inputs = inputs;
        sums->input_count = 4;
    }
    return sums;
}

static onnx_term *floats(onnx_term *x)
{
    return tac_draft_cast(x, TAC_F32);
}

static onnx_term *look_up(onnx_term *codes, onnx_term *table)
{
    return tac_draft_gather(table, tac_draft_cast(codes, TAC_I32), 0);
}

static onnx_term *write_look_up(const onnx_primitive *p)
{
    return look_up(p->in[0], p->in[1]);
}

static onnx_term *write_max_pool(const onnx_primitive *p)
{
    return write_as("pool", *p, floats(p->in[0]), NULL);
}

/* `limits` is the operand that has them. */
static onnx_term *clamped(const onnx_primitive *p, onnx_term *y, size_t limits)
{
    const float *numbers = tac_primitive_operand(p, limits).data;
    if (p->node.dtype != TAC_F32)
        y = OP("Add", OP("Round", y), tac_draft_number(y, numbers[2]));
    return OP("Clip", y, tac_draft_number(y, numbers[0]), tac_draft_number(y, numbers[1]));
}

static onnx_term *write_add(const onnx_primitive *p)
{
    const float *numbers = tac_primitive_operand(p, 2).data;
    onnx_term *terms[2];
    for (size_t i = 0; i < 2; i++) {
        onnx_term *x = floats(p->in[i]);
        terms[i] = OP("Mul", OP("Sub", x, tac_draft_number(x, numbers[2 * i + 1])),
                      tac_draft_number(x, numbers[2 * i]));
    }
    return clamped(p, OP("Add", terms[0], terms[1]), 3);
}

/* A vector, to broadcast along an axis that is this far from the back. */
static onnx_term *along(onnx_term *vector, int from_back)
{
    tac_shape shape = {from_back, {-1, 1, 1, 1, 1}};
    return OP("Reshape", floats(vector), tac_draft_dims(vector->draft, shape));
}

/* Its sums are in f32, so the longest are not exact. */
static onnx_term *write_product(const onnx_primitive *p)
{
    onnx_term *x = p->in[TAC_INTEGER_X], *zero = p->in[TAC_INTEGER_X_ZERO];
    onnx_term *scale = p->in[TAC_INTEGER_SCALE];
    if (!zero) {
        x = OP("DynamicQuantizeLinear", x);
        x->dtype = TAC_U8;
        scale = OP("Mul", tac_draft_result(x, TAC_F32), scale);
        zero = tac_draft_result(x, TAC_U8);
    } else if (x->dtype == TAC_F32) {
        x = OP("QuantizeLinear", x, p->in[TAC_INTEGER_X_SCALE], zero);
        x->dtype = zero->dtype;
    }
    int rank = strcmp(p->op, "conv") == 0 ? p->node.shape.rank : 1;
    onnx_term *weight_zero = tac_draft_term(p->d, p->node.inputs[TAC_INTEGER_WEIGHT_ZERO]);
    onnx_term *weights = OP("Sub", floats(p->in[TAC_INTEGER_WEIGHTS]), along(weight_zero, rank));
    onnx_term *y = write_as(p->op, *p, OP("Sub", floats(x), floats(zero)), weights);
    if (p->node.dtype == TAC_I32)
        return y;

    int from_back = rank > 1 ? rank - 1 : 1;
    y = OP("Add", OP("Mul", y, along(scale, from_back)), along(p->in[TAC_INTEGER_BIAS], from_back));
    y = clamped(p, y, TAC_INTEGER_LIMITS);
    uint32_t table = p->node.inputs[TAC_INTEGER_TABLE];
    return table ? look_up(y, tac_draft_term(p->d, table)) : y;
}

const onnx_rule *tac_onnx_integer_rules(void)
{
    static const onnx_rule rules[] = {
        {"integer_conv", write_product, "conv"}, {"integer_matmul", write_product, "matmul"},
        {"integer_pool", write_max_pool, NULL},  {"integer_add", write_add, NULL},
        {"look_up", write_look_up, NULL},        {0},
    };
    return rules;
}
