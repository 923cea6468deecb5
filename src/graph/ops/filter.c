/* A window that slides over an image's rows, and then its columns. */
#include "graph/ops/operators.h"

#include <math.h>

static bool are_weights(tac_value weights, int64_t size)
{
    const tac_node *node = tac_node_of(weights);
    if (node->op != TAC_OP_CONSTANT || node->dtype != TAC_F32 ||
        !tac_same_shape(&node->shape, &TAC_SHAPE(size)))
        return false;
    const float *numbers = node->attrs.constant.data;
    double total = 0;
    for (int64_t i = 0; i < size; i++)
        total += numbers[i] >= 0 && numbers[i] == numbers[size - 1 - i] ? numbers[i] : NAN;
    return fabs(total - 1) < 1e-5;
}

static void check_direction(tac_graph *g, const tac_node *node, int direction)
{
    const tac_filter_attrs *attrs = &node->attrs.filter;
    int axis = tac_filter_axis(node->shape.rank, direction);
    tac_dim end = tac_dim_add(g, attrs->start[direction], node->shape.dims[axis]);
    tac_check_range(g, direction == TAC_FILTER_ROWS ? "the height" : "the width",
                    attrs->size[direction], 1, TAC_WIDEST_FILTER);
    if (!tac_require_at_most(g, 0, attrs->start[direction], "a filter starts in its image") ||
        !tac_require_at_most(g, end, tac_input_shape(g, node, 0)->dims[axis],
                             "a filter ends in its image"))
        tac_refuse(g, TAC_ERR_SHAPE, "the result does not lie within axis %d of the image.", axis);
    if (node->input_count > 1 &&
        !are_weights(tac_input_of(g, node, 1 + direction), attrs->size[direction]))
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "weights must be f32 constants, symmetric and not negative, whose sum is 1.");
}

void tac_infer_filter(tac_graph *g, tac_node *node)
{
    const tac_filter_attrs *attrs = &node->attrs.filter;
    tac_value x = tac_input_of(g, node, 0);
    node->dtype = TAC_F32;
    if (!tac_check_rank(x, 3, TAC_MAX_RANK) ||
        !tac_check_rank(x, node->shape.rank, node->shape.rank))
        return;
    for (int axis = 0; axis < node->shape.rank; axis++) {
        int direction = axis - tac_filter_axis(node->shape.rank, 0);
        if (direction >= 0 && direction < TAC_FILTER_DIRECTIONS)
            check_direction(g, node, direction);
        else
            node->shape.dims[axis] = tac_dim_of(x, axis);
    }
    bool is_extreme = attrs->combine == TAC_OP_MIN || attrs->combine == TAC_OP_MAX;
    if (attrs->combine != TAC_OP_ADD && (!is_extreme || node->input_count > 1))
        tac_refuse(g, TAC_ERR_ARGUMENT, "a filter is a sum, or a min or max with no weights.");
    if ((unsigned)attrs->border > TAC_PAD_SYMMETRIC)
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "the border is %d, but must be TAC_PAD_CONSTANT, _EDGE, _REFLECT or _SYMMETRIC.",
                   attrs->border);
}

/* x is packed, and has `shape`, which becomes the result's. NULL if out of memory. */
static double *filter_along(tac_evaluation *e, const double *x, tac_shape *shape, int direction)
{
    const tac_filter_attrs *attrs = &e->node->attrs.filter;
    int axis = tac_filter_axis(shape->rank, direction);
    int64_t from = shape->dims[axis], to = shape->dims[axis] = e->out.shape.dims[axis];
    int64_t inner = tac_product_of(shape, axis + 1, shape->rank), count = tac_count_of(shape);
    int64_t size = attrs->size[direction];
    const float *weights = e->node->input_count > 1 ? e->in[1 + direction].data : NULL;
    double *y = x ? tac_evaluation_take(e, count, sizeof *y) : NULL;
    for (int64_t i = 0; y && i < count; i++) {
        const double *line = x + i / inner / to * from * inner + i % inner;
        int64_t first = attrs->start[direction] + i / inner % to - size / 2;
        tac_element total = {0};
        for (int64_t tap = 0; tap < size; tap++) {
            int64_t at = tac_padded_source(attrs->border, first + tap, from);
            tac_element term = {at < 0 ? attrs->fill : line[at * inner]};
            if (attrs->combine == TAC_OP_ADD)
                term.real *= weights ? weights[tap] : 1 / (double)size;
            total = tap ? tac_combine_elements(attrs->combine, TAC_F64, total, term) : term;
        }
        y[i] = total.real;
    }
    return y;
}

void tac_evaluate_filter(tac_evaluation *e)
{
    tac_shape shape = e->in->shape;
    const double *x = tac_evaluation_doubles(e, e->in);
    for (int direction = 0; direction < TAC_FILTER_DIRECTIONS; direction++)
        x = filter_along(e, x, &shape, direction);
    for (int64_t i = 0, count = tac_count_of(&shape); x && i < count; i++)
        tac_store_real(&e->out, i, x[i]);
}

const tac_attribute tac_filter_attributes[] = {
    TAC_ATTRIBUTE("size", I64, filter.size, TAC_FILTER_DIRECTIONS),
    TAC_ATTRIBUTE("start", DIM, filter.start, TAC_FILTER_DIRECTIONS),
    TAC_ATTRIBUTE("combine", COMBINE, filter.combine, 1),
    TAC_ATTRIBUTE("border", INT, filter.border, 1),
    TAC_ATTRIBUTE("fill", FLOAT, filter.fill, 1),
    TAC_ATTRIBUTE("white", FLOAT, filter.white, 1),
    {0},
};
