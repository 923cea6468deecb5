/* Operators that combine or order the elements along axes. */
#include "io/onnx/read/call.h"

#include <math.h>

static tac_keep keep_of(onnx_call *c)
{
    return tac_onnx_int(c, "keepdims", 1) ? TAC_KEEP_AXES : TAC_DROP_AXES;
}

static tac_value reduce(onnx_call *c)
{
    bool given, empty_is_no_op = tac_onnx_int(c, "noop_with_empty_axes", 0);
    tac_axes axes = tac_onnx_axes(c, 1, tac_onnx_rank(c->in[0]), &given);
    return c->row->with.reduce(c->in[0], axes.rank || empty_is_no_op ? axes : TAC_ALL_AXES,
                               keep_of(c));
}

/* For those that take a root or a logarithm, which ONNX allows on integers too. */
static tac_value reduce_as_float(onnx_call *c)
{
    tac_value x = c->in[0];
    c->in[0] = tac_onnx_real(x);
    return tac_onnx_cast_like(reduce(c), x);
}

static tac_value search(onnx_call *c)
{
    int axis = tac_onnx_axis_attribute(c, 0);
    bool last = tac_onnx_int(c, "select_last_index", 0);
    tac_value x = last ? tac_reverse(c->in[0], TAC_AXES(axis)) : c->in[0];
    tac_value found = tac_cast(c->row->with.search(x, axis, keep_of(c)), TAC_I64);
    if (!last)
        return found;
    return tac_sub(tac_onnx_size_like(found, tac_dim_sub(c->g, tac_dim_of(x, axis), 1)), found);
}

static tac_value hardmax(tac_value x, int axis)
{
    tac_value places =
        tac_vector_along(tac_iota(x.graph, tac_dim_of(x, axis)), axis, tac_onnx_rank(x));
    tac_value greatest = tac_cast(tac_argmax(x, axis, TAC_KEEP_AXES), TAC_I64);
    return tac_onnx_cast_like(tac_equal(places, greatest), x);
}

/* Before opset 13, these work on all the axes from `axis` on, as one. */
static tac_value along(onnx_call *c)
{
    int axis = tac_onnx_axis_attribute(c, c->opset < 13 ? 1 : -1);
    tac_shape shape = tac_shape_of(c->in[0]), merged = shape;
    if (c->opset >= 13 || axis + 1 >= shape.rank)
        return c->row->with.along(c->in[0], axis);
    merged.rank = axis + 1;
    merged.dims[axis] = tac_size_product(c->g, &shape, axis, shape.rank);
    return tac_reshape(c->row->with.along(tac_reshape(c->in[0], merged), axis), shape);
}

static tac_value scan(onnx_call *c)
{
    int axis = tac_onnx_axis(c, tac_onnx_known_int(c, c->in[1], "axis"), tac_onnx_rank(c->in[0]));
    return c->row->with.scan(c->in[0], axis,
                             TAC_OPTIONS(tac_cumulative_options,
                                         .exclusive = tac_onnx_int(c, "exclusive", 0),
                                         .reverse = tac_onnx_int(c, "reverse", 0)));
}

static tac_value log_add_exp(tac_value a, tac_value b)
{
    /* Equal infinities have no difference. */
    tac_value gap = tac_select(tac_equal(a, b), tac_scalar(a, 0), tac_abs(tac_sub(a, b)));
    return tac_add(tac_max(a, b), tac_log1p(tac_exp(tac_neg(gap))));
}

/* No single shift keeps every prefix's exponentials in range, so prefixes are joined in pairs,
 * each round doubling their length. */
static tac_value op_log_cum_sum_exp(onnx_call *c)
{
    tac_value y = c->in[0];
    int axis = tac_onnx_axis_attribute(c, 0);
    tac_dim length = tac_dim_of(y, axis);
    int64_t least, most;
    tac_dim_range(c->g, length, &least, &most);
    for (int64_t reach = 1; reach < tac_min64(most, TAC_MAX_ELEMENTS); reach *= 2) {
        tac_shape before = {.rank = tac_onnx_rank(y)}, after = before;
        before.dims[axis] = tac_dim_min(c->g, reach, length);
        tac_value delayed = tac_pad(
            y, before, after, TAC_OPTIONS(tac_pad_options, .value = tac_scalar(y, -INFINITY)));
        y = log_add_exp(y, tac_narrow(delayed, axis, 0, length));
    }
    return y;
}

static tac_value op_top_k(onnx_call *c)
{
    tac_onnx_dismiss(c, "sorted"); /* Without it any order will do. */
    int axis = tac_onnx_axis_attribute(c, -1);
    tac_dim k = c->opset < 10
                    ? tac_onnx_count(c, "k", -1, 0)
                    : tac_onnx_size(c, tac_onnx_optional(c, 1), tac_dim_of(c->in[0], axis), "k");
    tac_order order = tac_onnx_int(c, "largest", 1) ? TAC_DESCENDING : TAC_ASCENDING;
    tac_ranked top = tac_top_k(c->in[0], k, axis, order);
    c->out[1] = tac_cast(top.indices, TAC_I64);
    return top.values;
}

onnx_family tac_onnx_reductions(void)
{
    static const onnx_operator rows[] = {
        {"ArgMax", 1, search, {.search = tac_argmax}},
        {"ArgMin", 1, search, {.search = tac_argmin}},
        {"CumProd", 2, scan, {.scan = tac_cumulative_product}},
        {"CumSum", 2, scan, {.scan = tac_cumulative_sum}},
        {"Hardmax", 1, along, {.along = hardmax}},
        {"LogCumSumExp", 1, tac_onnx_formula, {.formula = op_log_cum_sum_exp}},
        {"LogSoftmax", 1, along, {.along = tac_log_softmax}},
        {"ReduceL1", 1, reduce, {.reduce = tac_reduce_l1}},
        {"ReduceL2", 1, reduce_as_float, {.reduce = tac_reduce_l2}},
        {"ReduceLogSum", 1, reduce_as_float, {.reduce = tac_reduce_log_sum}},
        {"ReduceLogSumExp", 1, reduce_as_float, {.reduce = tac_reduce_log_sum_exp}},
        {"ReduceMax", 1, reduce, {.reduce = tac_reduce_max}},
        {"ReduceMean", 1, reduce, {.reduce = tac_reduce_mean}},
        {"ReduceMin", 1, reduce, {.reduce = tac_reduce_min}},
        {"ReduceProd", 1, reduce, {.reduce = tac_reduce_product}},
        {"ReduceSum", 1, reduce, {.reduce = tac_reduce_sum}},
        {"ReduceSumSquare", 1, reduce, {.reduce = tac_reduce_sum_square}},
        {"Softmax", 1, along, {.along = tac_softmax}},
        {"TopK", 1, op_top_k, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
