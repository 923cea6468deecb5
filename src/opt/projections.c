/* Fuses the product that makes a recurrent layer's gates into its step. It leaves alone one that
 * has many inputs, where the tiles of a matrix product are quicker, or that is not constant f32. */
#include "opt/lower.h"
#include "opt/products.h"

enum { MOST_INPUTS = 16 };

static bool is_known(tac_compiler *c, tac_id id)
{
    return tac_views_constant(c, id) && tac_known_data(tac_value_at(c->g, id), NULL);
}

static bool is_projection(tac_compiler *c, const tac_group *maker, tac_id gates)
{
    const tac_head *head = &maker->head;
    const tac_node *product = tac_node_at(c, maker->anchor);
    if (product->op != TAC_OP_MATMUL || head->tip != gates || head->terms.count != 1 ||
        c->facts[gates].readers != 1 || maker->members.count != head->affine.count)
        return false;
    const tac_shape *weights = &tac_node_at(c, product->inputs[1])->shape;
    bool fits = weights->rank == 2 && is_known(c, product->inputs[1]) && weights->dims[0] > 0 &&
                weights->dims[0] <= MOST_INPUTS &&
                tac_node_at(c, c->facts[product->inputs[0]].root)->dtype == TAC_F32;
    for (size_t i = 0; i < head->affine.count; i++) {
        tac_id bias = tac_affine_constant(c, head->affine.items[i]);
        fits &= tac_node_at(c, head->affine.items[i])->op == TAC_OP_ADD && is_known(c, bias) &&
                tac_element_count(c->g, &tac_node_at(c, bias)->shape) == weights->dims[1];
    }
    return fits && tac_as_product(c, maker->anchor).channel_axis == 2;
}

void tac_take_projection(tac_compiler *c, tac_group *group)
{
    tac_id gates = tac_node_at(c, group->anchor)->inputs[TAC_RECURRENT_GATES];
    tac_group *maker = &c->groups[c->facts[gates].group];
    if (maker->per_frame != group->per_frame || !is_projection(c, maker, gates))
        return;
    tac_push_id(c, &group->members, maker->anchor);
    for (size_t m = 0; m < maker->members.count; m++)
        tac_push_id(c, &group->members, maker->members.items[m]);
    for (size_t m = 0; m < group->members.count; m++)
        c->facts[group->members.items[m]].group = (uint32_t)(group - c->groups);
    group->head.affine = maker->head.affine;
    *maker = (tac_group){0};
    c->changes++;
}
