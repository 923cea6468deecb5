/* Builds an attention's scores anew, with every view pushed down to the leaves. A mask that is made
 * of smaller things, such as the positions of the queries and of the keys, is taken in too, so that
 * it is never stored. */
#include "graph/ops/reference.h"
#include "opt/rewrite/attention/attention.h"

#include <math.h>

enum { MOST_NODES = 48, MOST_LEAVES = 12, MOST_DEPTH = 24 };

/* The map machine does integer arithmetic in f32, which is exact up to 2^24. A comparison is right
 * even with one term of any size, if the others together stay well below half of that. */
enum { GREATEST_POSITION = 2000000, GREATEST_SUM = 6500000 };

/* The views between a value and the scores, innermost first. */
typedef struct path {
    tac_value view;
    const struct path *above;
} path;

typedef struct builder {
    const tac_spine *spine;
    const tac_score_options *options;
    bool takes_masks;
    int nodes, leaves;
    tac_value scores;
} builder;

/* Whether it may be as large as the scores of a head. */
static bool is_square(tac_value x)
{
    return tac_rank_of(x) >= 2 && tac_dim_of(x, -1) != 1 && tac_dim_of(x, -2) != 1;
}

static bool is_position(tac_value x)
{
    return tac_dtype_of(x) == TAC_I64 || tac_dtype_of(x) == TAC_I32;
}

/* Whether f32 gives the same for it, while its operands and result are small. */
static bool is_plain_arithmetic(tac_value x)
{
    switch (tac_op_of(x)) {
    case TAC_OP_CAST:
        return tac_dtype_of(tac_operand(x, 0)) == TAC_BOOL ||
               (is_position(tac_operand(x, 0)) && tac_dtype_of(x) == TAC_I64);
    case TAC_OP_NEG:
    case TAC_OP_ABS:
    case TAC_OP_ADD:
    case TAC_OP_SUB:
    case TAC_OP_MIN:
    case TAC_OP_MAX:
    case TAC_OP_SELECT:
        return true;
    default:
        return tac_op_is_view(tac_op_of(x));
    }
}

/* How far from zero a sum can be: `known`, and some terms of any size. */
typedef struct reach {
    int64_t known, unknown;
} reach;

static const reach any_size = {0, 1}, too_far = {0, 2};

/* A size without a bound is held to one, but for a stream's, which may count its frames. */
static reach reach_of_iota(const builder *b, tac_value iota)
{
    tac_graph *g = iota.graph;
    tac_dim start = tac_node_of(iota)->attrs.start;
    tac_dim end = tac_dim_add(g, start, tac_element_count(g, &tac_node_of(iota)->shape));
    int64_t least, greatest, unused;
    tac_dim_range(g, start, &least, &unused);
    tac_dim_range(g, end, &unused, &greatest);
    if (greatest == INT64_MAX && !b->options->streams &&
        tac_require_at_most(g, end, GREATEST_POSITION,
                            "an attention's mask can count to two million positions"))
        greatest = GREATEST_POSITION;
    if (least < -GREATEST_POSITION || greatest > GREATEST_POSITION)
        return any_size;
    return (reach){tac_max64(-least, greatest), 0};
}

static reach reach_of_constant(tac_value constant)
{
    const tac_node *node = tac_node_of(constant);
    tac_tensor data = tac_packed(node->attrs.constant.data, node->dtype, node->shape);
    double most = 0;
    for (int64_t i = tac_fixed_count(constant); i-- > 0;)
        most = fmax(most, fabs(tac_load_real(&data, i)));
    return most <= GREATEST_POSITION ? (reach){(int64_t)most, 0} : any_size;
}

/* Of the terms of an integer or a bool. `budget` counts the nodes that may yet be visited. */
static reach reach_of(const builder *b, tac_value x, int *budget)
{
    if (tac_dtype_of(x) == TAC_BOOL)
        return (reach){1, 0};
    if (--*budget < 0 || !is_position(x))
        return too_far;
    /* A square leaf would have to be converted whole. */
    if (!is_plain_arithmetic(x) && is_square(x))
        return too_far;
    if (!is_plain_arithmetic(x))
        return tac_op_of(x) == TAC_OP_IOTA ? reach_of_iota(b, x)
               : tac_is_constant(x)        ? reach_of_constant(x)
                                           : any_size;
    reach sum = {0};
    for (uint32_t i = 0; i < tac_node_of(x)->input_count; i++) {
        reach term = reach_of(b, tac_operand(x, i), budget);
        sum = (reach){sum.known + term.known, sum.unknown + term.unknown};
    }
    return is_square(x) || !sum.unknown ? sum : any_size;
}

/* Of an operator that reads integers and gives something else. */
static bool is_right_in_f32(const builder *b, tac_value x)
{
    reach sum = {0};
    int budget = MOST_NODES;
    for (uint32_t i = 0; i < tac_node_of(x)->input_count; i++) {
        reach term = reach_of(b, tac_operand(x, i), &budget);
        sum = (reach){sum.known + term.known, sum.unknown + term.unknown};
    }
    return sum.known <= GREATEST_SUM && sum.unknown <= 1;
}

static bool is_taken_in(const builder *b, tac_value x)
{
    tac_op op = tac_op_of(x);
    if (!b->takes_masks || !is_square(x))
        return false;
    if (tac_op_is_view(op) || is_position(x)) /* Its reader has checked a position. */
        return is_plain_arithmetic(x);
    if (!tac_op_is(op, TAC_NATIVE) || op == TAC_OP_BITCAST)
        return false;
    tac_dtype from = tac_dtype_of(tac_operand(x, tac_node_of(x)->input_count - 1));
    tac_dtype to = tac_dtype_of(x);
    /* Arithmetic on f16 is left alone, since masks often lean on its overflow. */
    bool only_picks = op == TAC_OP_SELECT || tac_op_is(op, TAC_COMPARES) || op == TAC_OP_CAST;
    if (to == TAC_F16 ? op != TAC_OP_SELECT : to != TAC_F32 && to != TAC_BOOL)
        return false;
    if (tac_is_integer(from))
        return is_right_in_f32(b, x);
    return from == TAC_F32 || from == TAC_BOOL || (from == TAC_F16 && only_picks);
}

static tac_value number(const builder *b, double value)
{
    return tac_fenced(tac_number(b->options->product.graph, TAC_F32, value), b->options->shape);
}

static tac_value leaf(builder *b, tac_value x, const path *views)
{
    double value;
    if (tac_dtype_of(x) != TAC_BOOL && tac_is_uniform(x, &value))
        return number(b, value);
    b->leaves++;
    if (is_position(x))
        x = tac_fold(tac_cast(x, TAC_F32));
    for (; views; views = views->above) {
        x = tac_broadcast(x, tac_shape_of(tac_operand(views->view, 0)));
        x = tac_op_of(views->view) == TAC_OP_RESHAPE ? tac_reshaped(x, tac_shape_of(views->view))
                                                     : tac_redo(views->view, &x, 1);
    }
    x = tac_reshaped(tac_broadcast(x, tac_shape_of(b->spine->nodes[0])), b->options->shape);
    x = tac_fenced(x, b->options->shape);
    return tac_dtype_of(x) == TAC_F16 ? tac_cast(x, TAC_F32) : x;
}

/* Where the bias is -infinity, so is the sum, though the score be NaN. */
static tac_value barring_sum(const builder *b, tac_value score, tac_value bias)
{
    return tac_select(tac_equal(bias, number(b, -INFINITY)), bias, tac_add(score, bias));
}

/* x, as seen through the views. It is node `place` of the spine, or else that is -1. What follows
 * the softmax is linear in the weights, so with 1 in their place it gives the factors. */
static tac_value build(builder *b, tac_value x, int place, const path *views, int depth)
{
    const tac_spine *spine = b->spine;
    if (place == spine->count - 1)
        return b->options->product;
    if (place < 0 && (depth > MOST_DEPTH || b->nodes > MOST_NODES))
        b->nodes = MOST_NODES + 1;
    if (place < 0 && (b->nodes > MOST_NODES || !is_taken_in(b, x)))
        return leaf(b, x, views);
    if (place == spine->softmax) {
        b->scores = build(b, spine->nodes[place + 1], place + 1, views, 0);
        return number(b, 1);
    }
    if (x.id == spine->nan_guard.id && place >= 0)
        return build(b, spine->nodes[place + 1], place + 1, views, 0);

    const tac_node node = *tac_node_of(x);
    const path *beneath = tac_op_is_view(node.op) ? &(path){x, views} : views;
    tac_value operands[3] = {0};
    uint32_t on_spine = 0;
    for (uint32_t i = 0; i < node.input_count; i++) {
        tac_value operand = tac_operand(x, i);
        bool goes_on = place >= 0 && operand.id == spine->nodes[place + 1].id;
        operands[i] = build(b, operand, goes_on ? place + 1 : -1, beneath, goes_on ? 0 : depth + 1);
        on_spine = goes_on ? i : on_spine;
    }
    if (tac_op_is_view(node.op))
        return operands[0];
    b->nodes++;
    if (node.op == TAC_OP_CAST)
        return tac_cast(operands[0], node.dtype == TAC_BOOL ? TAC_BOOL : TAC_F32);
    if (x.id == spine->biased.id && place >= 0)
        return barring_sum(b, operands[on_spine], operands[!on_spine]);
    return tac_rebuild(x.graph, &node, operands, node.input_count);
}

bool tac_build_scores(const tac_spine *spine, const tac_score_options *options, tac_value *scores,
                      tac_value *factors)
{
    for (int takes_masks = 1; takes_masks >= 0; takes_masks--) {
        builder b = {spine, options, takes_masks, .nodes = 0};
        *factors = build(&b, spine->nodes[0], 0, NULL, 0);
        *scores = b.scores;
        if (b.nodes <= MOST_NODES && b.leaves <= MOST_LEAVES)
            return true;
    }
    return false;
}
