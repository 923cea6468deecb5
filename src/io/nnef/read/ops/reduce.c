/* NNEF's operations along a list of axes, and its matrix products. */
#include "io/nnef/read/ops/operations.h"

static tac_axes axes_of(const nnef_call *call)
{
    return tac_nnef_axes(call, "axes", nnef_rank(nnef_operand(call, 0)));
}

static tac_value reduce(nnef_call *call)
{
    if (nnef_integer_argument(call, "normalize"))
        return tac_reduce_mean(nnef_operand(call, 0), axes_of(call), TAC_KEEP_AXES);
    return call->fragment->standard->reduce(nnef_operand(call, 0), axes_of(call), TAC_KEEP_AXES);
}

static bool lists(tac_axes axes, int axis)
{
    for (int i = 0; i < axes.rank; i++)
        if (axes.dims[i] == axis)
            return true;
    return false;
}

/* Over several axes, an index counts their elements in row-major order. */
static tac_value arg_reduce(nnef_call *call)
{
    tac_value (*find)(tac_value, int, tac_keep) =
        nnef_is(call->fragment->name, "argmax_reduce") ? tac_argmax : tac_argmin;
    tac_value x = nnef_operand(call, 0);
    tac_axes axes = axes_of(call), order = TAC_SCALAR;
    if (axes.rank == 1)
        return find(x, (int)axes.dims[0], TAC_KEEP_AXES);

    tac_shape result = tac_shape_of(x);
    for (int axis = 0; axis < result.rank; axis++)
        if (!lists(axes, axis))
            order.dims[order.rank++] = axis;
    int kept = order.rank;
    for (int axis = 0; axis < result.rank; axis++) {
        if (lists(axes, axis)) {
            order.dims[order.rank++] = axis;
            result.dims[axis] = 1;
        }
    }
    x = tac_transpose(x, order);
    x = tac_reshape(x, TAC_SHAPE(tac_nnef_volume(x.graph, tac_shape_of(x), 0, kept),
                                 tac_nnef_volume(x.graph, tac_shape_of(x), kept, order.rank)));
    return tac_reshape(find(x, 1, TAC_KEEP_AXES), result);
}

static tac_value moments(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    tac_value mean = tac_reduce_mean(x, axes_of(call), TAC_KEEP_AXES), offset = tac_sub(x, mean);
    tac_value variance = tac_reduce_mean(tac_mul(offset, offset), axes_of(call), TAC_KEEP_AXES);
    return tac_nnef_set_results(call, NNEF_TUPLE, (tac_value[]){mean, variance}, 2);
}

static tac_value softmax(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    tac_axes axes = axes_of(call);
    if (axes.rank == 1)
        return tac_softmax(x, (int)axes.dims[0]);
    tac_value weights = tac_exp(tac_sub(x, tac_reduce_max(x, axes, TAC_KEEP_AXES)));
    return tac_div(weights, tac_reduce_sum(weights, axes, TAC_KEEP_AXES));
}

static tac_value normalize(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0), norm = reduce(call);
    norm = tac_add(norm, tac_scalar(x, nnef_scalar_argument(call, "bias")));
    return tac_div(x, tac_max(norm, tac_scalar(x, nnef_scalar_argument(call, "epsilon"))));
}

static tac_value swap_last_axes(tac_value x)
{
    tac_axes order = tac_shape_of(x);
    for (int axis = 0; axis < order.rank; axis++)
        order.dims[axis] = axis < order.rank - 2 ? axis : 2 * order.rank - 3 - axis;
    return tac_transpose(x, order);
}

static tac_value product(const nnef_call *call, bool transpose_a, bool transpose_b)
{
    tac_value a = nnef_operand(call, 0), b = nnef_operand(call, 1);
    if (nnef_rank(a) != nnef_rank(b) || nnef_rank(a) < 2)
        return tac_nnef_refuse(call, "the ranks are %d and %d, but must be equal and at least 2",
                               nnef_rank(a), nnef_rank(b));
    a = transpose_a ? swap_last_axes(a) : a;
    return tac_matmul(a, transpose_b ? swap_last_axes(b) : b);
}

static tac_value matmul(nnef_call *call)
{
    return product(call, nnef_integer_argument(call, "transposeA"),
                   nnef_integer_argument(call, "transposeB"));
}

static tac_value linear(nnef_call *call)
{
    return tac_nnef_add_bias(product(call, false, true), nnef_operand(call, 2));
}

#define AXES ", axes: integer[]"
#define GUARDS ", bias: scalar = 0.0, epsilon: scalar = 0.0"

const nnef_operation tac_nnef_reduce_operations[] = {
    {"sum_reduce", "input" AXES ", normalize: logical = false", reduce, .reduce = tac_reduce_sum},
    {"mean_reduce", "input" AXES, reduce, .reduce = tac_reduce_mean},
    {"min_reduce", "input" AXES, reduce, .reduce = tac_reduce_min},
    {"max_reduce", "input" AXES, reduce, .reduce = tac_reduce_max},
    {"all_reduce", "input: tensor<logical>" AXES, reduce, .reduce = tac_reduce_min},
    {"any_reduce", "input: tensor<logical>" AXES, reduce, .reduce = tac_reduce_max},
    {"argmin_reduce", "input" AXES, .build = arg_reduce},
    {"argmax_reduce", "input" AXES, .build = arg_reduce},
    {"moments", "input" AXES, .build = moments},
    {"softmax", "x" AXES " = [1]", .build = softmax},
    {"l1_normalization", "input" AXES GUARDS, normalize, .reduce = tac_reduce_l1},
    {"l2_normalization", "input" AXES GUARDS, normalize, .reduce = tac_reduce_l2},
    {"matmul", "A, B, transposeA: logical = false, transposeB: logical = false", .build = matmul},
    {"linear", "input, filter, bias = 0.0", .build = linear},
    {.name = NULL},
};
