/* The part of fusion that stays in a product's registers: its bias, other products summed with it,
 * a residual, and then a simple activation. Each link must have no other reader. */
#include "opt/products.h"
#include "opt/lower.h"

#include <math.h>

static bool is_open(const tac_compiler *c, const tac_group *group)
{
    const tac_head *head = &group->head;
    return head->terms.count > 0 && head->member_count == group->members.count &&
           c->facts[head->tip].readers == 1;
}

static bool is_linear(const tac_head *head)
{
    return head->activation.kind == TAC_ACTIVATE_NOT && !head->rounded;
}

static bool is_by_channel(const tac_compiler *c, const tac_group *group, tac_id id)
{
    const tac_shape *shape = &tac_node_at(c, id)->shape,
                    *result = &tac_node_at(c, group->anchor)->shape;
    tac_product product = tac_as_product(c, group->anchor);
    bool bias = tac_views_constant(c, id) && product.kind != TAC_CONV_MAX_POOL &&
                tac_dim_is_fixed(product.channels);
    for (int axis = 0; axis < shape->rank; axis++)
        bias &= shape->dims[axis] == 1 || axis + result->rank - shape->rank == product.channel_axis;
    /* One that is cut from a constant at a flexible place is known only to each call. */
    return bias && tac_known_data(tac_value_at(c->g, id), NULL);
}

/* The type that a term's weights are stored in, or 0 if they cannot share panels with others. */
static tac_dtype shareable_weights(const tac_compiler *c, tac_id id, const tac_product *product)
{
    bool batched =
        tac_node_at(c, id)->op == TAC_OP_MATMUL && tac_node_at(c, product->weights)->shape.rank > 2;
    if (!product->weights || batched || !tac_views_constant(c, product->weights))
        return 0;
    return tac_node_at(c, c->facts[product->weights].root)->dtype;
}

static bool can_sum(const tac_compiler *c, const tac_group *a, const tac_group *b)
{
    if (!is_open(c, b) || !is_linear(&b->head) || a->head.scaled || b->head.scaled ||
        (a->head.residual && b->head.residual) || a->per_frame != b->per_frame ||
        a->head.terms.count + b->head.terms.count > TAC_CONV_MAX_TERMS)
        return false;
    const tac_node *x = tac_node_at(c, a->anchor), *y = tac_node_at(c, b->anchor);
    tac_product p = tac_as_product(c, a->anchor), q = tac_as_product(c, b->anchor);
    tac_dtype stored = shareable_weights(c, a->anchor, &p);
    return x->op == y->op && tac_same_shape(&x->shape, &y->shape) && p.kind == q.kind &&
           p.groups == q.groups && p.channel_axis == q.channel_axis && stored &&
           stored == shareable_weights(c, b->anchor, &q);
}

static void move_ids(tac_compiler *c, tac_ids *to, const tac_ids *from, uint32_t group)
{
    for (size_t i = 0; i < from->count; i++) {
        tac_push_id(c, to, from->items[i]);
        if (group)
            c->facts[from->items[i]].group = group;
    }
}

static void take_over(tac_compiler *c, tac_group *group, tac_group *other)
{
    uint32_t index = (uint32_t)(group - c->groups);
    move_ids(c, &group->head.terms, &other->head.terms, index);
    move_ids(c, &group->members, &other->members, index);
    move_ids(c, &group->head.affine, &other->head.affine, 0);
    group->head.residual |= other->head.residual;
    *other = (tac_group){0};
    c->changes++;
}

static bool add_summand(tac_compiler *c, tac_group *group, tac_id summand)
{
    tac_group *other = &c->groups[c->facts[summand].group];
    if (other->head.tip == summand && can_sum(c, group, other))
        take_over(c, group, other);
    else if (!group->head.residual)
        group->head.residual = summand;
    else
        return false;
    return true;
}

static bool add_affine(tac_compiler *c, tac_group *group, tac_id id, tac_id other)
{
    const tac_node *node = tac_node_at(c, id);
    tac_head *head = &group->head;
    bool fits = node->op == TAC_OP_ADD || (node->op == TAC_OP_SUB && other == node->inputs[1]) ||
                (node->op == TAC_OP_MUL && !head->residual);
    if (!fits || !is_by_channel(c, group, other))
        return false;
    tac_push_id(c, &head->affine, id);
    head->scaled |= node->op == TAC_OP_MUL;
    return true;
}

/* The sums are f32 already. Rounding to f16 can wait for the store, since it commutes with a clamp,
 * so such a head has no epilogue. */
static bool add_cast(const tac_compiler *c, tac_head *head, tac_id id)
{
    tac_dtype dtype = tac_node_at(c, id)->dtype;
    if (head->rounded || !tac_is_float(dtype))
        return false;
    head->rounded = dtype == TAC_F16;
    return true;
}

static bool add_activation(const tac_compiler *c, tac_activation *activation, const tac_node *node,
                           tac_id other)
{
    bool first = activation->kind == TAC_ACTIVATE_NOT;
    float number = 0;
    if (node->op == TAC_OP_TANH && first && !c->options.precise_math) {
        activation->kind = TAC_ACTIVATE_TANH;
        return true;
    }
    if (!other || !tac_is_immediate(c, other, &number) || isnan(number))
        return false;
    if (node->op == TAC_OP_PRELU && first && other == node->inputs[1] && number > 0 &&
        number <= 1) {
        *activation = (tac_activation){.kind = TAC_ACTIVATE_LEAK, .slope = number};
        return true;
    }

    tac_activation clamp = {TAC_ACTIVATE_CLAMP, -INFINITY, INFINITY, 0};
    if ((node->op != TAC_OP_MAX && node->op != TAC_OP_MIN) ||
        (!first && activation->kind != TAC_ACTIVATE_CLAMP))
        return false;
    if (first)
        *activation = clamp;
    float (*bound)(float, float) = node->op == TAC_OP_MAX ? fmaxf : fminf;
    activation->least = bound(activation->least, number);
    activation->greatest = bound(activation->greatest, number);
    return true;
}

bool tac_extend_head(tac_compiler *c, tac_group *group, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_head *head = &group->head;
    if (!is_open(c, group) || node->input_count > 2)
        return false;

    /* The node reads this group, and only the tip can still be read. */
    tac_id other = node->input_count == 2 ? node->inputs[node->inputs[0] == head->tip] : 0;
    bool taken;
    if (node->op == TAC_OP_CAST)
        taken = add_cast(c, head, id);
    else if (node->op == TAC_OP_ADD || node->op == TAC_OP_SUB || node->op == TAC_OP_MUL)
        taken = is_linear(head) && (add_affine(c, group, id, other) ||
                                    (node->op == TAC_OP_ADD && add_summand(c, group, other)));
    else
        taken = (!head->rounded || node->op == TAC_OP_MIN || node->op == TAC_OP_MAX) &&
                add_activation(c, &head->activation, node, other);
    if (!taken)
        return false;
    tac_push_id(c, &group->members, id);
    c->facts[id].group = (uint32_t)(group - c->groups);
    head->member_count = group->members.count;
    head->tip = id;
    c->changes++;
    return true;
}
