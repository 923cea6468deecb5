/* The matrix product. */
#include "graph/ops/operators.h"

void tac_infer_matmul(tac_graph *g, tac_node *node)
{
    tac_value a = tac_input_of(g, node, 0), b = tac_input_of(g, node, 1);
    if (!tac_check_same_type(a, b) || !tac_check_rank(a, 2, TAC_MAX_RANK) ||
        !tac_check_rank(b, 2, TAC_MAX_RANK))
        return;
    if (!tac_require_equal(g, tac_dim_of(a, -1), tac_dim_of(b, -2), "the inner sizes must match"))
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s but %s; the first's columns must number the second's rows. Swap a side's "
                   "axes with tac_transpose.",
                   tac_show(a), tac_show(b));

    tac_shape batch = tac_shape_of(b);
    batch.rank -= 2;
    node->shape.rank -= 2;
    if (!tac_broadcast_shapes(g, &node->shape, &batch))
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s but %s; before the last two axes, sizes must match or be 1.", tac_show(a),
                   tac_show(b));
    node->shape.dims[node->shape.rank++] = tac_dim_of(a, -2);
    node->shape.dims[node->shape.rank++] = tac_dim_of(b, -1);
}

/* A view of a side with the result's leading axes. */
static tac_tensor with_batch(const tac_tensor *side, tac_shape shape)
{
    for (int back = 1; back <= 2; back++)
        shape.dims[shape.rank - back] = side->shape.dims[side->shape.rank - back];
    return tac_broadcast_tensor(side, &shape);
}

static void add_multiple(tac_element *sums, tac_element factor, const tac_element *row,
                         int64_t count, bool is_float)
{
    for (int64_t i = 0; i < count; i++) {
        if (is_float)
            sums[i].real += factor.real * row[i].real;
        else
            sums[i].bits += factor.bits * row[i].bits;
    }
}

void tac_evaluate_matmul(tac_evaluation *e)
{
    tac_shape rows = e->out.shape;
    tac_tensor a = with_batch(&e->in[0], rows), b = with_batch(&e->in[1], rows);
    int64_t columns = rows.dims[--rows.rank], depth = a.shape.dims[rows.rank];
    int64_t right_count = tac_count_of(&e->in[1].shape);
    tac_element *sums = tac_evaluation_take(e, columns, sizeof *sums);
    tac_element *right = tac_evaluation_take(e, right_count, sizeof *right);
    if (!sums || !right)
        return;
    for (int64_t i = 0; i < right_count; i++)
        right[i] = tac_load_element(&e->in[1], i);
    b.shape.rank -= 2;

    int64_t index[TAC_MAX_RANK] = {0}, next = 0;
    do {
        memset(sums, 0, (size_t)columns * sizeof *sums);
        for (int64_t k = 0; k < depth; k++)
            add_multiple(sums, tac_load_element(&a, tac_offset_of(&a, index) + k),
                         right + tac_offset_of(&b, index) + k * columns, columns,
                         tac_is_float(a.dtype));
        for (int64_t i = 0; i < columns; i++)
            tac_store_element(&e->out, next++, sums[i]);
    } while (tac_next_index(&rows, index));
}
