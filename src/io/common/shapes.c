#include "io/common/shapes.h"

tac_dim tac_size_product(tac_graph *g, const tac_shape *shape, int begin, int end)
{
    tac_dim product = 1;
    for (int axis = begin; axis < end; axis++)
        product = tac_dim_mul(g, product, shape->dims[axis]);
    return product;
}

tac_value tac_vector_along(tac_value vector, int axis, int rank)
{
    tac_shape given = tac_shape_of(vector), shape = {.rank = rank};
    tac_dim count = tac_size_product(vector.graph, &given, 0, given.rank);
    for (int i = 0; i < rank; i++)
        shape.dims[i] = i == axis ? count : 1;
    return tac_reshape(vector, shape);
}

tac_value tac_swap_last_axes(tac_value x)
{
    tac_axes order = tac_shape_of(x);
    for (int axis = 0; axis < order.rank; axis++)
        order.dims[axis] = axis < order.rank - 2 ? axis : 2 * order.rank - 3 - axis;
    return order.rank < 2 ? x : tac_transpose(x, order);
}

tac_value tac_reverse_sequences(tac_value x, tac_value lengths, int time, int batch)
{
    tac_shape shape = tac_shape_of(x);
    lengths = tac_vector_along(lengths, batch, shape.rank);
    tac_value steps = tac_vector_along(tac_iota(x.graph, shape.dims[time]), time, shape.rank);
    tac_value mirrored = tac_sub(tac_sub(lengths, tac_scalar(lengths, 1)), steps);
    tac_value sources = tac_select(tac_less(steps, lengths), mirrored, steps);
    return tac_gather_elements(x, tac_broadcast(sources, shape), time);
}
