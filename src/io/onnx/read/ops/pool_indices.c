/* The second output of MaxPool. */
#include "base/numbers.h"
#include "io/onnx/read/ops/window.h"

#include <math.h>

/* Elements, and where each lies in its image. The index of padding is -1. */
typedef struct located {
    tac_value value, index;
} located;

static located locate(tac_value x, bool column_major)
{
    int rank = tac_onnx_rank(x);
    tac_value index = {0};
    for (int i = 2; i < rank; i++) {
        int axis = column_major ? rank + 1 - i : i;
        tac_dim size = tac_dim_of(x, axis);
        tac_value place = tac_vector_along(tac_iota(x.graph, size), axis, rank);
        index = i > 2 ? tac_fma(index, tac_onnx_size_like(place, size), place) : place;
    }
    return (located){x, tac_broadcast(index, tac_shape_of(x))};
}

static located pad_located(located x, int axis, tac_dim before, tac_dim after)
{
    tac_shape front = {.rank = tac_onnx_rank(x.value)}, back = front;
    front.dims[axis] = before;
    back.dims[axis] = after;
    tac_pad_options least = {sizeof least, .value = tac_scalar(x.value, -INFINITY)};
    tac_pad_options nowhere = {sizeof nowhere, .value = tac_scalar(x.index, -1)};
    return (located){tac_pad(x.value, front, back, &least),
                     tac_pad(x.index, front, back, &nowhere)};
}

/* The greater of each element and the one `shift` further on. The earlier wins a tie. */
static located greater_of_pairs(located x, int axis, int64_t shift)
{
    tac_dim length = tac_dim_sub(x.value.graph, tac_dim_of(x.value, axis), shift);
    located a = {tac_narrow(x.value, axis, 0, length), tac_narrow(x.index, axis, 0, length)};
    located b = {tac_narrow(x.value, axis, shift, length),
                 tac_narrow(x.index, axis, shift, length)};
    tac_value later =
        tac_or(tac_greater(b.value, a.value), tac_less(a.index, tac_scalar(a.index, 0)));
    return (located){tac_select(later, b.value, a.value), tac_select(later, b.index, a.index)};
}

/* The first maximum of each of `count` windows along one spatial axis. Each step doubles the taps
 * that are covered, so a long window costs its logarithm. */
static located first_maxima(located x, const onnx_window *window, int spatial, tac_dim count)
{
    tac_graph *g = x.value.graph;
    int axis = spatial + 2;
    tac_sliding sliding = tac_onnx_sliding(window, spatial);
    tac_dim length = tac_dim_of(x.value, axis), before = window->before[spatial], after;
    tac_resolve_padding(g, sliding, length, window->padding, &before, &after);
    after = tac_padding_for(g, sliding, tac_dim_add(g, before, length), tac_dim_max(g, count, 1));
    x = pad_located(x, axis, before, after);

    int64_t taps = window->size.dims[spatial];
    for (int64_t covered = 1; covered < taps; covered *= 2)
        x = greater_of_pairs(x, axis,
                             tac_min64(covered, taps - covered) * window->dilation[spatial]);
    tac_value starts = tac_iota(g, count);
    starts = tac_mul(starts, tac_scalar(starts, (double)sliding.stride));
    return (located){tac_gather(x.value, starts, axis), tac_gather(x.index, starts, axis)};
}

tac_value tac_onnx_max_pool_indices(tac_value x, const onnx_window *window, tac_shape pooled,
                                    bool column_major)
{
    located best = locate(x, column_major);
    for (int spatial = window->size.rank - 1; spatial >= 0; spatial--)
        best = first_maxima(best, window, spatial, pooled.dims[spatial + 2]);

    tac_graph *g = x.graph;
    tac_shape shape = tac_shape_of(x), planes = shape;
    for (int axis = 2; axis < planes.rank; axis++)
        planes.dims[axis] = 1;
    tac_value plane = tac_reshape(tac_iota(g, tac_size_product(g, &shape, 0, 2)), planes);
    tac_value area = tac_onnx_size_like(plane, tac_size_product(g, &shape, 2, shape.rank));
    return tac_fma(plane, area, tac_max(best.index, tac_scalar(plane, 0)));
}
