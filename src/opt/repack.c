/* Weight repacking lays constants out, once, as the panels that the tiles read. Weights that are
 * only known at run time get the same from a step. */
#include "opt/lower.h"
#include "opt/products.h"

/* Below this, narrow weights would save less than widening them costs. */
enum { WORTH_KEEPING_NARROW = 256 };

/* As the pack kernel reads them: [batch..., channel, rows...]. */
static tac_view source_of(const tac_compiler *c, tac_id term)
{
    const tac_node *node = tac_node_at(c, term);
    tac_product product = tac_as_product(c, term);
    tac_view view = tac_view_of(c, product.weights);
    if (node->op == TAC_OP_CONV)
        return tac_move_view_axis(view, 1, view.rank - 1);
    return product.weights == node->inputs[1] && product.channel_axis == node->shape.rank - 1
               ? tac_move_view_axis(view, view.rank - 1, view.rank - 2)
               : view;
}

static void pack_now(tac_compiler *c, const tac_pack_params *params, tac_view to, void *panels,
                     tac_view from)
{
    char *bases[] = {panels, (char *)c->program->bases[from.base].data};
    to.base = 0;
    from.base = 1;
    tac_view operands[] = {to, from};
    tac_step step = {.params = params, .operands = operands, .operand_count = 2};
    c->kernels.pack->prepare(&step);
    c->kernels.pack->run(&step, &(tac_frame){.bases = bases}, 0, step.tasks);
    c->changes++;
}

static tac_view make_panels(tac_compiler *c, const tac_group *group, tac_shape shape, void **panels)
{
    const tac_ids *terms = &group->head.terms;
    bool now = tac_pass_is_on(c, TAC_PASS_WEIGHT_REPACKING);
    for (size_t t = 0; t < terms->count; t++) {
        tac_view source = source_of(c, terms->items[t]);
        now &= tac_constant_data(c, &source) != NULL;
    }
    if (!now)
        return tac_add_temporary(c, group, TAC_F32, shape);

    tac_dtype stored = source_of(c, group->anchor).dtype;
    bool narrow = tac_item_size(stored) <= 2 &&
                  tac_as_product(c, group->anchor).kind == TAC_CONV_DENSE &&
                  tac_element_count(c->g, &shape) >= WORTH_KEEPING_NARROW;
    return tac_add_constant(c, narrow ? stored : TAC_F32, shape, panels);
}

/* The panels as conv.h wants them: axis 0 counts them, and the others are the result's positions.
 */
static tac_view as_operand(const tac_view *panels, const tac_node *anchor)
{
    int batch = panels->rank - 3, rank = anchor->shape.rank;
    tac_view view = *panels;
    view.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int from = axis == 0 ? batch : axis < rank - 1 ? axis - (rank - 1 - batch) : -1;
        view.dims[axis] = from < 0 ? 1 : panels->dims[from];
        view.strides[axis] = from < 0 ? 0 : panels->strides[from];
    }
    return view;
}

tac_view tac_pack_weights(tac_compiler *c, const tac_group *group, tac_dim rows, int64_t *width)
{
    tac_graph *g = c->g;
    const tac_node *anchor = tac_node_at(c, group->anchor);
    tac_product product = tac_as_product(c, group->anchor);
    int lanes = c->kernels.map->lanes;
    *width = tac_dim_is_fixed(product.channels) && product.channels <= lanes ? lanes : 2 * lanes;
    if (tac_suits_dot(c, &product))
        *width = 1;
    if (product.kind != TAC_CONV_DENSE)
        *width = tac_round_up(product.channels, lanes);

    tac_view first = source_of(c, group->anchor);
    int batch = anchor->op == TAC_OP_MATMUL ? first.rank - 2 : 0;
    if (batch + 3 > TAC_MAX_RANK)
        tac_give_up(c, TAC_ERR_LIMIT, "matmul: weights may have at most %d axes. Reshape them.",
                    TAC_MAX_RANK - 1);
    tac_shape shape = tac_view_shape(&first);
    shape.rank = batch + 3;
    shape.dims[batch] = tac_dim_mul(
        g, product.groups, tac_dim_div(g, tac_dim_add(g, product.channels, *width - 1), *width));
    shape.dims[batch + 1] = rows;
    shape.dims[batch + 2] = *width;

    void *data = NULL;
    tac_view panels = make_panels(c, group, shape, &data);
    panels.strides[batch] = tac_dim_mul(g, rows, *width);
    tac_pack_params params = {product.groups};
    tac_dim row = 0;
    for (size_t t = 0; t < group->head.terms.count; t++) {
        tac_id term = group->head.terms.items[t];
        tac_view to = panels;
        to.offset = tac_dim_mul(g, row, *width);
        to.dims[batch + 1] = tac_as_product(c, term).rows;
        row = tac_dim_add(g, row, to.dims[batch + 1]);
        if (data) {
            pack_now(c, &params, to, data, source_of(c, term));
            continue;
        }
        tac_draft *step = tac_add_step(c, group, c->kernels.pack, &params, sizeof params);
        tac_add_result(c, step, to);
        tac_add_source(c, step, source_of(c, term));
        step->step.operators = "pack";
        step->step.node_count = 0;
    }
    return as_operand(&panels, anchor);
}

/* G g G^T, for F(2x2, 3x3). `points` are `apart` floats apart. */
static void transform_filter(float *points, size_t apart, const float *filter)
{
    float rows[4][3];
    for (int x = 0; x < 3; x++) {
        float top = filter[x], middle = filter[3 + x], bottom = filter[6 + x];
        rows[0][x] = top;
        rows[1][x] = (top + middle + bottom) / 2;
        rows[2][x] = (top - middle + bottom) / 2;
        rows[3][x] = bottom;
    }
    for (int y = 0; y < 4; y++, points += 4 * apart) {
        const float *row = rows[y];
        points[0] = row[0];
        points[apart] = (row[0] + row[1] + row[2]) / 2;
        points[2 * apart] = (row[0] - row[1] + row[2]) / 2;
        points[3 * apart] = row[2];
    }
}

tac_view tac_pack_winograd(tac_compiler *c, tac_id conv, int64_t *width)
{
    const tac_node *node = tac_node_at(c, conv), *filter = tac_node_at(c, node->inputs[1]);
    int64_t outputs = filter->shape.dims[0], inputs = filter->shape.dims[1];
    *width = 2 * c->kernels.map->lanes;
    int64_t panels = tac_ceil_div(outputs, *width);
    void *data;
    tac_view packed = tac_add_constant(c, TAC_F32, TAC_SHAPE(16 * panels, inputs, *width), &data);
    for (int64_t output = 0; output < outputs; output++) {
        float *column = (float *)data + output / *width * inputs * *width + output % *width;
        for (int64_t input = 0; input < inputs; input++)
            transform_filter(column + input * *width, (size_t)(panels * inputs * *width),
                             (const float *)filter->attrs.constant.data +
                                 (output * inputs + input) * 9);
    }
    c->changes++;
    return as_operand(&packed, node);
}
