/* A node. What its operands and attributes mean is in base/operators.h. */
#ifndef TAC_GRAPH_CORE_NODE_H
#define TAC_GRAPH_CORE_NODE_H

#include "base/operators.h"

/* An index into a graph's nodes. Node 0 is a placeholder that stands for "none". */
typedef uint32_t tac_id;

typedef struct tac_node {
    tac_op op;
    tac_dtype dtype;
    tac_shape shape;
    uint32_t input_count;
    const tac_id *inputs;
    const char *name; /* May be NULL. */
    tac_attrs attrs;
} tac_node;

/* How a resize or yuv node samples the axis that it lists at `place`. A region in elements sets the
 * scale itself. */
static inline tac_sampling tac_sampling_of(const tac_node *node, int place)
{
    const tac_resize_attrs *a = &node->attrs.resize;
    bool scaled = !node->inputs[TAC_RESIZE_REGION] || a->grid == TAC_GRID_CROP_AND_RESIZE;
    return (tac_sampling){a->filter,    a->grid,
                          a->rounding,  a->ties,
                          a->antialias, a->exclude_outside,
                          a->cubic_a,   scaled ? a->scales[place] : 0};
}

#endif
