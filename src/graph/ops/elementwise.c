/* Operators that work element by element. */
#include "base/functions.h"
#include "graph/operators.h"

bool tac_broadcast_shapes(tac_graph *g, tac_shape *shape, const tac_shape *other)
{
    tac_shape wide = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (int back = 1; back <= wide.rank; back++) {
        tac_dim a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        tac_dim b = back <= other->rank ? other->dims[other->rank - back] : 1;
        tac_dim *size = &wide.dims[wide.rank - back];
        if (a == 1 || b == 1 || a == b)
            *size = a == 1 ? b : a;
        else if (!tac_require_equal(g, a, b, "a flexible size never broadcasts"))
            return false;
        else if (tac_dim_is_fixed(a) || tac_dim_is_fixed(b))
            *size = tac_dim_is_fixed(a) ? a : b;
        else /* The older, so that the order of the operands does not matter. */
            *size = tac_min64(a, b);
    }
    *shape = wide;
    return true;
}

static void broadcast_operands(tac_graph *g, tac_node *node)
{
    for (uint32_t i = 1; i < node->input_count; i++)
        if (!tac_broadcast_shapes(g, &node->shape, tac_input_shape(g, node, i)))
            tac_refuse(g, TAC_ERR_SHAPE,
                       "%s but %s; counted from the back, sizes must match or be 1. Line the axes "
                       "up with tac_reshape or tac_unsqueeze.",
                       tac_show(tac_input_of(g, node, i - 1)), tac_show(tac_input_of(g, node, i)));
}

static void infer_binary(tac_graph *g, tac_node *node)
{
    if (tac_check_same_type(tac_input_of(g, node, 0), tac_input_of(g, node, 1)))
        broadcast_operands(g, node);
    if (tac_op_compares(node->op))
        node->dtype = TAC_BOOL;
}

static void infer_select(tac_graph *g, tac_node *node)
{
    tac_value if_true = tac_input_of(g, node, 1);
    node->dtype = tac_dtype_of(if_true);
    if (tac_check_same_type(if_true, tac_input_of(g, node, 2)))
        broadcast_operands(g, node);
}

static void infer_bitcast(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0);
    if (tac_dtype_size(tac_dtype_of(x)) != tac_dtype_size(node->dtype))
        tac_refuse(g, TAC_ERR_TYPE,
                   "%s, whose elements differ in size from %s. To convert, use tac_cast.",
                   tac_show(x), tac_dtype_name(node->dtype));
}

static tac_element apply_to_integer(tac_op op, tac_dtype dtype, tac_element x)
{
    bool negative = !tac_is_unsigned(dtype) && x.whole < 0;
    switch (op) {
    case TAC_OP_NEG:
        return (tac_element){.bits = 0 - x.bits};
    case TAC_OP_ABS:
        return (tac_element){.bits = negative ? 0 - x.bits : x.bits};
    case TAC_OP_SIGN:
        return (tac_element){.whole = negative ? -1 : x.bits != 0};
    default:
        return (tac_element){.bits = dtype == TAC_BOOL ? !x.bits : ~x.bits};
    }
}

static void evaluate_unary(tac_evaluation *e)
{
    tac_op op = e->node->op;
    tac_dtype dtype = e->in->dtype;
    for (int64_t i = 0, count = tac_count_of(&e->out.shape); i < count; i++) {
        tac_element x = tac_load_element(e->in, i);
        if (op == TAC_OP_CAST)
            x = tac_convert_element(x, dtype, e->out.dtype);
        else if (tac_is_float(dtype))
            x.real = tac_compute_real(op, x.real, 0);
        else
            x = apply_to_integer(op, dtype, x);
        tac_store_element(&e->out, i, x);
    }
}

static void evaluate_bitcast(tac_evaluation *e)
{
    tac_copy_tensor(&e->out, e->in);
}

static void evaluate_binary(tac_evaluation *e)
{
    tac_tensor a = tac_broadcast_tensor(&e->in[0], &e->out.shape);
    tac_tensor b = tac_broadcast_tensor(&e->in[1], &e->out.shape);
    int64_t index[TAC_MAX_RANK] = {0}, i = 0;
    do {
        tac_element x = tac_load_element(&a, tac_offset_of(&a, index));
        tac_element y = tac_load_element(&b, tac_offset_of(&b, index));
        tac_store_element(&e->out, i++, tac_combine_elements(e->node->op, a.dtype, x, y));
    } while (tac_next_index(&e->out.shape, index));
}

static void evaluate_select(tac_evaluation *e)
{
    tac_tensor views[3];
    for (int i = 0; i < 3; i++)
        views[i] = tac_broadcast_tensor(&e->in[i], &e->out.shape);
    int64_t index[TAC_MAX_RANK] = {0}, i = 0;
    do {
        bool condition = tac_load_element(views, tac_offset_of(views, index)).whole != 0;
        const tac_tensor *chosen = &views[condition ? 1 : 2];
        tac_copy_element(&e->out, i++, chosen, tac_offset_of(chosen, index));
    } while (tac_next_index(&e->out.shape, index));
}

#define ROW(text, count, accepted)                                                                 \
    .name = (text), .operands = (count), .types = (accepted), .streaming = TAC_STREAMS_BY_ELEMENT
#define UNARY(text, accepted) {ROW(text, 1, accepted), .reference = evaluate_unary}
#define BINARY(text, accepted)                                                                     \
    {ROW(text, 2, accepted), .infer = infer_binary, .reference = evaluate_binary}

const tac_operator tac_elementwise_rows[TAC_OP_SELECT + 1] = {
    [TAC_OP_CAST] = {ROW("cast", 1, TAC_ALL_TYPES), .asks_type = true, .reference = evaluate_unary},
    [TAC_OP_BITCAST] = {ROW("bitcast", 1, TAC_ALL_TYPES), .asks_type = true, .infer = infer_bitcast,
                        .reference = evaluate_bitcast},
    [TAC_OP_NEG] = UNARY("neg", TAC_NUMBERS),
    [TAC_OP_ABS] = UNARY("abs", TAC_NUMBERS),
    [TAC_OP_SIGN] = UNARY("sign", TAC_NUMBERS),
    [TAC_OP_NOT] = UNARY("not", TAC_INTEGERS | TAC_BOOLS),
    [TAC_OP_FLOOR] = UNARY("floor", TAC_FLOATS),
    [TAC_OP_CEIL] = UNARY("ceil", TAC_FLOATS),
    [TAC_OP_ROUND] = UNARY("round", TAC_FLOATS),
    [TAC_OP_SQRT] = UNARY("sqrt", TAC_FLOATS),
    [TAC_OP_EXP] = UNARY("exp", TAC_FLOATS),
    [TAC_OP_TANH] = UNARY("tanh", TAC_FLOATS),
    [TAC_OP_SIGMOID] = UNARY("sigmoid", TAC_FLOATS),
    [TAC_OP_ERF] = UNARY("erf", TAC_FLOATS),
    [TAC_OP_EXPM1] = UNARY("expm1", TAC_FLOATS),
    [TAC_OP_LOG] = UNARY("log", TAC_FLOATS),
    [TAC_OP_LOG1P] = UNARY("log1p", TAC_FLOATS),
    [TAC_OP_SIN] = UNARY("sin", TAC_FLOATS),
    [TAC_OP_COS] = UNARY("cos", TAC_FLOATS),
    [TAC_OP_TAN] = UNARY("tan", TAC_FLOATS),
    [TAC_OP_ASIN] = UNARY("asin", TAC_FLOATS),
    [TAC_OP_ACOS] = UNARY("acos", TAC_FLOATS),
    [TAC_OP_ATAN] = UNARY("atan", TAC_FLOATS),
    [TAC_OP_SINH] = UNARY("sinh", TAC_FLOATS),
    [TAC_OP_COSH] = UNARY("cosh", TAC_FLOATS),
    [TAC_OP_ASINH] = UNARY("asinh", TAC_FLOATS),
    [TAC_OP_ACOSH] = UNARY("acosh", TAC_FLOATS),
    [TAC_OP_ATANH] = UNARY("atanh", TAC_FLOATS),
    [TAC_OP_ADD] = BINARY("add", TAC_NUMBERS),
    [TAC_OP_SUB] = BINARY("sub", TAC_NUMBERS),
    [TAC_OP_MUL] = BINARY("mul", TAC_NUMBERS),
    [TAC_OP_DIV] = BINARY("div", TAC_NUMBERS),
    [TAC_OP_REM] = BINARY("rem", TAC_NUMBERS),
    [TAC_OP_POW] = BINARY("pow", TAC_NUMBERS),
    [TAC_OP_MIN] = BINARY("min", TAC_NUMBERS),
    [TAC_OP_MAX] = BINARY("max", TAC_NUMBERS),
    [TAC_OP_PRELU] = BINARY("prelu", TAC_SIGNED_NUMBERS),
    [TAC_OP_EQUAL] = BINARY("equal", TAC_ALL_TYPES),
    [TAC_OP_LESS] = BINARY("less", TAC_ALL_TYPES),
    [TAC_OP_LESS_EQUAL] = BINARY("less_equal", TAC_ALL_TYPES),
    [TAC_OP_AND] = BINARY("and", TAC_INTEGERS | TAC_BOOLS),
    [TAC_OP_OR] = BINARY("or", TAC_INTEGERS | TAC_BOOLS),
    [TAC_OP_XOR] = BINARY("xor", TAC_INTEGERS | TAC_BOOLS),
    [TAC_OP_SHIFT_LEFT] = BINARY("shift_left", TAC_INTEGERS),
    [TAC_OP_SHIFT_RIGHT] = BINARY("shift_right", TAC_INTEGERS),
    [TAC_OP_SELECT] = {ROW("select", 3, TAC_BOOLS), .infer = infer_select,
                       .reference = evaluate_select},
};
