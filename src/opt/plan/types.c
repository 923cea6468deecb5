/* Decides the type that each value is stored in, which need not be the node's.
 *
 * Each reader says which types it can take an operand in. A value then stays in the type that it is
 * made from or in, if all its readers can take that and it is close enough:
 *
 *   a cast                  is left to its readers, as an alias of its operand;
 *   a dequantize_blocks     is too, and by now only products read one;
 *   an f16 product's sums   stay f32, which is what the next product's tiles read. */
#include "opt/plan/products.h"

/* What a value's readers ask of it. */
typedef struct demand {
    uint32_t refused; /* A set of types. */
    bool rounded;     /* It may be no more precise than the node's own type. */
} demand;

static demand as_it_is(const tac_compiler *c, tac_id id)
{
    return (demand){~(1U << tac_node_at(c, id)->dtype), true};
}

static demand demand_of(const tac_compiler *c, const demand *demands, tac_id reader, uint32_t input)
{
    const tac_node *node = tac_node_at(c, reader);
    if (tac_runs_on_machine(c, reader))
        return as_it_is(c, node->inputs[input]);
    if (tac_op_is_view(node->op))
        return demands[reader];
    if (tac_is_product(node) || node->op == TAC_OP_ATTEND)
        return (demand){1U << TAC_F64, c->options.precise_math};
    if (input == 0 && tac_op_is(node->op, TAC_CONVERTS_INPUT))
        return (demand){1U << TAC_F64, true};
    return as_it_is(c, node->inputs[input]);
}

static void add_demand(demand *d, demand more)
{
    *d = (demand){d->refused | more.refused, d->rounded || more.rounded};
}

static demand *find_demands(tac_compiler *c)
{
    demand *demands = tac_scratch(c, c->g->node_count, sizeof *demands);
    for (tac_id id = c->g->node_count - 1; id > 0; id--) {
        const tac_node *node = tac_node_at(c, id);
        if (c->facts[id].is_result)
            add_demand(&demands[id], as_it_is(c, id));
        for (uint32_t i = 0; i < node->input_count; i++)
            add_demand(&demands[node->inputs[i]], demand_of(c, demands, id, i));
    }
    return demands;
}

static bool takes(demand d, tac_dtype dtype)
{
    return !(d.refused >> dtype & 1);
}

/* A cast of what elementwise work has just made is better fused with that. */
static bool can_leave_to_readers(const tac_compiler *c, const tac_node *cast, demand d)
{
    const tac_node *source = tac_node_at(c, c->facts[cast->inputs[0]].root);
    bool close_enough = cast->dtype == TAC_F32; /* Readers convert to that. */
    if (cast->dtype == TAC_F16)
        close_enough = tac_item_size(source->dtype) == 1 ||
                       (source->op == TAC_OP_INPUT && source->dtype == TAC_F32 && !d.rounded);
    return close_enough && takes(d, source->dtype) && !tac_op_is_elementwise(source->op) &&
           tac_pass_is_on(c, TAC_PASS_FUSION);
}

/* Whether the node is a product, or elementwise work that fusion can add to one. */
static bool follows_product(const tac_compiler *c, const tac_node *node, const bool *of_products)
{
    if (!tac_op_is_elementwise(node->op) || !tac_pass_is_on(c, TAC_PASS_FUSION))
        return tac_is_product(node);
    bool follows = false;
    for (uint32_t i = 0; i < node->input_count; i++)
        follows |= of_products[node->inputs[i]] &&
                   tac_same_shape(&node->shape, &tac_node_at(c, node->inputs[i])->shape);
    return follows && !tac_needs_exact_machine(c, node);
}

/* A step computes f16 values in f32, but a cast to f16 asks for the rounding. That commutes with a
 * clamp, so it can wait until after one. */
static bool must_round(const tac_compiler *c, const tac_node *node)
{
    if (node->op == TAC_OP_MIN || node->op == TAC_OP_MAX)
        return c->facts[node->inputs[0]].must_round || c->facts[node->inputs[1]].must_round;
    return node->op == TAC_OP_CAST && node->dtype == TAC_F16;
}

void tac_choose_types(tac_compiler *c)
{
    const demand *demands = find_demands(c);
    bool *of_products = tac_scratch(c, c->g->node_count, sizeof *of_products);
    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        tac_facts *facts = &c->facts[id];
        facts->is_alias |= node->op == TAC_OP_CAST && !tac_runs_on_machine(c, id) &&
                           can_leave_to_readers(c, node, demands[id]);
        facts->is_alias |= node->op == TAC_OP_DEQUANTIZE_BLOCKS;
        if (facts->is_alias) {
            facts->root = c->facts[node->inputs[0]].root;
            facts->stored = c->facts[facts->root].stored;
            continue;
        }
        of_products[id] = follows_product(c, node, of_products);
        bool stays_wide = node->dtype == TAC_F16 && of_products[id] && !demands[id].rounded &&
                          takes(demands[id], TAC_F32) && tac_pass_is_on(c, TAC_PASS_LAYOUT);
        facts->stored = stays_wide ? TAC_F32 : node->dtype;
        facts->must_round = must_round(c, node);
    }
}
