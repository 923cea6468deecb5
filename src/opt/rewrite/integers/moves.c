/* What only moves elements, or picks among them, is done to codes: a dequantize sinks below it, and
 * a quantize rises above a concat. The two then meet, and become a table or nothing. */
#include "opt/rewrite/integers/integers.h"

enum { MOST_POOLED = 4096, LONGEST_TRIED = 1 << 16 };

/* A window of nothing but padding gives minus infinity, for which there is no code. */
static bool suits_integer_pool(const tac_node *pool)
{
    const tac_window_attrs *w = &pool->attrs.window;
    bool suits = w->combine == TAC_OP_MAX;
    int64_t taps = 1;
    for (int i = 0; suits && i < pool->shape.rank - 2; i++) {
        int64_t reach = w->dilation[i] > 1 ? 0 : w->size[i] - 1;
        taps *= w->size[i];
        suits = taps <= MOST_POOLED && tac_dim_is_fixed(w->before[i]) &&
                tac_dim_is_fixed(w->after[i]) && w->before[i] <= reach && w->after[i] <= reach;
    }
    return suits;
}

static tac_value max_pool(tac_value pool, tac_value codes)
{
    tac_node node = *tac_node_of(pool);
    if (!suits_integer_pool(&node))
        return TAC_NONE;
    node.op = TAC_OP_INTEGER_POOL;
    node.dtype = tac_dtype_of(codes);
    return tac_rebuild(pool.graph, &node, &codes, 1);
}

/* How many times a nearest resize repeats each element along an axis, or 0 if it does more. */
static int64_t repeats_along(tac_value resize, int place)
{
    const tac_node node = *tac_node_of(resize);
    int axis = node.attrs.resize.axes[place];
    tac_shape line = {node.shape.rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    tac_dim from = line.dims[axis] = tac_dim_of(tac_operand(resize, 0), axis);
    tac_dim to = node.shape.dims[axis];
    if (!tac_dim_is_fixed(from) || !tac_dim_is_fixed(to) || from < 1 || to > LONGEST_TRIED ||
        to % from != 0)
        return 0;

    tac_node along = node;
    along.shape = line;
    along.shape.dims[axis] = to;
    along.attrs.resize.axis_count = 1;
    along.attrs.resize.axes[0] = axis;
    along.attrs.resize.scales[0] = node.attrs.resize.scales[place];
    tac_value places = tac_reshaped(tac_cast(tac_iota(resize.graph, from), TAC_F32), line);
    tac_tensor picked;
    if (!tac_known_data(tac_emit(resize.graph, along, TAC_VALUES(places, TAC_NONE)), &picked))
        return 0;
    for (int64_t i = 0; i < to; i++)
        if ((int64_t)((const float *)picked.data)[i] != i / (to / from))
            return 0;
    return to / from;
}

/* Repeats are a copy of a broadcast, which a table that changes nothing makes in the codes' order.
 */
static tac_value resize_nearest(tac_value resize, tac_value codes)
{
    const tac_node node = *tac_node_of(resize);
    const tac_resize_attrs *attrs = &node.attrs.resize;
    if (attrs->filter != TAC_RESIZE_NEAREST || node.inputs[TAC_RESIZE_REGION])
        return TAC_NONE;
    tac_shape from = tac_shape_of(codes), single = {0}, repeated = {0};
    bool repeats = from.rank + attrs->axis_count <= TAC_MAX_RANK;
    for (int axis = 0; repeats && axis < from.rank; axis++) {
        single.dims[single.rank++] = repeated.dims[repeated.rank++] = from.dims[axis];
        if (axis == attrs->axes[0] || axis == attrs->axes[1]) {
            single.dims[single.rank++] = 1;
            repeated.dims[repeated.rank] = repeats_along(resize, axis != attrs->axes[0]);
            repeats = repeated.dims[repeated.rank++] > 0;
        }
    }
    if (repeats)
        return tac_reshaped(tac_copy_codes(tac_broadcast(tac_reshaped(codes, single), repeated)),
                            node.shape);
    tac_value floats = tac_redo(resize, TAC_VALUES(tac_cast(codes, TAC_F32), TAC_NONE));
    return tac_cast(floats, tac_dtype_of(codes));
}

/* The codes that a part would have with this scale and zero point, if that is exact; or none. */
static tac_value codes_like(tac_value part, tac_quantizer q, double scale, double zero)
{
    double own_scale, own_zero;
    if (tac_is_number(part, 0))
        return tac_broadcast(q.zero, tac_shape_of(part));
    bool same = tac_has_known_scale(part, TAC_OP_DEQUANTIZE, &own_scale, &own_zero) &&
                own_scale == scale && own_zero == zero &&
                tac_dtype_of(tac_operand(part, 0)) == tac_dtype_of(q.zero);
    return same ? tac_operand(part, 0) : TAC_NONE;
}

static tac_value join_codes(tac_value value, tac_quantizer q, double scale, double zero)
{
    uint32_t count = tac_node_of(value)->input_count;
    tac_value *parts = tac_graph_take(value.graph, count, sizeof *parts);
    for (uint32_t i = 0; parts && i < count; i++) {
        parts[i] = codes_like(tac_operand(value, i), q, scale, zero);
        if (!tac_is_given(parts[i]))
            return TAC_NONE;
    }
    return parts ? tac_redo(value, parts, count) : TAC_NONE;
}

/* The value's operator on the codes of its first operand, or none. */
static tac_value on_codes(tac_value value, tac_quantizer q, double scale, double zero)
{
    tac_node node = *tac_node_of(value);
    switch (node.op) {
    case TAC_OP_CONCAT:
    case TAC_OP_SLICE_ASSIGN:
        return join_codes(value, q, scale, zero);
    case TAC_OP_GATHER:
        return tac_redo(value, TAC_VALUES(q.x, tac_operand(value, 1)));
    case TAC_OP_HISTORY:
        node.attrs.history.fill = (int)zero & UINT8_MAX;
        return tac_rebuild(value.graph, &node, &q.x, 1);
    case TAC_OP_POOL:
        return max_pool(value, q.x);
    case TAC_OP_RESIZE:
        return resize_nearest(value, q.x);
    default:
        return TAC_NONE;
    }
}

static tac_value quantize_parts(const tac_rewriter *rewriter, tac_value value)
{
    tac_quantizer q;
    if (!tac_is_per_tensor(value, TAC_OP_QUANTIZE, &q) || tac_op_of(q.x) != TAC_OP_CONCAT ||
        !tac_read_once(rewriter, q.x))
        return value;
    uint32_t count = tac_node_of(q.x)->input_count;
    tac_value *parts = tac_graph_take(value.graph, count, sizeof *parts);
    for (uint32_t i = 0; parts && i < count; i++)
        parts[i] = tac_quantize(tac_operand(q.x, i), q.scale, q.zero);
    return parts ? tac_redo(q.x, parts, count) : value;
}

tac_value tac_move_codes(tac_rewriter *rewriter, tac_value value, void *user)
{
    if (tac_op_of(value) == TAC_OP_QUANTIZE)
        return quantize_parts(rewriter, value);
    tac_value x = tac_operand(value, 0), viewed = tac_view_codes(value, x);
    if (tac_is_given(viewed))
        return viewed;

    double scale, zero;
    tac_quantizer q;
    if (!tac_has_known_scale(x, TAC_OP_DEQUANTIZE, &scale, &zero) ||
        !tac_is_per_tensor(x, TAC_OP_DEQUANTIZE, &q))
        return tac_merge_equal_parameters(rewriter, value, user);
    tac_value codes = on_codes(value, q, scale, zero);
    return tac_is_given(codes) ? tac_dequantize(codes, q.scale, q.zero) : value;
}
