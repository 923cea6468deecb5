/* tac_suppress: the primitive picks indices, and the rest is gathered. */
#include "graph/image/image.h"

#include <math.h>

static bool check_operands(tac_value boxes, tac_value scores, tac_value classes)
{
    if (!tac_check_type(boxes, TAC_VECTOR_FLOATS) || !tac_check_rank(boxes, 2, 2) ||
        !tac_check_size(boxes, 1, 4) || !tac_check_type(scores, TAC_VECTOR_FLOATS) ||
        !tac_check_rank(scores, 1, 1) || !tac_check_optional(boxes.graph, classes))
        return false;
    return !tac_is_given(classes) ||
           (tac_check_type(classes, TAC_INTEGERS) && tac_check_rank(classes, 1, 1));
}

/* The rows of x at `indices`, and zeros for -1, which counts from the back. */
static tac_value pick(tac_value x, tac_value indices)
{
    tac_shape before = {.rank = tac_shape_of(x).rank}, after = before;
    after.dims[0] = 1;
    return tac_gather(tac_pad(x, before, after, NULL), indices, 0);
}

tac_detections tac_suppress(tac_value boxes, tac_value scores, int64_t limit, float overlap,
                            const tac_suppress_options *options)
{
    tac_graph *g = TAC_ENTER("suppress", boxes, scores);
    tac_suppress_options o;
    tac_resolve_options(g, &o, sizeof o, options);
    check_operands(boxes, scores, o.classes);
    if (tac_dim_is_fixed(limit))
        tac_check_range(g, "the limit", limit, 0, INT32_MAX);
    else
        tac_check_dim(g, "the limit", limit);
    if (!(overlap >= 0 && overlap <= 1) || isnan(o.score_threshold))
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "the overlap is %g and the score threshold %g; the first must be from 0 to 1, "
                   "and the second a number.",
                   (double)overlap, (double)o.score_threshold);

    tac_node node = {.op = TAC_OP_SUPPRESS, .shape = TAC_SHAPE(limit)};
    node.attrs.suppress = (tac_suppress_attrs){overlap, o.score_threshold};
    tac_value classes = tac_is_given(o.classes) ? tac_cast(o.classes, TAC_I32) : TAC_NONE;
    tac_value wide_boxes = tac_cast(boxes, TAC_F32), wide_scores = tac_cast(scores, TAC_F32);
    tac_detections found;
    found.indices = tac_emit(g, node, TAC_VALUES(wide_boxes, wide_scores, classes));
    found.boxes = pick(boxes, found.indices);
    found.scores = pick(scores, found.indices);
    tac_value kept = tac_greater_equal(found.indices, tac_scalar(found.indices, 0));
    found.count =
        tac_leave(g, tac_reduce_sum(tac_cast(kept, TAC_I32), TAC_ALL_AXES, TAC_DROP_AXES));
    return tac_ok(g) ? found : (tac_detections){found.count, found.count, found.count, found.count};
}
