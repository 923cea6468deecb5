/* Finds attention. It leaves alone one whose scores or weights anything else reads, and one whose
 * keys or values are constant, which are better packed. */
#include "graph/compose/compose.h"
#include "opt/rewrite/attention/attention.h"
#include "opt/rewrite/passes.h"

#include <math.h>

typedef struct search {
    bool precise, streams;
    tac_op start; /* The operator that this walk looks at. */
    const tac_rewriter *rewriter;
    tac_spine spine;
} search;

static tac_value turned(tac_value x)
{
    int order[TAC_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7}, last = tac_rank_of(x) - 1;
    order[last] = last - 1;
    order[last - 1] = last;
    return tac_transposed(x, order);
}

static bool is_turn(tac_value x)
{
    const tac_node *node = tac_node_of(x);
    int last = node->shape.rank - 1;
    bool turns = node->op == TAC_OP_TRANSPOSE && last > 0 && node->attrs.order[last] == last - 1;
    for (int axis = 0; axis < last - 1; axis++)
        turns = turns && node->attrs.order[axis] == axis;
    return turns;
}

/* A reshape that keeps each matrix whole. */
static bool is_regrouping(tac_value x)
{
    tac_value from = tac_operand(x, 0);
    return tac_op_of(x) == TAC_OP_RESHAPE && tac_rank_of(x) >= 2 && tac_rank_of(from) >= 2 &&
           tac_dim_of(x, -1) == tac_dim_of(from, -1) && tac_dim_of(x, -2) == tac_dim_of(from, -2);
}

static bool is_number(tac_value x, double number)
{
    double found;
    return tac_is_uniform(x, &found) && found == number;
}

/* For x times or over an ordinary number, multiplies `*scale` by that and gives x; else none. */
static tac_value unscaled(tac_value value, double *scale)
{
    tac_op op = tac_op_of(value);
    for (uint32_t side = op == TAC_OP_DIV; (op == TAC_OP_MUL || op == TAC_OP_DIV) && side < 2;
         side++) {
        tac_value x = tac_operand(value, !side);
        double number;
        if (!tac_is_uniform(tac_operand(value, side), &number) ||
            !tac_has_shape(x, &tac_node_of(value)->shape))
            continue;
        number = op == TAC_OP_MUL ? *scale * number : *scale / number;
        if (fabs(number) > 1e-6 && fabs(number) < 1e6) {
            *scale = number;
            return x;
        }
    }
    return TAC_NONE;
}

/* select(p is NaN, 0, p), either way round: p; else none. */
static tac_value guarded_by(tac_value select)
{
    tac_value test = tac_operand(select, 0);
    bool negated = tac_op_of(test) == TAC_OP_NOT;
    test = negated ? tac_operand(test, 0) : test;
    tac_value p = tac_operand(select, 1 + negated);
    bool guards = tac_op_of(select) == TAC_OP_SELECT && tac_op_of(test) == TAC_OP_EQUAL &&
                  tac_operand(test, 0).id == p.id && tac_operand(test, 1).id == p.id &&
                  is_number(tac_operand(select, 2 - negated), 0);
    return guards ? p : TAC_NONE;
}

/* Whether x may lie on the spine above its operand `i`. */
static bool passes_on(const search *s, tac_value x, uint32_t i)
{
    tac_op op = tac_op_of(x);
    bool after_softmax = s->spine.softmax < 0;
    if (!tac_op_is_elementwise(op))
        return is_turn(x) || is_regrouping(x);
    if (!tac_has_shape(tac_operand(x, i), &tac_node_of(x)->shape) || op == TAC_OP_BITCAST)
        return false;
    if (op == TAC_OP_CAST) /* Weights go straight into a product, so they need not round. */
        return tac_dtype_of(x) == TAC_F32 || (after_softmax && !s->precise);
    if (!after_softmax)
        return true;
    return op == TAC_OP_MUL ||
           (op == TAC_OP_SELECT && i > 0 && is_number(tac_operand(x, 3 - i), 0));
}

/* Extends the spine from x down to a product. `readers` is how many x may have. */
static bool descend(search *s, tac_value x, size_t readers)
{
    tac_spine *spine = &s->spine;
    const tac_node *node = tac_node_of(x);
    if (spine->count == TAC_LONGEST_SPINE || tac_use_count(s->rewriter, x.id) > readers ||
        !(node->dtype == TAC_F32 || (node->dtype == TAC_F16 && !s->precise)))
        return false;
    const tac_spine before = *spine;
    spine->nodes[spine->count++] = x;
    spine->is_turned ^= is_turn(x);

    bool found = false;
    if (node->op == TAC_OP_MATMUL) {
        found = spine->softmax >= 0;
    } else if (node->op == TAC_OP_SOFTMAX && spine->softmax < 0) {
        spine->softmax = before.count;
        found = !node->attrs.softmax.log &&
                node->attrs.softmax.axis == node->shape.rank - 1 - spine->is_turned &&
                descend(s, tac_operand(x, 0), 1);
    } else if (spine->softmax < 0 && tac_op_of(guarded_by(x)) == TAC_OP_SOFTMAX) {
        spine->nan_guard = x;
        spine->attrs.zero_if_nan = true;
        found = descend(s, guarded_by(x), 3);
    } else {
        bool scales = spine->softmax < 0 && node->input_count > 1;
        spine->is_factored |= scales;
        spine->attrs.zero_if_blind |= scales && node->op == TAC_OP_SELECT;
        for (uint32_t i = 0; i < node->input_count && !found; i++)
            found = passes_on(s, x, i) && descend(s, tac_operand(x, i), 1);
    }
    if (!found)
        *spine = before;
    return found;
}

/* An operand of a product, and what lies beneath its turns, regroupings and scales. */
typedef struct side {
    tac_value product, outer, bare;
    bool is_turned; /* The bare one is. */
} side;

static side side_of(const search *s, tac_value product, uint32_t index, double *scale)
{
    side it = {product, tac_operand(product, index), tac_operand(product, index), false};
    for (bool alone = true;;) {
        alone = alone && tac_use_count(s->rewriter, it.bare.id) <= 1;
        tac_value beneath = scale && alone ? unscaled(it.bare, scale) : TAC_NONE;
        if (!beneath.id && !is_turn(it.bare) && !is_regrouping(it.bare))
            return it;
        it.is_turned ^= is_turn(it.bare);
        it.bare = beneath.id ? beneath : tac_operand(it.bare, 0);
    }
}

static bool is_fixed(const side *it)
{
    return tac_known_data(it->bare, NULL);
}

/* The leading axes of `batch`, and the last two of x. */
static tac_shape in_batch(tac_shape batch, tac_value x)
{
    batch.dims[batch.rank - 2] = tac_dim_of(x, -2);
    batch.dims[batch.rank - 1] = tac_dim_of(x, -1);
    return batch;
}

/* In f32, with the leading axes of `shape`. */
static tac_value fitted(const side *it, tac_shape shape, bool turn)
{
    tac_value x = tac_reshaped(it->bare, in_batch(tac_shape_of(it->outer), it->bare));
    x = tac_broadcast(x, in_batch(tac_shape_of(it->product), x));
    x = tac_widen(tac_reshaped(x, in_batch(shape, x)));
    x = turn != it->is_turned ? turned(x) : x;
    return tac_fenced(x, tac_shape_of(x));
}

/* Takes the leading axes of x if they split those of `shape` further. Splitting an axis is free,
 * but merging heads that share their keys or their mask would copy those. */
static void refine(tac_shape *shape, tac_value x)
{
    tac_shape other = tac_shape_of(x);
    if (other.rank <= shape->rank ||
        tac_count_along(x.graph, other, (1U << (other.rank - 2)) - 1) !=
            tac_count_along(x.graph, *shape, (1U << (shape->rank - 2)) - 1))
        return;
    memcpy(other.dims + other.rank - 2, shape->dims + shape->rank - 2, 2 * sizeof(tac_dim));
    *shape = other;
}

/* What replaces `last`, whose operand `index` has been found to be the weights; or none. */
static tac_value rebuild(search *s, tac_value last, uint32_t index)
{
    tac_spine *spine = &s->spine;
    tac_value first = spine->nodes[spine->count - 1];
    double scale = 1;
    while (spine->count > spine->softmax + 2 && unscaled(spine->nodes[spine->count - 2], &scale).id)
        spine->count--;
    side queries = side_of(s, first, spine->is_turned, &scale);
    side keys = side_of(s, first, !spine->is_turned, &scale),
         values = side_of(s, last, !index, NULL);

    tac_score_options options = {tac_shape_of(spine->nodes[0]), .streams = s->streams};
    tac_shape result = in_batch(tac_shape_of(last), spine->nodes[0]);
    if (is_fixed(&keys) || is_fixed(&values) || !tac_same_shape(&result, &options.shape))
        return TAC_NONE;
    for (int i = 0; i < spine->count; i++)
        refine(&options.shape, spine->nodes[i]);
    refine(&options.shape, keys.bare);

    tac_value pair[2];
    pair[0] = fitted(&queries, options.shape, spine->is_turned);
    pair[1] = fitted(&keys, options.shape, spine->is_turned);
    tac_value product = tac_emit(last.graph, (tac_node){.op = TAC_OP_MATMUL}, pair, 2);
    options.product = tac_mul(product, tac_scalar(product, scale));
    tac_value operands[3] = {[1] = fitted(&values, options.shape, index == 1)};
    if (!tac_has_shape(product, &options.shape) ||
        !tac_build_scores(spine, &options, &operands[0], &operands[2]))
        return TAC_NONE;
    tac_node node = {.op = TAC_OP_ATTEND, .attrs.attend = spine->attrs};
    tac_value y = tac_emit(last.graph, node, operands, 2 + spine->is_factored);
    y = tac_reshaped(y, in_batch(result, y));
    return tac_cast(index == 1 ? turned(y) : y, tac_dtype_of(last));
}

static bool find_spine(search *s, tac_value last, uint32_t index)
{
    s->spine = (tac_spine){.softmax = -1};
    tac_value weights = tac_operand(last, index);
    return tac_op_of(last) == TAC_OP_MATMUL && tac_use_count(s->rewriter, weights.id) == 1 &&
           descend(s, index == 1 ? turned(weights) : weights, 1);
}

/* select(max(bias) == -infinity, 0, attention), as tac_attention builds it. The maximum would need
 * the whole of a mask. */
static tac_value without_guard(search *s, tac_value select)
{
    tac_value test = tac_operand(select, 0), peak = tac_operand(test, 0);
    tac_value last = tac_operand(select, 2), bias = tac_operand(peak, 0);
    const tac_reduce_attrs *reduce = &tac_node_of(peak)->attrs.reduce;
    if (tac_op_of(test) != TAC_OP_EQUAL || !is_number(tac_operand(test, 1), -INFINITY) ||
        tac_op_of(peak) != TAC_OP_REDUCE || reduce->combine != TAC_OP_MAX ||
        reduce->axes != 1U << tac_rank_of(peak) >> 1 || !is_number(tac_operand(select, 1), 0) ||
        tac_use_count(s->rewriter, last.id) != 1 || !find_spine(s, last, 0) ||
        s->spine.softmax != 0)
        return TAC_NONE;
    tac_value sum = s->spine.biased = s->spine.nodes[1];
    s->spine.attrs.zero_if_blind = true;
    bool adds_bias = tac_op_of(sum) == TAC_OP_ADD &&
                     (tac_operand(sum, 0).id == bias.id || tac_operand(sum, 1).id == bias.id);
    return adds_bias ? rebuild(s, last, 0) : TAC_NONE;
}

static tac_value recognise(tac_rewriter *rewriter, tac_value value, void *user)
{
    search *s = user;
    s->rewriter = rewriter;
    tac_value result = TAC_NONE;
    if (tac_op_of(value) != s->start)
        return value;
    if (s->start == TAC_OP_SELECT)
        result = without_guard(s, value);
    for (uint32_t index = 0; s->start == TAC_OP_MATMUL && index < 2 && !result.id; index++)
        result = find_spine(s, value, index) ? rebuild(s, value, index) : TAC_NONE;
    return result.id && tac_has_shape(result, &tac_node_of(value)->shape) ? result : value;
}

size_t tac_recognise_attention(tac_graph *g, bool precise, bool streams)
{
    bool has_softmax = false;
    for (tac_id id = 1; id < g->node_count; id++)
        has_softmax |= g->nodes[id].op == TAC_OP_SOFTMAX;
    if (!has_softmax)
        return 0;
    search s = {precise, streams, .start = TAC_OP_SELECT};
    size_t changes = tac_rewrite(g, recognise, &s);
    s.start = TAC_OP_MATMUL;
    return changes + tac_rewrite(g, recognise, &s);
}
