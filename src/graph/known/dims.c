/* Evaluates small tensors whose elements are flexible sizes, as exporters' shape arithmetic has
 * them. A bool is a size of 0 or 1, and an f32 may hold a whole number. Sizes are taken to fit the
 * types of 32 bits and more. */
#include "graph/known/dims.h"

#include <math.h>

static bool read_dim(const tac_tensor *data, int64_t index, tac_dim *dim)
{
    tac_element element = tac_load_element(data, index);
    if (tac_is_float(data->dtype) &&
        !(fabs(element.real) < 0x1p24 && element.real == floor(element.real)))
        return false;
    *dim = tac_convert_element(element, data->dtype, TAC_I64).whole;
    return tac_dim_is_fixed(*dim) && (data->dtype != TAC_U64 || element.whole >= 0);
}

bool tac_read_as_dims(const tac_graph *g, tac_id id, tac_dim *dims)
{
    const tac_node *node = &g->nodes[id];
    const tac_known *known = &g->known[id];
    tac_tensor data = tac_packed(known->data, node->dtype, node->shape);
    int64_t count = tac_count_of(&node->shape);
    for (int64_t i = 0; i < count; i++) {
        if (known->dims)
            dims[i] = known->dims[i];
        else if (!read_dim(&data, i, &dims[i]))
            return false;
    }
    return true;
}

static tac_dim magnitude(tac_graph *g, tac_dim x)
{
    return tac_dim_max(g, x, tac_dim_mul(g, x, -1));
}

static tac_dim less(tac_graph *g, tac_dim a, tac_dim b)
{
    if (tac_proven_at_most(g, b, a))
        return 0;
    if (tac_dim_is_fixed(b) ? tac_proven_at_most(g, a, b - 1)
                            : tac_proven_at_most(g, tac_dim_add(g, a, 1), b))
        return 1;
    return tac_dim_clamp(g, tac_dim_sub(g, b, a), 0, 1);
}

static tac_dim differs(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_max(g, less(g, a, b), less(g, b, a));
}

tac_dim tac_truncated_quotient(tac_graph *g, tac_dim a, tac_dim b)
{
    tac_dim above = tac_dim_max(g, a, 0), below = tac_dim_max(g, tac_dim_mul(g, a, -1), 0);
    return tac_dim_sub(g, tac_dim_div(g, above, b), tac_dim_div(g, below, b));
}

/* For b >= 0. As with tensors, a divisor of 0 leaves 0. */
static tac_dim remainder_of(tac_graph *g, tac_dim a, tac_dim b)
{
    tac_dim rest = tac_dim_sub(g, a, tac_dim_mul(g, b, tac_truncated_quotient(g, a, b)));
    return tac_dim_mul(g, rest, less(g, 0, b));
}

static tac_dim select_dim(tac_graph *g, tac_dim condition, tac_dim if_true, tac_dim if_false)
{
    if (tac_dim_is_fixed(condition))
        return condition ? if_true : if_false;
    return tac_dim_add(g, if_false, tac_dim_mul(g, condition, tac_dim_sub(g, if_true, if_false)));
}

static tac_dim logic(tac_graph *g, tac_op op, tac_dim a, tac_dim b)
{
    switch (op) {
    case TAC_OP_NOT:
        return tac_dim_sub(g, 1, a);
    case TAC_OP_AND:
        return tac_dim_min(g, a, b);
    case TAC_OP_OR:
        return tac_dim_max(g, a, b);
    case TAC_OP_XOR:
        return differs(g, a, b);
    default:
        return TAC_UNKNOWN_DIM;
    }
}

tac_dim tac_compute_dim(tac_graph *g, tac_op op, tac_dtype dtype, const tac_dim *x)
{
    bool whole = tac_is_integer(dtype);
    switch (op) {
    case TAC_OP_CAST:
        return dtype == TAC_BOOL ? differs(g, x[0], 0) : x[0];
    case TAC_OP_FLOOR:
    case TAC_OP_CEIL:
    case TAC_OP_ROUND:
        return x[0];
    case TAC_OP_NEG:
        return tac_dim_mul(g, x[0], -1);
    case TAC_OP_ABS:
        return magnitude(g, x[0]);
    case TAC_OP_SIGN:
        return tac_dim_clamp(g, x[0], -1, 1);
    case TAC_OP_ADD:
        return tac_dim_add(g, x[0], x[1]);
    case TAC_OP_SUB:
        return tac_dim_sub(g, x[0], x[1]);
    case TAC_OP_MUL:
        return tac_dim_mul(g, x[0], x[1]);
    case TAC_OP_DIV:
        return whole && tac_proven_at_most(g, 0, x[1]) ? tac_truncated_quotient(g, x[0], x[1])
                                                       : TAC_UNKNOWN_DIM;
    case TAC_OP_REM:
        return whole && tac_proven_at_most(g, 0, x[1]) ? remainder_of(g, x[0], x[1])
                                                       : TAC_UNKNOWN_DIM;
    case TAC_OP_MIN:
        return tac_dim_min(g, x[0], x[1]);
    case TAC_OP_MAX:
        return tac_dim_max(g, x[0], x[1]);
    case TAC_OP_EQUAL:
        return tac_dim_sub(g, 1, differs(g, x[0], x[1]));
    case TAC_OP_LESS:
        return less(g, x[0], x[1]);
    case TAC_OP_LESS_EQUAL:
        return tac_dim_sub(g, 1, less(g, x[1], x[0]));
    case TAC_OP_SELECT:
        return select_dim(g, x[0], x[1], x[2]);
    default:
        return dtype == TAC_BOOL ? logic(g, op, x[0], x[1]) : TAC_UNKNOWN_DIM;
    }
}

/* Whether the type holds this result without wrapping or rounding. */
static bool type_holds(tac_graph *g, tac_dim dim, tac_dtype dtype)
{
    if (dim == TAC_UNKNOWN_DIM || !tac_ok(g))
        return false;
    if (dtype == TAC_I64 || dtype == TAC_BOOL)
        return true;
    if (tac_dim_is_fixed(dim) && (dim < -(1 << 24) || dim > 1 << 24))
        return false;
    return tac_dtype_size(dtype) >= 4 && (!tac_is_unsigned(dtype) || tac_proven_at_most(g, 0, dim));
}

static bool map_elements(tac_graph *g, const tac_node *node, const tac_tensor *in, tac_dim *result)
{
    int64_t index[TAC_MAX_RANK] = {0};
    do {
        tac_dim x[3] = {0};
        for (uint32_t i = 0; i < node->input_count; i++) {
            tac_tensor view = tac_broadcast_tensor(&in[i], &node->shape);
            x[i] = tac_load_element(&view, tac_offset_of(&view, index)).whole;
        }
        *result = tac_compute_dim(g, node->op, node->dtype, x);
        if (!type_holds(g, *result++, node->dtype))
            return false;
    } while (tac_next_index(&node->shape, index));
    return true;
}

static bool reduce(tac_graph *g, const tac_node *node, const tac_tensor *in, tac_dim *result)
{
    if (node->attrs.reduce.mean || tac_count_of(&in->shape) == 0)
        return false;
    tac_tensor packed = tac_packed(result, TAC_I64, node->shape);
    tac_tensor totals = tac_broadcast_tensor(&packed, &in->shape);
    for (int64_t i = tac_count_of(&node->shape); i-- > 0;)
        result[i] = TAC_UNKNOWN_DIM;

    const tac_dim *next = in->data;
    int64_t index[TAC_MAX_RANK] = {0};
    do {
        tac_dim *total = &result[tac_offset_of(&totals, index)], x[3] = {*total, *next++};
        *total = *total == TAC_UNKNOWN_DIM
                     ? x[1]
                     : tac_compute_dim(g, node->attrs.reduce.combine, node->dtype, x);
        if (!type_holds(g, *total, node->dtype))
            return false;
    } while (tac_next_index(&in->shape, index));
    return true;
}

/* An operator that only moves elements moves handles as well as it does numbers. */
static bool move_elements(tac_graph *g, const tac_node *node, const tac_tensor *in, tac_dim *result)
{
    bool indexed = tac_op_is(node->op, TAC_INDEXES);
    if (indexed &&
        (g->known[node->inputs[1]].dims || node->attrs.index.mode != TAC_SCATTER_REPLACE))
        return false;
    tac_node moved = *node;
    moved.dtype = TAC_I64;
    if (!tac_map_sizes(&moved, NULL))
        return false;
    if (!tac_evaluate_node(&moved, in, result, &g->pool.allocator))
        tac_fail(g, TAC_ERR_MEMORY, "out of memory while folding constants");
    return tac_ok(g);
}

static bool evaluate(tac_graph *g, const tac_node *node, const tac_tensor *in, tac_dim *result)
{
    int64_t count = tac_count_of(&node->shape);
    if (count == 0 || node->op == TAC_OP_IOTA) {
        for (int64_t i = 0; i < count; i++)
            result[i] = tac_dim_add(g, node->attrs.start, i);
        return tac_ok(g);
    }
    if (tac_op_is_elementwise(node->op))
        return map_elements(g, node, in, result);
    if (tac_op_is(node->op, TAC_MOVES))
        return move_elements(g, node, in, result);
    return node->op == TAC_OP_REDUCE && reduce(g, node, in, result);
}

bool tac_evaluate_as_dims(tac_graph *g, const tac_node *node, tac_dim *result)
{
    size_t total = 0;
    for (uint32_t i = 0; i < node->input_count; i++)
        total += (size_t)tac_count_of(tac_input_shape(g, node, i));
    tac_dim *elements = tac_graph_scratch(g, total, sizeof *elements), *next = elements;
    tac_tensor *in = tac_graph_scratch(g, node->input_count, sizeof *in);

    bool done = elements && in;
    for (uint32_t i = 0; i < node->input_count && done; i++) {
        if (!node->inputs[i])
            continue;
        in[i] = tac_packed(next, TAC_I64, *tac_input_shape(g, node, i));
        done = tac_read_as_dims(g, node->inputs[i], next);
        next += tac_count_of(&in[i].shape);
    }
    done = done && evaluate(g, node, in, result);
    tac_release(&g->pool.allocator, elements);
    tac_release(&g->pool.allocator, in);
    return done;
}

bool tac_forgive_overflow(tac_graph *g)
{
    bool ok = tac_ok(g);
    if (g->error.status == TAC_ERR_LIMIT)
        tac_error_clear(&g->error);
    return ok;
}
