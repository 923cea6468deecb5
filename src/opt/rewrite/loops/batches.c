/* Has a loop over a batch of crops make each one on the turn that reads it, so that the batch never
 * exists whole. A batch is what a sample node or a short loop without feedback makes, and then any
 * elementwise work and transpositions. It is left alone if anything else reads it. */
#include "graph/ops/nesting.h"
#include "graph/ops/operators.h"
#include "opt/rewrite/nodes.h"
#include "opt/rewrite/passes.h"

/* Smaller items are quicker all at once; see shrink.c. */
enum { LEAST_ELEMENTS = 1024, MOST_NODES = 32, MOST_BATCHES = 16 };

typedef struct mover {
    tac_graph *g;
    tac_nesting nesting;
    bool is_done; /* A change outdates the nesting, so a walk makes only one. */
    const tac_rewriter *rewriter;
    tac_value loop;
    int nodes_left; /* Negative once it has given up. */
    bool has_source;
} mover;

static tac_value each(const mover *m, tac_value batch)
{
    return tac_emit(batch.graph, (tac_node){.op = TAC_OP_LOOP_EACH}, TAC_VALUES(m->loop, batch));
}

/* A value of the loop `from`, made by the mover's loop instead. */
static tac_value moved(mover *m, tac_value x, tac_id from)
{
    const tac_node node = *tac_node_of(x);
    if (tac_varies_with(m->g, &m->nesting, x.id) != from)
        return x;
    if (node.op == TAC_OP_LOOP_EACH)
        return each(m, tac_operand(x, 1));
    tac_value operands[TAC_RESIZE_OPERANDS];
    if (--m->nodes_left < 0 || tac_has_size_from_data(x.graph, &node) ||
        !tac_op_is(node.op, TAC_PURE) || node.input_count > TAC_COUNT(operands)) {
        m->nodes_left = -1;
        return x;
    }
    for (uint32_t i = 0; i < node.input_count; i++)
        operands[i] = node.inputs[i] ? moved(m, tac_operand(x, i), from) : TAC_NONE;
    return m->nodes_left < 0 ? x : tac_rebuild(x.graph, &node, operands, node.input_count);
}

static tac_value item_of(mover *m, tac_value batch);

/* Of an operand that has the batch's axis if it has this rank, and may repeat along it. */
static tac_value item_of_operand(mover *m, tac_value x, int rank)
{
    tac_shape shape = tac_shape_of(x);
    if (shape.rank < rank)
        return x;
    return shape.dims[0] == 1 && tac_dim_of(m->loop, 0) != 1 ? tac_squeeze(x, TAC_AXES(0))
                                                             : item_of(m, x);
}

static tac_value item_of(mover *m, tac_value batch)
{
    tac_graph *g = m->g;
    tac_node node = *tac_node_of(batch);
    int rank = node.shape.rank;
    bool is_own = tac_use_count(m->rewriter, batch.id) == 1 &&
                  tac_varies_with(g, &m->nesting, batch.id) == m->nesting.loops[m->loop.id];
    if (!is_own || tac_fixed_product(&node.shape, 1, rank) < LEAST_ELEMENTS || --m->nodes_left < 0)
        return each(m, batch);
    if (node.op == TAC_OP_LOOP_JOIN && tac_op_of(tac_operand(batch, 0)) == TAC_OP_LOOP &&
        tac_use_count(m->rewriter, node.inputs[1]) == 1) {
        m->has_source = true;
        return moved(m, tac_operand(batch, 1), node.inputs[0]);
    }

    bool samples = node.op == TAC_OP_SAMPLE && rank > 3;
    bool turns = node.op == TAC_OP_TRANSPOSE && node.attrs.order[0] == 0;
    if (!samples && !turns && !tac_op_is_elementwise(node.op))
        return each(m, batch);
    m->has_source |= samples;
    tac_value operands[3];
    for (uint32_t i = 0; i < node.input_count; i++)
        operands[i] = item_of_operand(m, tac_operand(batch, i),
                                      rank - (samples && i == 1 && node.attrs.sample.by_matrix));
    for (int axis = 0; turns && axis + 1 < rank; axis++)
        node.attrs.order[axis] = node.attrs.order[axis + 1] - 1;
    memmove(node.shape.dims, node.shape.dims + 1, (size_t)--node.shape.rank * sizeof(tac_dim));
    return m->nodes_left < 0 ? batch : tac_rebuild(g, &node, operands, node.input_count);
}

static tac_value make_by_turn(tac_rewriter *rewriter, tac_value value, void *mover_)
{
    mover *m = mover_;
    if (m->is_done || tac_op_of(value) != TAC_OP_LOOP_EACH)
        return value;
    m->rewriter = rewriter;
    m->loop = tac_operand(value, 0);
    m->nodes_left = MOST_NODES;
    m->has_source = false;
    tac_value item = item_of(m, tac_operand(value, 1));
    m->is_done = m->has_source && m->nodes_left >= 0;
    return m->is_done ? item : value;
}

size_t tac_make_batches_by_turn(tac_graph *g)
{
    size_t changes = 0;
    for (; changes < MOST_BATCHES && tac_has_loop(g); changes++) {
        mover m = {.g = g};
        if (tac_find_nesting(g, &g->pool, &m.nesting, &g->error) != TAC_OK ||
            tac_rewrite(g, make_by_turn, &m) == 0)
            break;
    }
    return changes;
}
