/* The builder calls that make a tensor out of nothing. */
#include "graph/calls/builder.h"
#include "graph/ops/reference.h"

/* The node of a constant that has yet to be given its data. */
static tac_value add_constant(tac_graph *g, const tac_tensor *data)
{
    tac_check_range(g, "the rank", data->shape.rank, 0, TAC_MAX_RANK);
    for (int axis = 0; tac_ok(g) && axis < data->shape.rank; axis++)
        if (data->shape.dims[axis] < 0)
            tac_refuse(
                g, TAC_ERR_SHAPE,
                "the shape is %s, but a constant's sizes must be plain counts. To repeat one "
                "along a flexible size, use tac_broadcast.",
                tac_show_shape(g, data->shape));
    if (tac_ok(g) && !data->data && tac_count_of(&data->shape) > 0)
        tac_refuse(g, TAC_ERR_ARGUMENT, "the data is NULL.");
    return tac_add_node(
        g, &(tac_node){.op = TAC_OP_CONSTANT, .dtype = data->dtype, .shape = data->shape});
}

static void set_data(tac_value constant, const void *data, bool borrowed)
{
    tac_graph *g = constant.graph;
    tac_node *node = &g->nodes[constant.id];
    node->attrs.constant.data = data;
    node->attrs.constant.borrowed = borrowed;
    g->known[constant.id] = tac_initially_known(g, node);
    int64_t bytes = tac_count_of(&node->shape) * (int64_t)tac_dtype_size(node->dtype);
    g->constant_bytes = tac_min64(g->constant_bytes + bytes, TAC_MAX_ELEMENTS);
}

static void copy_data(tac_value constant, const tac_tensor *data)
{
    void *copy =
        tac_graph_take(constant.graph, tac_count_of(&data->shape), tac_dtype_size(data->dtype));
    if (!copy)
        return;
    tac_tensor target = tac_packed(copy, data->dtype, data->shape);
    if (data->has_strides)
        tac_copy_tensor(&target, data);
    else if (data->data)
        memcpy(copy, data->data, (size_t)tac_count_of(&data->shape) * tac_dtype_size(data->dtype));
    set_data(constant, copy, false);
}

tac_value tac_constant(tac_graph *g, tac_tensor data)
{
    tac_enter_graph(g, "constant");
    tac_value constant = add_constant(g, &data);
    if (tac_ok(g))
        copy_data(constant, &data);
    return tac_leave(g, constant);
}

static bool is_packed(const tac_tensor *data)
{
    tac_tensor packed = tac_packed(NULL, data->dtype, data->shape);
    for (int axis = 0; data->has_strides && axis < data->shape.rank; axis++)
        if (data->shape.dims[axis] > 1 && data->strides[axis] != packed.strides[axis])
            return false;
    return true;
}

tac_value tac_constant_borrowed(tac_graph *g, tac_tensor data)
{
    tac_enter_graph(g, "constant_borrowed");
    tac_value constant = add_constant(g, &data);
    if (tac_ok(g) && !is_packed(&data))
        tac_refuse(g, TAC_ERR_ARGUMENT, "the data must be packed. For strides, use tac_constant.");
    if (!tac_ok(g))
        return tac_leave(g, constant);

    /* A file may hold a tensor at any offset, and then it has to be copied. */
    if (data.data && (uintptr_t)data.data % tac_dtype_size(data.dtype) == 0)
        set_data(constant, data.data, true);
    else
        copy_data(constant, &data);
    return tac_leave(g, constant);
}

tac_value tac_number(tac_graph *g, tac_dtype dtype, double number)
{
    union {
        uint64_t whole;
        float real;
        double wide;
    } storage = {0};
    tac_tensor scalar = tac_tensor_wrap(&storage, dtype, TAC_SCALAR);
    if (tac_dtype_size(dtype) > 0)
        tac_store_real(&scalar, 0, number);
    return tac_constant(g, scalar);
}

tac_value tac_scalar(tac_value like, double number)
{
    tac_graph *g = TAC_ENTER("scalar", like);
    return tac_leave(g, tac_number(g, tac_dtype_of(like), number));
}

tac_value tac_count_from(tac_graph *g, tac_dim start, tac_dim count)
{
    return tac_add_node(
        g, &(tac_node){.op = TAC_OP_IOTA, .shape = TAC_SHAPE(count), .attrs.start = start});
}

tac_value tac_iota(tac_graph *g, tac_dim count)
{
    tac_enter_graph(g, "iota");
    return tac_leave(g, tac_count_from(g, 0, count));
}

/* Joins each flexible size, and each run of fixed ones. */
static tac_value join_dims(tac_graph *g, const tac_dim *dims, size_t count)
{
    tac_value *parts = tac_graph_take(g, count, sizeof *parts);
    size_t part_count = 0;
    for (size_t at = 0; parts && at < count;) {
        size_t run = 0;
        while (at + run < count && tac_dim_is_fixed(dims[at + run]))
            run++;
        parts[part_count++] =
            run ? tac_constant(g, tac_tensor_wrap(dims + at, TAC_I64, TAC_SHAPE((tac_dim)run)))
                : tac_count_from(g, dims[at], 1);
        at += run ? run : 1;
    }
    return tac_concat(parts, part_count, 0);
}

tac_value tac_from_dims(tac_graph *g, const tac_dim *dims, size_t count)
{
    tac_enter_graph(g, "from_dims");
    if (count == 0 || !dims)
        return tac_leave(
            g, tac_constant(g, tac_tensor_wrap(dims, TAC_I64, TAC_SHAPE((tac_dim)count))));
    return tac_leave(g, join_dims(g, dims, count));
}
