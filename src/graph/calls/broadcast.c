#include "graph/calls/broadcast.h"

static bool would_stretch(tac_graph *g, tac_dim size, tac_dim target)
{
    return size != target && !tac_dim_is_fixed(size) && tac_proven_at_most(g, size, 1) &&
           tac_check_dim(g, "a size", target) && (target == 0 || !tac_proven_at_most(g, target, 1));
}

tac_value tac_ready_to_broadcast(tac_value x, tac_shape shape)
{
    tac_graph *g = x.graph;
    tac_shape own = tac_shape_of(x);
    tac_node pad = {.op = TAC_OP_PAD, .attrs.pad.mode = TAC_PAD_CONSTANT};
    bool stretches = false;
    for (int back = 1; back <= own.rank && back <= shape.rank; back++) {
        tac_dim size = own.dims[own.rank - back], target = shape.dims[shape.rank - back];
        /* The padding is there only while the result is empty, so nothing reads it. */
        if (would_stretch(g, size, target) &&
            tac_require_at_most(g, tac_dim_min(g, target, 1), size,
                                "an empty axis does not broadcast")) {
            pad.attrs.pad.after[own.rank - back] = tac_dim_sub(g, 1, size);
            stretches = true;
        }
    }
    return stretches ? tac_emit(g, pad, TAC_VALUES(x, tac_scalar(x, 0))) : x;
}

tac_value tac_broadcast(tac_value x, tac_shape shape)
{
    tac_graph *g = TAC_ENTER("broadcast", x);
    if (!tac_check_range(g, "the result's rank", shape.rank, 0, TAC_MAX_RANK) ||
        tac_same_shape(&tac_node_of(x)->shape, &shape))
        return tac_leave(g, x);
    tac_node node = {.op = TAC_OP_BROADCAST, .shape = shape};
    return tac_leave(g, tac_emit(g, node, TAC_VALUES(tac_ready_to_broadcast(x, shape))));
}
