/* NNEF's operations that move elements without changing them. */
#include "io/nnef/read/ops/window.h"

static tac_value reshape(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    tac_shape old = tac_shape_of(x), middle = tac_nnef_integers(call, "shape"), shape = old;
    int64_t start = nnef_integer_argument(call, "axis_start");
    int64_t count = nnef_integer_argument(call, "axis_count");
    int64_t end = count == -1 ? old.rank : start + count;
    if (start < 0 || end < start || end > old.rank)
        return tac_nnef_refuse(call, "axis_start %d and axis_count %d leave a tensor of rank %d",
                               (int)start, (int)count, old.rank);
    if (old.rank - (end - start) + middle.rank > TAC_MAX_RANK)
        return tac_nnef_refuse(call, "the result has more than %d axes", TAC_MAX_RANK);

    shape.rank = (int)start;
    for (int i = 0; i < middle.rank; i++, shape.rank++) {
        tac_dim copied = shape.rank < old.rank ? old.dims[shape.rank] : 1;
        shape.dims[shape.rank] = middle.dims[i] == 0 ? copied : middle.dims[i];
    }
    for (int64_t axis = end; axis < old.rank; axis++)
        shape.dims[shape.rank++] = old.dims[axis];
    return tac_reshape(x, shape);
}

static tac_value squeeze(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    return tac_squeeze(x, tac_nnef_axes(call, "axes", nnef_rank(x)));
}

static tac_value unsqueeze(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    int rank = nnef_rank(x) + tac_nnef_integers(call, "axes").rank;
    return tac_unsqueeze(x, tac_nnef_axes(call, "axes", rank));
}

static tac_value transpose(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    tac_axes order = tac_nnef_axes(call, "axes", nnef_rank(x));
    for (; order.rank < nnef_rank(x); order.rank++)
        order.dims[order.rank] = order.rank;
    return tac_transpose(x, order);
}

static tac_value concat(nnef_call *call)
{
    const tac_value *parts = tac_nnef_tensors(call, "values");
    if (!parts)
        return (tac_value){0};
    return tac_concat(parts, call->arguments[0].count, tac_nnef_axis(call, nnef_rank(parts[0])));
}

static tac_value stack(nnef_call *call)
{
    size_t count = call->arguments[0].count;
    const tac_value *parts = tac_nnef_tensors(call, "values");
    tac_value *layers = tac_nnef_allocate(call->reader->doc, count, sizeof *layers);
    if (!layers)
        return (tac_value){0};
    int axis = tac_nnef_axis(call, nnef_rank(parts[0]) + 1);
    for (size_t i = 0; i < count; i++)
        layers[i] = tac_unsqueeze(parts[i], TAC_AXES(axis));
    return tac_concat(layers, count, axis);
}

/* The items of an array result that takes a node or two for each. */
static nnef_value *new_parts(nnef_call *call, int64_t count)
{
    tac_nnef_count_terms(call->reader->doc, call->place, (uint64_t)count * NNEF_OPERATION_TERMS);
    return tac_nnef_new_list(call->reader, call->place, NNEF_ARRAY, (uint64_t)count,
                             &call->results);
}

static tac_value split(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    int axis = tac_nnef_axis(call, nnef_rank(x));
    nnef_value ratios = tac_nnef_argument(call, "ratios");
    int64_t total = 0, size = tac_dim_of(x, axis);
    for (size_t i = 0; i < ratios.count; i++) {
        if (ratios.items[i].integer < 1)
            return tac_nnef_refuse(call, "each ratio must be at least 1");
        total += ratios.items[i].integer;
    }
    if (total == 0 || !tac_dim_is_fixed(size) || size % total != 0)
        return tac_nnef_refuse(call,
                               "axis %d must have a fixed size that is a multiple of %lld, "
                               "the sum of the ratios",
                               axis, (long long)total);

    nnef_value *parts = new_parts(call, ratios.count);
    for (int64_t i = 0, start = 0; parts && i < ratios.count; i++) {
        int64_t length = size / total * ratios.items[i].integer;
        parts[i] = nnef_tensor(tac_narrow(x, axis, start, length));
        start += length;
    }
    return x;
}

static tac_value unstack(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    int axis = tac_nnef_axis(call, nnef_rank(x));
    tac_dim size = tac_dim_of(x, axis);
    if (!tac_dim_is_fixed(size))
        return tac_nnef_refuse(call, "axis %d must have a fixed size", axis);
    nnef_value *parts = new_parts(call, size);
    for (int64_t i = 0; parts && i < size; i++)
        parts[i] = nnef_tensor(tac_squeeze(tac_narrow(x, axis, i, 1), TAC_AXES(axis)));
    return x;
}

static tac_value copy_n(nnef_call *call)
{
    int64_t times = nnef_integer_argument(call, "times");
    if (times < 0)
        return tac_nnef_refuse(call, "times is %d, and must not be negative", (int)times);
    nnef_value *copies = new_parts(call, times);
    for (int64_t i = 0; copies && i < times; i++)
        copies[i] = call->arguments[0];
    return nnef_operand(call, 0);
}

static tac_value slice(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    tac_axes axes = tac_nnef_axes(call, "axes", nnef_rank(x));
    tac_shape begin = tac_nnef_integers(call, "begin"), end = tac_nnef_integers(call, "end");
    tac_shape stride = tac_nnef_integers(call, "stride");
    if (begin.rank != axes.rank || end.rank != axes.rank ||
        (stride.rank != axes.rank && stride.rank != 0))
        return tac_nnef_refuse(call, "begin, end and stride must be as long as axes");

    bool unit_strides = true;
    for (int i = 0; i < stride.rank; i++) {
        if (stride.dims[i] == 0)
            return tac_nnef_refuse(call, "a stride must not be 0");
        unit_strides = unit_strides && stride.dims[i] == 1;
    }
    tac_range ranges[TAC_MAX_RANK] = {{0}};
    for (int i = 0; i < axes.rank; i++) {
        tac_dim last = unit_strides && end.dims[i] == 0 ? TAC_END : end.dims[i];
        ranges[i] = (tac_range){(int)axes.dims[i], begin.dims[i], last, stride.dims[i]};
    }
    return tac_slice(x, ranges, (size_t)axes.rank);
}

static tac_value pad(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    nnef_window window = tac_nnef_unit_window(nnef_rank(x));
    tac_nnef_read_border(call, &window);
    if (!tac_nnef_read_padding(call, 0, &window) || window.ignore_border)
        return tac_nnef_refuse(call, "it needs padding for each axis, and a border to fill it");
    return tac_nnef_apply_padding(x, &window, nnef_scalar_argument(call, "value"));
}

static tac_value tile(nnef_call *call)
{
    return tac_tile(nnef_operand(call, 0), tac_nnef_extents(call, "repeats"));
}

static tac_value gather(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    return tac_gather(x, nnef_operand(call, 1), tac_nnef_axis(call, nnef_rank(x)));
}

#define INPUT "input: tensor<?>, "

const nnef_operation tac_nnef_shape_operations[] = {
    {"reshape", INPUT "shape: integer[], axis_start: integer = 0, axis_count: integer = -1",
     .build = reshape},
    {"squeeze", INPUT "axes: integer[]", .build = squeeze},
    {"unsqueeze", INPUT "axes: integer[]", .build = unsqueeze},
    {"transpose", INPUT "axes: integer[]", .build = transpose},
    {"concat", "values: tensor<?>[], axis: integer", .build = concat},
    {"stack", "values: tensor<?>[], axis: integer", .build = stack},
    {"split", "value: tensor<?>, axis: integer, ratios: integer[]", .build = split},
    {"unstack", "value: tensor<?>, axis: integer", .build = unstack},
    {"copy_n", "x: tensor<?>, times: integer", .build = copy_n},
    {"slice", INPUT "axes: integer[], begin: integer[], end: integer[], stride: integer[] = []",
     .build = slice},
    {"pad",
     "input, padding: (integer, integer)[], border: string = 'constant', value: scalar = 0.0",
     .build = pad},
    {"tile", INPUT "repeats: integer[]", .build = tile},
    {"gather", INPUT "indices: tensor<integer>, axis: integer = 0", .build = gather},
    {.name = NULL},
};
