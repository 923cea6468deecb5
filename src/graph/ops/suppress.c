/* Non-maximum suppression. */
#include "base/boxes.h"
#include "graph/ops/operators.h"

enum { BOXES, SCORES, CLASSES };

void tac_infer_suppress(tac_graph *g, tac_node *node)
{
    tac_value boxes = tac_input_of(g, node, BOXES), classes = tac_input_of(g, node, CLASSES);
    tac_dim count = tac_dim_of(boxes, 0);
    node->dtype = TAC_I32;
    tac_check_size(tac_input_of(g, node, SCORES), 0, count);
    if (tac_is_given(classes))
        tac_check_size(classes, 0, count);
    if (!tac_require_at_most(g, count, INT32_MAX, "the boxes' indices must fit i32"))
        tac_refuse(g, TAC_ERR_LIMIT, "%s; their indices must fit i32.", tac_show(boxes));
}

static tac_corners box_at(const tac_evaluation *e, int64_t index)
{
    const float *box = (const float *)e->in[BOXES].data + 4 * index;
    return tac_corners_at(box[0], box[1], box[2], box[3]);
}

/* Visits the boxes from the best down, and keeps each that none already kept suppresses. */
void tac_evaluate_suppress(tac_evaluation *e)
{
    const tac_suppress_attrs *attrs = &e->node->attrs.suppress;
    const float *scores = e->in[SCORES].data;
    const int32_t *classes = e->node->inputs[CLASSES] ? e->in[CLASSES].data : NULL;
    int64_t count = e->in[SCORES].shape.dims[0], limit = e->out.shape.dims[0], kept_count = 0;
    int32_t *kept = e->out.data;
    bool *visited = tac_evaluation_take(e, count, sizeof *visited);
    while (visited && kept_count < limit) {
        int64_t best = -1;
        for (int64_t i = 0; i < count; i++)
            if (!visited[i] && scores[i] > (best < 0 ? attrs->score_threshold : scores[best]))
                best = i;
        if (best < 0)
            break;
        visited[best] = true;
        bool suppressed = false;
        for (int64_t i = 0; i < kept_count; i++)
            suppressed |= (!classes || classes[kept[i]] == classes[best]) &&
                          tac_boxes_overlap(box_at(e, kept[i]), box_at(e, best), attrs->overlap);
        if (!suppressed)
            kept[kept_count++] = (int32_t)best;
    }
    while (kept_count < limit)
        kept[kept_count++] = -1;
}

const tac_attribute tac_suppress_attributes[] = {
    TAC_ATTRIBUTE("overlap", FLOAT, suppress.overlap, 1),
    TAC_ATTRIBUTE("score_threshold", FLOAT, suppress.score_threshold, 1),
    {0},
};
