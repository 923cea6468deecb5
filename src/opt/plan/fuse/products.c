/* What stays in a product's registers: its bias and scale, other products summed with it, a
 * residual, and then a simple activation. Each link must have no other reader. */
#include "opt/plan/products.h"

#include "kernels/recurrent/recurrent.h"
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/nodes.h"

#include <math.h>

/* Whether the group's product is all that it has so far, and has only one reader. */
static bool is_open(const tac_compiler *c, const tac_group *group)
{
    return group->fused.result && group->fused.member_count == group->members.count &&
           c->facts[group->fused.result].readers == 1;
}

static bool is_linear(const tac_compiler *c, const tac_group *group)
{
    return is_open(c, group) && group->fused.activation.kind == TAC_ACTIVATE_NOT &&
           !c->facts[group->fused.result].must_round;
}

static const tac_node *consumer_of(const tac_match *m)
{
    return tac_node_at(m->c, m->consumer);
}

/* The consumer's operand that is not the product, or 0 if it would widen the product's shape. */
static tac_id other_operand(const tac_match *m)
{
    const tac_node *node = consumer_of(m);
    if (!tac_same_shape(&node->shape, &tac_node_at(m->c, m->producer->anchor)->shape))
        return 0;
    return node->inputs[0] == m->producer->fused.result ? node->inputs[1] : node->inputs[0];
}

static bool take_consumer(const tac_match *m)
{
    tac_group *group = m->producer;
    tac_push_id(m->c, &group->members, m->consumer);
    tac_assign_group(m->c, m->consumer, group);
    group->fused.member_count++;
    group->fused.result = m->consumer;
    return true;
}

static void move_nodes(tac_compiler *c, const tac_ids *from, tac_ids *to, const tac_group *group)
{
    for (size_t i = 0; i < from->count; i++) {
        tac_push_id(c, to, from->items[i]);
        tac_assign_group(c, from->items[i], group);
    }
}

/* A part that is cut from a constant at a flexible place is known only to each call. */
static bool is_known(const tac_compiler *c, tac_id id)
{
    return tac_views_constant(c, id) && tac_known_data(tac_value_at(c->g, id), NULL);
}

static bool is_by_channel(const tac_compiler *c, tac_id anchor, tac_id id)
{
    tac_product product = tac_as_product(c, anchor);
    return product.kind != TAC_CONV_MAX_POOL && tac_dim_is_fixed(product.channels) &&
           tac_varies_only_along(tac_value_at(c->g, id), product.channel_axis,
                                 tac_node_at(c, anchor)->shape.rank) &&
           is_known(c, id);
}

bool tac_fuse_affine(const tac_match *m)
{
    const tac_node *node = consumer_of(m);
    tac_fused_product *fused = &m->producer->fused;
    tac_id constant = other_operand(m);
    if (!is_linear(m->c, m->producer) || (node->op == TAC_OP_MUL && fused->residual) ||
        (node->op == TAC_OP_SUB && constant != node->inputs[1]) ||
        !is_by_channel(m->c, m->producer->anchor, constant))
        return false;
    tac_push_id(m->c, &fused->affine, m->consumer);
    fused->scaled |= node->op == TAC_OP_MUL;
    return take_consumer(m);
}

/* The type that a term's weights are stored in, or 0 if they cannot share panels with others. */
static tac_dtype shareable_weights(const tac_compiler *c, tac_id id, const tac_product *product)
{
    bool batched =
        tac_node_at(c, id)->op == TAC_OP_MATMUL && tac_node_at(c, product->weights)->shape.rank > 2;
    if (!product->weights || batched || !tac_views_constant(c, product->weights) ||
        tac_node_at(c, product->weights)->op == TAC_OP_DEQUANTIZE_BLOCKS)
        return 0;
    return tac_node_at(c, c->facts[product->weights].root)->dtype;
}

static bool can_sum(const tac_compiler *c, const tac_group *a, const tac_group *b)
{
    if (!is_linear(c, a) || !is_linear(c, b) || a->fused.scaled || b->fused.scaled ||
        (a->fused.residual && b->fused.residual) ||
        c->facts[a->anchor].region != c->facts[b->anchor].region ||
        a->fused.terms.count + b->fused.terms.count > TAC_CONV_MAX_TERMS)
        return false;
    const tac_node *x = tac_node_at(c, a->anchor), *y = tac_node_at(c, b->anchor);
    tac_product p = tac_as_product(c, a->anchor), q = tac_as_product(c, b->anchor);
    tac_dtype stored = shareable_weights(c, a->anchor, &p);
    return x->op == y->op && tac_same_shape(&x->shape, &y->shape) && p.kind == q.kind &&
           p.groups == q.groups && p.channel_axis == q.channel_axis && stored &&
           stored == shareable_weights(c, b->anchor, &q);
}

static bool is_better_alone(tac_compiler *c, const tac_group *group)
{
    tac_conv_problem problem = tac_conv_problem_of(c, group->anchor);
    return tac_conv_is_better_alone(&c->kernels, &problem);
}

bool tac_fuse_products(const tac_match *m)
{
    tac_compiler *c = m->c;
    tac_group *group = m->producer, *other = tac_group_of(c, other_operand(m));
    if (!can_sum(c, group, other) || is_better_alone(c, group) || is_better_alone(c, other))
        return false;
    move_nodes(c, &other->fused.terms, &group->fused.terms, group);
    move_nodes(c, &other->fused.affine, &group->fused.affine, group);
    move_nodes(c, &other->members, &group->members, group);
    group->fused.member_count = group->members.count;
    group->fused.residual |= other->fused.residual;
    *other = (tac_group){0};
    c->changes++;
    return take_consumer(m);
}

bool tac_fuse_residual(const tac_match *m)
{
    if (!is_linear(m->c, m->producer) || m->producer->fused.residual || !other_operand(m))
        return false;
    m->producer->fused.residual = other_operand(m);
    return take_consumer(m);
}

/* The sums are f32 already, and the store converts them. */
bool tac_fuse_cast(const tac_match *m)
{
    return is_open(m->c, m->producer) && !m->c->facts[m->producer->fused.result].must_round &&
           tac_is_vector_float(consumer_of(m)->dtype) && take_consumer(m);
}

bool tac_fuse_clamp(const tac_match *m)
{
    tac_activation *activation = &m->producer->fused.activation;
    float limit;
    if (!is_open(m->c, m->producer) || !tac_is_immediate(m->c, other_operand(m), &limit) ||
        isnan(limit))
        return false;
    if (activation->kind == TAC_ACTIVATE_NOT)
        *activation =
            (tac_activation){.kind = TAC_ACTIVATE_CLAMP, .least = -INFINITY, .greatest = INFINITY};
    if (activation->kind != TAC_ACTIVATE_CLAMP)
        return false;
    float (*bound)(float, float) = consumer_of(m)->op == TAC_OP_MAX ? fmaxf : fminf;
    activation->least = bound(activation->least, limit);
    activation->greatest = bound(activation->greatest, limit);
    return take_consumer(m);
}

bool tac_fuse_leak(const tac_match *m)
{
    float slope;
    if (!is_linear(m->c, m->producer) || other_operand(m) != consumer_of(m)->inputs[1] ||
        !tac_is_immediate(m->c, other_operand(m), &slope) || !(slope > 0 && slope <= 1))
        return false;
    m->producer->fused.activation = (tac_activation){.kind = TAC_ACTIVATE_LEAK, .slope = slope};
    return take_consumer(m);
}

bool tac_fuse_tanh(const tac_match *m)
{
    if (!is_linear(m->c, m->producer))
        return false;
    m->producer->fused.activation.kind = TAC_ACTIVATE_TANH;
    return take_consumer(m);
}

/* Whether the group is an f32 product with a small constant matrix, and then only biases. */
static bool is_projection(const tac_compiler *c, const tac_group *group)
{
    const tac_fused_product *fused = &group->fused;
    const tac_id *sides = tac_node_at(c, group->anchor)->inputs;
    const tac_shape *weights = &tac_node_at(c, sides[1])->shape;
    bool fits = fused->terms.count == 1 && group->members.count == fused->affine.count &&
                weights->rank == 2 && is_known(c, sides[1]) && weights->dims[0] > 0 &&
                weights->dims[0] <= TAC_CELL_MOST_INPUTS &&
                tac_node_at(c, c->facts[sides[0]].root)->dtype == TAC_F32;
    for (size_t i = 0; fits && i < fused->affine.count; i++) {
        const tac_node *bias = tac_node_at(c, tac_affine_constant(c, fused->affine.items[i]));
        fits = tac_node_at(c, fused->affine.items[i])->op == TAC_OP_ADD &&
               tac_element_count(c->g, &bias->shape) == weights->dims[1];
    }
    return fits && tac_as_product(c, group->anchor).channel_axis == 2;
}

/* A recurrent layer makes its own gates. */
bool tac_fuse_projection(const tac_match *m)
{
    tac_compiler *c = m->c;
    tac_group *product = m->producer, *layer = tac_group_of(c, m->consumer);
    if (product->fused.result != consumer_of(m)->inputs[TAC_RECURRENT_GATES] ||
        !is_open(c, product) || !is_projection(c, product))
        return false;
    move_nodes(c, &product->fused.terms, &layer->prologue, layer);
    move_nodes(c, &product->members, &layer->prologue, layer);
    return true;
}
