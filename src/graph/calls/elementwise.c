/* The builder calls of elementwise.h that are one primitive. */
#include "graph/calls/broadcast.h"

static tac_value emit(tac_graph *g, tac_op op, const tac_value *operands, size_t count)
{
    tac_value ready[3];
    for (size_t i = 0; i < count; i++) {
        ready[i] = operands[i];
        for (size_t other = 0; other < count && tac_ok(g); other++)
            ready[i] = tac_ready_to_broadcast(ready[i], tac_shape_of(operands[other]));
    }
    return tac_emit(g, (tac_node){.op = op}, ready, count);
}

static tac_value apply(tac_op op, const tac_value *operands, size_t count)
{
    tac_graph *g = tac_enter(tac_op_name(op), operands, count);
    return tac_leave(g, emit(g, op, operands, count));
}

static tac_value convert(tac_op op, tac_value x, tac_dtype dtype)
{
    tac_graph *g = TAC_ENTER(tac_op_name(op), x);
    if (dtype != tac_dtype_of(x))
        x = tac_emit(g, (tac_node){.op = op, .dtype = dtype}, &x, 1);
    return tac_leave(g, x);
}

tac_value tac_cast(tac_value x, tac_dtype dtype)
{
    return convert(TAC_OP_CAST, x, dtype);
}

tac_value tac_bitcast(tac_value x, tac_dtype dtype)
{
    return convert(TAC_OP_BITCAST, x, dtype);
}

#define CALL_1(function, op)                                                                       \
    tac_value function(tac_value x)                                                                \
    {                                                                                              \
        return apply(op, &x, 1);                                                                   \
    }
#define CALL_2(function, op)                                                                       \
    tac_value function(tac_value a, tac_value b)                                                   \
    {                                                                                              \
        return apply(op, TAC_VALUES(a, b));                                                        \
    }
#define CALL(X, ID, name, operands, ...) CALL_##operands(tac_##name, TAC_OP_##ID)
TAC_FUNCTIONS(CALL, )

tac_value tac_select(tac_value condition, tac_value if_true, tac_value if_false)
{
    return apply(TAC_OP_SELECT, TAC_VALUES(condition, if_true, if_false));
}

tac_value tac_not_equal(tac_value a, tac_value b)
{
    tac_graph *g = TAC_ENTER("not_equal", a, b);
    return tac_leave(g, tac_not(tac_equal(a, b)));
}

static tac_value compare_swapped(const char *call, tac_op op, tac_value a, tac_value b)
{
    tac_graph *g = TAC_ENTER(call, a, b);
    tac_check_same_type(a, b);
    return tac_leave(g, emit(g, op, TAC_VALUES(b, a)));
}

tac_value tac_greater(tac_value a, tac_value b)
{
    return compare_swapped("greater", TAC_OP_LESS, a, b);
}

tac_value tac_greater_equal(tac_value a, tac_value b)
{
    return compare_swapped("greater_equal", TAC_OP_LESS_EQUAL, a, b);
}
