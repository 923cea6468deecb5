/* Operators that work element by element. */
#include "base/functions.h"
#include "graph/ops/operators.h"

bool tac_broadcast_shapes(tac_graph *g, tac_shape *shape, const tac_shape *other)
{
    tac_shape wide = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (int back = 1; back <= wide.rank; back++) {
        tac_dim a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        tac_dim b = back <= other->rank ? other->dims[other->rank - back] : 1;
        tac_dim *size = &wide.dims[wide.rank - back];
        if (a == 1 || b == 1 || a == b)
            *size = a == 1 ? b : a;
        else if (!tac_require_equal(g, a, b, "a flexible size never broadcasts if it can exceed 1"))
            return false;
        else if (tac_dim_is_fixed(a) || tac_dim_is_fixed(b))
            *size = tac_dim_is_fixed(a) ? a : b;
        else /* The older, so that the order of the operands does not matter. */
            *size = tac_min64(a, b);
    }
    *shape = wide;
    return true;
}

void tac_broadcast_operands(tac_graph *g, tac_node *node)
{
    for (uint32_t i = 1; i < node->input_count; i++)
        if (!tac_broadcast_shapes(g, &node->shape, tac_input_shape(g, node, i)))
            tac_refuse(g, TAC_ERR_SHAPE,
                       "%s but %s; counted from the back, sizes must match or be 1. Line the axes "
                       "up with tac_reshape or tac_unsqueeze.",
                       tac_show(tac_input_of(g, node, i - 1)), tac_show(tac_input_of(g, node, i)));
}

void tac_infer_function(tac_graph *g, tac_node *node)
{
    if (node->input_count == 2 &&
        tac_check_same_type(tac_input_of(g, node, 0), tac_input_of(g, node, 1)))
        tac_broadcast_operands(g, node);
    if (tac_op_is(node->op, TAC_COMPARES))
        node->dtype = TAC_BOOL;
}

void tac_infer_select(tac_graph *g, tac_node *node)
{
    tac_value if_true = tac_input_of(g, node, 1);
    node->dtype = tac_dtype_of(if_true);
    if (tac_check_same_type(if_true, tac_input_of(g, node, 2)))
        tac_broadcast_operands(g, node);
}

void tac_infer_bitcast(tac_graph *g, tac_node *node)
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

void tac_evaluate_unary(tac_evaluation *e)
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

void tac_evaluate_bitcast(tac_evaluation *e)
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

void tac_evaluate_function(tac_evaluation *e)
{
    (tac_op_is_unary(e->node->op) ? tac_evaluate_unary : evaluate_binary)(e);
}

void tac_evaluate_select(tac_evaluation *e)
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
