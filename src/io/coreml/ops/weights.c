/* MIL's quantisation, and its compressed weights, which are constants to the builder. */
#include "base/numbers.h"
#include "io/coreml/ops/operations.h"

static tac_value per_axis(const mil_call *call, const char *name, tac_value x)
{
    tac_value value = tac_mil_optional(call, name);
    tac_mil_skip(call, "axis"); /* One number serves along any. */
    if (mil_rank(value) == 0)
        return value;
    return tac_vector_along(value, tac_mil_axis(call, "axis", 0, mil_rank(x)), mil_rank(x));
}

static tac_value quantize(mil_call *call)
{
    tac_value x = tac_mil_tensor(call, "input"), zero = per_axis(call, "zero_point", x);
    const mil_element *element = tac_mil_declared(call).element;
    if (!zero.graph && element)
        zero = tac_cast(tac_scalar(x, 0), element->dtype);
    return tac_quantize(x, per_axis(call, "scale", x), zero);
}

static tac_value shift_and_scale(tac_value codes, tac_value offset, tac_value scale)
{
    if (offset.graph && tac_dtype_of(offset) != tac_dtype_of(codes))
        offset = tac_cast(offset, tac_dtype_of(scale));
    if (tac_is_integer(tac_dtype_of(codes)))
        return tac_dequantize(codes, scale, offset);
    return tac_mul(offset.graph ? tac_sub(codes, offset) : codes, scale);
}

static tac_value dequantize(mil_call *call)
{
    tac_value codes = tac_mil_tensor(call, mil_is(call, "dequantize") ? "input" : "quantized_data");
    tac_value zero = per_axis(call, "zero_point", codes);
    return shift_and_scale(codes, zero, per_axis(call, "scale", codes));
}

/* Repeats each element of `blocks` over its part of a tensor of this shape. */
static tac_value spread_blocks(const mil_call *call, tac_value blocks, tac_shape shape)
{
    tac_graph *g = call->reader->graph;
    if (mil_rank(blocks) != shape.rank)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "its blocks and its data differ in rank");
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_dim count = tac_dim_of(blocks, axis), size = shape.dims[axis];
        if (count < 1 || size < 1 || size % count != 0)
            return tac_mil_refuse(call, TAC_ERR_FORMAT, "its blocks do not divide axis %d", axis);
        if (count == 1 || count == size)
            continue;
        tac_value places = tac_iota(g, size),
                  length = tac_from_dims(g, &(tac_dim){size / count}, 1);
        blocks = tac_gather(blocks, tac_div(places, length), axis);
    }
    return blocks;
}

static tac_value blockwise(mil_call *call)
{
    tac_value codes = tac_mil_tensor(call, "data"), offset = tac_mil_optional(call, "offset");
    tac_value scale = tac_mil_tensor(call, "scale");
    if (mil_rank(scale) != mil_rank(codes) || (offset.graph && mil_rank(offset) != mil_rank(codes)))
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "its blocks and its data differ in rank");
    if (tac_is_integer(tac_dtype_of(codes))) /* tac_dequantize knows blocks. */
        return shift_and_scale(codes, offset, scale);
    if (offset.graph)
        offset = spread_blocks(call, offset, tac_shape_of(codes));
    return shift_and_scale(codes, offset, spread_blocks(call, scale, tac_shape_of(codes)));
}

/* Before Core ML 8, narrow items come as a vector of bytes, with their shape beside it. */
static tac_value narrow_items(const mil_call *call, const char *name, uint32_t bits)
{
    tac_value items = tac_mil_tensor(call, name);
    if (!tac_mil_argument(call, "shape"))
        return items;
    tac_shape shape = tac_mil_integers(call, "shape");
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis] > 0 ? (double)shape.dims[axis] : 0;
    tac_tensor packed;
    if (!tac_known_data(items, &packed) || packed.dtype != TAC_U8 || packed.shape.rank != 1 ||
        count * bits > 8.0 * (double)packed.shape.dims[0])
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "its %s must be bytes that fill its shape",
                              name);
    const void *data = tac_mil_unpack(call->reader, packed.data, (size_t)count, bits, false);
    return tac_constant(items.graph, tac_tensor_wrap(data, TAC_U8, shape));
}

/* The table is [groups of each axis..., entries, vector], or before Core ML 8 just [entries]. */
static tac_value lut_to_dense(mil_call *call)
{
    tac_value table = tac_mil_tensor(call, "lut");
    tac_shape groups = tac_shape_of(table);
    if (groups.rank < 2) {
        uint32_t bits = 1;
        while (bits < 8 && ((tac_dim)1 << bits) < groups.dims[0])
            bits++;
        return tac_gather(table, narrow_items(call, "indices", bits), 0);
    }

    groups.rank -= 2;
    tac_dim entries = tac_dim_of(table, -2), width = tac_dim_of(table, -1);
    tac_value indices = tac_cast(tac_mil_tensor(call, "indices"), TAC_I32);
    table = tac_reshape(table, TAC_SHAPE(-1, width));
    tac_value rows = tac_cast(tac_iota(table.graph, tac_dim_of(table, 0)), TAC_I32);
    tac_value starts =
        tac_reshape(tac_slice(rows, &(tac_range){0, 0, TAC_END, entries}, 1), groups);
    tac_shape shape = tac_shape_of(indices);
    tac_value vectors = tac_gather(table, tac_add(indices, spread_blocks(call, starts, shape)), 0);
    tac_mil_skip(call, "vector_axis"); /* Single numbers lie along none. */
    if (width == 1 || !mil_ok(call->reader))
        return tac_reshape(vectors, shape);

    int along = tac_mil_axis(call, "vector_axis", 0, shape.rank);
    tac_axes order = {.rank = shape.rank + 1};
    for (int axis = 0; axis < order.rank; axis++)
        order.dims[axis] = axis == along + 1 ? shape.rank : axis - (axis > along);
    shape.dims[along] = tac_dim_mul(table.graph, shape.dims[along], width);
    return tac_reshape(tac_transpose(vectors, order), shape);
}

/* The count of ones up to each place is where its value stands, after a leading zero. */
static tac_value sparse_to_dense(mil_call *call)
{
    tac_value values = tac_mil_tensor(call, "nonzero_data"), mask = narrow_items(call, "mask", 1);
    tac_value ones = tac_reshape(tac_cast(mask, TAC_I32), TAC_SHAPE(-1));
    tac_value places = tac_mul(tac_cumulative_sum(ones, 0, NULL), ones);
    values = tac_pad(values, TAC_SHAPE(1), TAC_SHAPE(0), NULL);
    return tac_reshape(tac_gather(values, places, 0), tac_shape_of(mask));
}

static tac_value constant_cast(mil_call *call)
{
    return tac_mil_tensor(call, "source_val");
}

const mil_operation tac_mil_weight_operations[] = {
    {"quantize", .build = quantize},
    {"dequantize", .build = dequantize},
    {"constexpr_affine_dequantize", .build = dequantize},
    {"constexpr_blockwise_shift_scale", .build = blockwise},
    {"constexpr_lut_to_dense", .build = lut_to_dense},
    {"constexpr_sparse_to_dense", .build = sparse_to_dense},
    {"constexpr_cast", .build = constant_cast},
    {.type = NULL},
};
