/* Leaves in a loop only what must go turn by turn. Work on what enters it is done before it, and
 * work that only leads out of it is done after, each for all the turns at once and so in vectors.
 */
#include "graph/ops/nesting.h"
#include "graph/ops/operators.h"
#include "opt/rewrite/loops/lift.h"
#include "opt/rewrite/passes.h"

/* A larger value fills the vectors as it is, and is better left in the cache. */
enum { MOST_ELEMENTS = 256, LONGEST_CHAIN = 256 };

/* Of a node as it was before the walk. */
typedef struct turn_fact {
    bool stays;          /* An update needs it, or a node that cannot be moved out. */
    bool enters;         /* It has become a part of what enters its loop. */
    uint32_t chain;      /* Of nodes that leave, up to and including this. */
    tac_value now;       /* Its replacement... */
    tac_value all_turns; /* ...and that for every turn, along a new first axis. */
} turn_fact;

typedef struct shrinker {
    tac_graph *g;
    tac_nesting nesting;
    turn_fact *facts;
} shrinker;

static bool is_small(tac_value value)
{
    int64_t count = tac_fixed_count(value);
    return count > 0 && count <= MOST_ELEMENTS && tac_rank_of(value) < TAC_MAX_RANK;
}

static bool varies(const shrinker *s, tac_id reader, tac_id operand)
{
    return tac_varies_with(s->g, &s->nesting, operand) == s->nesting.loops[reader];
}

static bool can_move(const shrinker *s, tac_id id)
{
    const tac_node *node = &s->g->nodes[id];
    tac_op op = node->op;
    bool known = tac_op_is_elementwise(op) || (tac_op_is_view(op) && op != TAC_OP_UNFOLD) ||
                 op == TAC_OP_MATMUL || op == TAC_OP_REDUCE || op == TAC_OP_CONCAT ||
                 op == TAC_OP_SOFTMAX || op == TAC_OP_NORMALIZE;
    for (uint32_t i = 0; known && i < node->input_count; i++)
        known = !varies(s, id, node->inputs[i]) || is_small(tac_value_at(s->g, node->inputs[i]));
    return known && s->nesting.loops[id] && !tac_has_size_from_data(s->g, node) &&
           is_small(tac_value_at(s->g, id));
}

/* The node for all turns, from operands that have theirs. */
static tac_value for_all_turns(const shrinker *s, tac_id id)
{
    const tac_node node = s->g->nodes[id];
    tac_value *operands = tac_graph_take(s->g, node.input_count, sizeof *operands);
    for (uint32_t i = 0; operands && i < node.input_count; i++) {
        const turn_fact *f = &s->facts[node.inputs[i]];
        operands[i] = varies(s, id, node.inputs[i]) ? f->all_turns : f->now;
    }
    return operands ? tac_lift(tac_value_at(s->g, id), operands) : tac_value_at(s->g, 0);
}

static tac_value part_of(tac_value loop, tac_op op, tac_value operand)
{
    return tac_emit(loop.graph, (tac_node){.op = op}, TAC_VALUES(loop, operand));
}

/* Gives a value in the body its `all_turns`, joining as early as may be. */
static void join_early(const shrinker *s, tac_value loop, tac_id id)
{
    turn_fact *f = &s->facts[id];
    const tac_node node = s->g->nodes[id];
    if (tac_is_given(f->all_turns))
        return;
    for (uint32_t i = 0; !f->stays && i < node.input_count; i++)
        if (varies(s, id, node.inputs[i]))
            join_early(s, loop, node.inputs[i]);
    f->all_turns = f->stays ? part_of(loop, TAC_OP_LOOP_JOIN, f->now) : for_all_turns(s, id);
}

static bool can_go_before(const shrinker *s, tac_id id)
{
    const tac_node *node = &s->g->nodes[id];
    for (uint32_t i = 0; i < node->input_count; i++)
        if (varies(s, id, node->inputs[i]) && !s->facts[node->inputs[i]].enters)
            return false;
    return can_move(s, id);
}

static tac_value move_out(tac_rewriter *rewriter, tac_value value, void *shrinker_)
{
    const shrinker *s = shrinker_;
    tac_id id = tac_original_id(rewriter);
    const tac_node node = s->g->nodes[id];
    turn_fact *f = &s->facts[id];
    tac_value loop = tac_value_at(s->g, s->nesting.loops[id]);
    if (node.op == TAC_OP_LOOP_JOIN && varies(s, id, node.inputs[1]) &&
        !s->facts[node.inputs[1]].stays) {
        join_early(s, tac_operand(value, 0), node.inputs[1]);
        value = s->facts[node.inputs[1]].all_turns;
    } else if (can_go_before(s, id)) {
        value = part_of(loop, TAC_OP_LOOP_EACH, for_all_turns(s, id));
    }
    f->now = value;
    f->enters = tac_op_of(value) == TAC_OP_LOOP_EACH &&
                tac_operand(value, 0).id == tac_varies_with(s->g, &s->nesting, id);
    f->all_turns = f->enters ? tac_operand(value, 1) : TAC_NONE;
    return value;
}

static void find_what_stays(const shrinker *s)
{
    for (uint32_t at = s->nesting.count; at-- > 0;) {
        tac_id id = s->nesting.order[at];
        const tac_node *node = &s->g->nodes[id];
        turn_fact *f = &s->facts[id];
        f->stays |= !can_move(s, id) || f->chain > LONGEST_CHAIN;
        for (uint32_t i = 0; i < node->input_count; i++) {
            turn_fact *operand = &s->facts[node->inputs[i]];
            bool leads_out =
                (!f->stays || node->op == TAC_OP_LOOP_JOIN) && varies(s, id, node->inputs[i]);
            operand->stays |= !leads_out;
            operand->chain = (uint32_t)tac_max64(operand->chain, f->stays ? 0 : f->chain + 1);
        }
    }
}

size_t tac_shrink_loops(tac_graph *g)
{
    shrinker s = {.g = g};
    if (!tac_has_loop(g) || tac_find_nesting(g, &g->pool, &s.nesting, &g->error) != TAC_OK)
        return 0;
    s.facts = tac_graph_take(g, g->node_count, sizeof *s.facts);
    if (!s.facts)
        return 0;
    find_what_stays(&s);
    return tac_rewrite(g, move_out, &s);
}
