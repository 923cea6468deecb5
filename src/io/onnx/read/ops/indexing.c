/* Operators that pick or place elements by position. */
#include "io/onnx/read/call.h"

static tac_value op_gather(onnx_call *c)
{
    return tac_onnx_gather(c, c->in[0], c->in[1], tac_onnx_axis_attribute(c, 0));
}

static tac_value op_gather_elements(onnx_call *c)
{
    return tac_gather_elements(c->in[0], c->in[1], tac_onnx_axis_attribute(c, 0));
}

static tac_value op_gather_nd(onnx_call *c)
{
    return tac_gather_nd(c->in[0], c->in[1], (int)tac_onnx_count(c, "batch_dims", 0, 0));
}

typedef tac_value scatter_fn(onnx_call *c, tac_value x, tac_value updates, tac_scatter_mode mode);

static tac_value into_elements(onnx_call *c, tac_value x, tac_value updates, tac_scatter_mode mode)
{
    return tac_scatter_elements(x, c->in[1], updates, tac_onnx_axis_attribute(c, 0), mode);
}

static tac_value into_slices(onnx_call *c, tac_value x, tac_value updates, tac_scatter_mode mode)
{
    return tac_scatter_nd(x, c->in[1], updates, mode);
}

static tac_value ones_like(tac_value x)
{
    return tac_broadcast(tac_scalar(x, 1), tac_shape_of(x));
}

/* The element that was there counts too. A mean of integers is rounded down. */
static tac_value scatter_mean(onnx_call *c, scatter_fn *into)
{
    bool whole = tac_is_integer(tac_dtype_of(c->in[0]));
    bool narrow = whole && tac_dtype_size(tac_dtype_of(c->in[0])) < 8;
    tac_value x = narrow ? tac_cast(c->in[0], TAC_I64) : tac_onnx_widen(c->in[0]);
    tac_value updates = tac_onnx_cast_like(c->in[2], x);
    tac_value counts = into(c, ones_like(x), ones_like(updates), TAC_SCATTER_ADD);
    tac_value sums = into(c, x, updates, TAC_SCATTER_ADD);
    if (whole)
        sums = tac_sub(sums, tac_mod(sums, counts));
    return tac_onnx_cast_like(tac_div(sums, counts), c->in[0]);
}

static tac_value scatter(onnx_call *c, scatter_fn *into)
{
    static const tac_scatter_mode modes[] = {TAC_SCATTER_REPLACE, TAC_SCATTER_ADD, TAC_SCATTER_MUL,
                                             TAC_SCATTER_MIN, TAC_SCATTER_MAX};
    size_t choice = (size_t)tac_onnx_choice(
        c, "reduction", ONNX_CHOICES("none", "add", "mul", "min", "max", "mean"));
    if (choice == TAC_COUNT(modes))
        return scatter_mean(c, into);
    if (modes[choice] != TAC_SCATTER_ADD && modes[choice] != TAC_SCATTER_MUL)
        return into(c, c->in[0], c->in[2], modes[choice]);
    return tac_onnx_cast_like(
        into(c, tac_onnx_widen(c->in[0]), tac_onnx_widen(c->in[2]), modes[choice]), c->in[0]);
}

static tac_value op_scatter_elements(onnx_call *c)
{
    return scatter(c, into_elements);
}

static tac_value op_scatter_nd(onnx_call *c)
{
    return scatter(c, into_slices);
}

static tac_value op_one_hot(onnx_call *c)
{
    if (!tac_onnx_has_rank(c, 0, 0, TAC_MAX_RANK - 1))
        return c->in[0];
    int rank = tac_onnx_rank(c->in[0]) + 1;
    int axis = tac_onnx_axis(c, tac_onnx_int(c, "axis", -1), rank);
    tac_dim depth = tac_onnx_size(c, c->in[1], TAC_ANY, "depth");
    tac_value chosen = tac_unsqueeze(tac_cast(c->in[0], TAC_I64), TAC_AXES(axis));
    tac_value places = tac_vector_along(tac_iota(c->g, depth), axis, rank);
    tac_value hot = tac_equal(chosen, places);
    if (c->opset >= 11)
        hot = tac_or(hot, tac_equal(chosen, tac_sub(places, tac_onnx_size_like(places, depth))));
    return tac_select(hot, tac_narrow(c->in[2], 0, 1, 1), tac_narrow(c->in[2], 0, 0, 1));
}

static tac_value op_trilu(onnx_call *c)
{
    tac_value k = tac_onnx_optional(c, 1), diagonal = k.graph ? tac_reshape(k, TAC_SCALAR) : k;
    return tac_triangular(c->in[0], tac_onnx_int(c, "upper", 1) ? TAC_UPPER : TAC_LOWER, diagonal);
}

static tac_value op_reverse_sequence(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[0]);
    int batch = tac_onnx_axis(c, tac_onnx_int(c, "batch_axis", 1), shape.rank);
    int time = tac_onnx_axis(c, tac_onnx_int(c, "time_axis", 0), shape.rank);
    return tac_reverse_sequences(c->in[0], c->in[1], time, batch);
}

static tac_value op_tensor_scatter(onnx_call *c)
{
    int axis = tac_onnx_axis_attribute(c, -2), rank = tac_onnx_rank(c->in[0]);
    tac_value places = tac_vector_along(tac_iota(c->g, tac_dim_of(c->in[1], axis)), axis, rank);
    tac_value starts = tac_onnx_optional(c, 2);
    if (starts.graph)
        places = tac_add(places, tac_vector_along(starts, 0, rank));
    if (tac_onnx_choice(c, "mode", ONNX_CHOICES("linear", "circular")))
        places = tac_mod(places, tac_onnx_size_like(places, tac_dim_of(c->in[0], axis)));
    return tac_scatter_elements(c->in[0], tac_broadcast(places, tac_shape_of(c->in[1])), c->in[1],
                                axis, TAC_SCATTER_REPLACE);
}

onnx_family tac_onnx_indexing(void)
{
    static const onnx_operator rows[] = {
        {"Gather", 2, op_gather, {0}},
        {"GatherElements", 2, op_gather_elements, {0}},
        {"GatherND", 2, op_gather_nd, {0}},
        {"OneHot", 3, op_one_hot, {0}},
        {"ReverseSequence", 2, op_reverse_sequence, {0}},
        {"Scatter", 3, op_scatter_elements, {0}},
        {"ScatterElements", 3, op_scatter_elements, {0}},
        {"ScatterND", 3, op_scatter_nd, {0}},
        {"TensorScatter", 2, op_tensor_scatter, {0}},
        {"Trilu", 1, op_trilu, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
