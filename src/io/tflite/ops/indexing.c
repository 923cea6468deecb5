/* Operators that pick or place elements by position. */
#include "io/tflite/ops/call.h"

#include <float.h>

/* With batch axes: x is [batch, before, axis, after] and the indices [batch, picks]. */
static tac_value gather(tfl_call *c)
{
    enum { AXIS, BATCH_AXES };
    tac_value x = tac_tfl_stored(c, 0), indices = tac_tfl_stored(c, 1);
    tac_shape from = tac_shape_of(x), picks = tac_shape_of(indices), shape = from;
    int axis = tac_tfl_axis(c, fb_int(c->options, AXIS), from.rank);
    int batch = fb_int(c->options, BATCH_AXES);
    batch += batch < 0 ? picks.rank : 0;
    if (batch == 0)
        return tac_gather(x, indices, axis);
    if (batch < 0 || batch > axis || batch > picks.rank ||
        from.rank - 1 + picks.rank - batch > TAC_MAX_RANK)
        return tac_tfl_refuse(c, TAC_ERR_SHAPE, "its batch_dims does not fit its operands");

    shape.rank = axis;
    for (int i = batch; i < picks.rank; i++)
        shape.dims[shape.rank++] = picks.dims[i];
    for (int i = axis + 1; i < from.rank; i++)
        shape.dims[shape.rank++] = from.dims[i];
    tac_graph *g = c->g;
    tac_dim rows = tac_size_product(g, &from, 0, batch),
            before = tac_size_product(g, &from, batch, axis);
    tac_dim count = tac_size_product(g, &picks, batch, picks.rank);
    tac_dim after = tac_size_product(g, &from, axis + 1, from.rank);
    x = tac_reshape(x, TAC_SHAPE(rows, before, from.dims[axis], after));
    indices = tac_reshape(indices, TAC_SHAPE(rows, 1, count, 1));
    indices = tac_broadcast(indices, TAC_SHAPE(rows, before, count, after));
    return tac_reshape(tac_gather_elements(x, indices, 2), shape);
}

static tac_value gather_nd(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return tac_gather_nd(x, tac_tfl_stored(c, 1), 0);
}

/* Only the rows that are picked are dequantised. */
static tac_value embedding_lookup(tfl_call *c)
{
    tac_value rows = tac_tfl_stored(c, 0), picked = tac_gather(tac_tfl_stored(c, 1), rows, 0);
    tfl_quantization q = tac_tfl_input_quantization(c, 1);
    if (!q.scale.graph || tac_tfl_output_tensor(c, 0)->type->dtype == tac_dtype_of(picked))
        return picked;
    if (tfl_rank(q.scale) > 0 && tac_dim_of(q.scale, 0) > 1)
        q.scale = tac_gather(q.scale, rows, 0);
    /* As in a float layer's weights, the codes are signed and centred. */
    return tac_dequantize(tac_bitcast(picked, TAC_I8), q.scale, (tac_value){0});
}

static tac_value where(tfl_call *c)
{
    return tac_transpose(tac_nonzero(tac_tfl_stored(c, 0)), TAC_AXES(1, 0));
}

static tac_value scatter_nd(tfl_call *c)
{
    tac_value indices = tac_tfl_stored(c, 0), updates = tac_tfl_stored(c, 1);
    tac_value zeros = tac_broadcast(tac_scalar(updates, 0), tac_tfl_shape(c, 2, "shape"));
    return tac_scatter_nd(zeros, indices, updates, TAC_SCATTER_ADD);
}

/* Its one option asks for a check of the indices' order, which changes nothing. */
static tac_value sparse_to_dense(tfl_call *c)
{
    tac_value indices = tac_tfl_stored(c, 0), values = tac_tfl_stored(c, 2);
    tac_shape shape = tac_tfl_shape(c, 1, "shape");
    if (tfl_rank(indices) < 2)
        indices = tac_reshape(indices, TAC_SHAPE(-1, 1));
    values = tac_broadcast(values, TAC_SHAPE(tac_dim_of(indices, 0)));
    tac_value blank = tac_broadcast(tac_reshape(tac_tfl_stored(c, 3), TAC_SCALAR), shape);
    return tac_scatter_nd(blank, indices, values, TAC_SCATTER_REPLACE);
}

static tac_dim segment_count(tfl_call *c, tac_value segments)
{
    if (!tfl_is(c, "SEGMENT_SUM"))
        return tac_tfl_size(c, 2, "count");
    tac_value last = tac_reduce_max(segments, TAC_ALL_AXES, TAC_DROP_AXES);
    return tac_loader_size(c->reader->loader, tac_add(last, tac_scalar(last, 1)), 0,
                           tac_dim_of(segments, 0));
}

/* Rows of a negative segment go to one more, which is dropped. */
static tac_value combine_segments(tfl_call *c)
{
    static const double empty[] = {[TAC_SCATTER_ADD] = 0,
                                   [TAC_SCATTER_MUL] = 1,
                                   [TAC_SCATTER_MIN] = (double)FLT_MAX,
                                   [TAC_SCATTER_MAX] = -(double)FLT_MAX};
    tac_scatter_mode mode = c->code->operator->combine;
    tac_value x = tac_tfl_numbers(c, 0), segments = tac_tfl_stored(c, 1);
    int merged = tfl_rank(segments);
    if (!tac_tfl_has_rank(c, x, merged ? merged : 1, TAC_MAX_RANK - !merged))
        return x;
    tac_dim count = segment_count(c, segments);
    tac_shape from = tac_shape_of(x), shape = TAC_SHAPE(tac_dim_add(c->g, count, 1));
    for (int axis = merged; axis < from.rank; axis++)
        shape.dims[shape.rank++] = from.dims[axis];
    segments = tac_unsqueeze(tac_max(segments, tac_scalar(segments, -1)), TAC_AXES(-1));
    tac_value totals = tac_broadcast(tac_scalar(x, empty[mode]), shape);
    return tac_narrow(tac_scatter_nd(totals, segments, x, mode), 0, 0, count);
}

static tac_value one_hot(tfl_call *c)
{
    tac_value chosen = tac_cast(tac_tfl_stored(c, 0), TAC_I64);
    int rank = tfl_rank(chosen) + 1, axis = tac_tfl_axis(c, fb_int(c->options, 0), rank);
    if (!tfl_ok(c->reader))
        return chosen;
    tac_value places = tac_vector_along(tac_iota(c->g, tac_tfl_size(c, 1, "depth")), axis, rank);
    tac_value hot = tac_equal(tac_unsqueeze(chosen, TAC_AXES(axis)), places);
    tac_value on = tac_reshape(tac_tfl_stored(c, 2), TAC_SCALAR);
    return tac_select(hot, on, tac_reshape(tac_tfl_stored(c, 3), TAC_SCALAR));
}

static tac_value reverse_sequence(tfl_call *c)
{
    enum { TIME_AXIS, BATCH_AXIS };
    tac_value x = tac_tfl_stored(c, 0), lengths = tac_cast(tac_tfl_stored(c, 1), TAC_I64);
    int time = tac_tfl_axis(c, fb_int(c->options, TIME_AXIS), tfl_rank(x));
    return tac_reverse_sequences(x, lengths, time,
                                 tac_tfl_axis(c, fb_int(c->options, BATCH_AXIS), tfl_rank(x)));
}

static tac_value with_diagonal(tac_value x, tac_value diagonal)
{
    tac_graph *g = x.graph;
    tac_dim height = tac_dim_of(x, -2), width = tac_dim_of(x, -1);
    tac_value rows = tac_unsqueeze(tac_iota(g, height), TAC_AXES(1));
    diagonal = tac_unsqueeze(diagonal, TAC_AXES(height == tac_dim_of(diagonal, -1) ? -1 : -2));
    return tac_select(tac_equal(rows, tac_iota(g, width)), diagonal, x);
}

static tac_value matrix_diagonal(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    if (tfl_is(c, "MATRIX_SET_DIAG"))
        return with_diagonal(x, tac_tfl_stored(c, 1));
    tac_dim size = tac_dim_of(x, -1);
    return with_diagonal(tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(size, size)), x);
}

const tfl_operator tac_tfl_indexing[] = {
    {"EMBEDDING_LOOKUP", .build = embedding_lookup},
    {"GATHER", gather, .by_parts = true},
    {"GATHER_ND", gather_nd, .by_parts = true},
    {"MATRIX_DIAG", .build = matrix_diagonal},
    {"MATRIX_SET_DIAG", .build = matrix_diagonal},
    {"ONE_HOT", .build = one_hot},
    {"REVERSE_SEQUENCE", .build = reverse_sequence},
    {"SCATTER_ND", .build = scatter_nd},
    {"SEGMENT_SUM", combine_segments, .combine = TAC_SCATTER_ADD},
    {"SPARSE_TO_DENSE", .build = sparse_to_dense},
    {"UNSORTED_SEGMENT_MAX", combine_segments, .combine = TAC_SCATTER_MAX},
    {"UNSORTED_SEGMENT_MIN", combine_segments, .combine = TAC_SCATTER_MIN},
    {"UNSORTED_SEGMENT_PROD", combine_segments, .combine = TAC_SCATTER_MUL},
    {"UNSORTED_SEGMENT_SUM", combine_segments, .combine = TAC_SCATTER_ADD},
    {"WHERE", .build = where},
    {.name = NULL},
};
