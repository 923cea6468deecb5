/* Offline sizes as functions of the input's length. */
#include "opt/rewrite/stream/stream.h"

enum { DEEPEST_SIZE = 200 };

/* Stops just past the limit. */
static int64_t least_common_multiple(int64_t a, int64_t b)
{
    if (a == 0 || b == 0)
        return a + b;
    return tac_min64(tac_size_apply(TAC_DIM_MUL, a / tac_gcd(a, b), b), TAC_LONGEST_PERIOD + 1);
}

/* For a size whose operands have theirs. */
static int64_t find_period(tac_streamer *s, size_t index)
{
    const tac_size *size = &s->g->sizes.items[index];
    if (size->kind == TAC_DIM_SYMBOL)
        return tac_size_at(index) == s->time;
    int64_t period = tac_period_of(s, size->a);
    if (size->kind == TAC_DIM_DIV && tac_dim_is_fixed(size->b))
        period = tac_size_apply(TAC_DIM_MUL, period, size->b);
    return least_common_multiple(period, tac_period_of(s, size->b));
}

int64_t tac_period_of(tac_streamer *s, tac_dim dim)
{
    if (!tac_size_of(&s->g->sizes, dim))
        return 0;
    for (; s->period_count <= tac_size_index(dim); s->period_count++) {
        int64_t *periods = tac_graph_grow(s->g, s->periods, s->period_count, sizeof *periods);
        if (!periods)
            return 0;
        s->periods = periods;
        periods[s->period_count] = find_period(s, s->period_count);
    }
    return s->periods[tac_size_index(dim)];
}

int64_t tac_common_period(tac_streamer *s, int64_t a, int64_t b)
{
    int64_t period = tac_max64(least_common_multiple(a, b), 1);
    if (period <= TAC_LONGEST_PERIOD)
        return period;
    tac_cannot_stream(s, "its strides repeat only after more than %d input frames.",
                      TAC_LONGEST_PERIOD);
    return 1;
}

static bool is_symbol(const tac_sizes *sizes, tac_dim dim)
{
    return tac_size_of(sizes, dim) && tac_size_of(sizes, dim)->kind == TAC_DIM_SYMBOL;
}

/* Where a check says that a symbol equals the length, it is the length too. True if it is new. */
static bool adopt_equal_symbol(tac_streamer *s, const tac_size_check *check)
{
    const tac_sizes *sizes = &s->g->sizes;
    const tac_size *sum = tac_size_of(sizes, check->slack);
    if (!check->exact || sum->kind != TAC_DIM_ADD)
        return false;
    tac_dim plus = is_symbol(sizes, sum->a) ? sum->a : sum->b;
    const tac_size *minus = tac_size_of(sizes, plus == sum->a ? sum->b : sum->a);
    if (!is_symbol(sizes, plus) || !minus || minus->kind != TAC_DIM_MUL || minus->b != -1 ||
        !is_symbol(sizes, minus->a) || tac_period_of(s, plus) == tac_period_of(s, minus->a))
        return false;
    s->periods[tac_size_index(plus)] = s->periods[tac_size_index(minus->a)] = 1;
    return true;
}

void tac_drop_length_checks(tac_streamer *s)
{
    tac_sizes *sizes = &s->g->sizes;
    size_t kept = 0;
    for (size_t i = 0; i < sizes->check_count; i++)
        if (!tac_period_of(s, sizes->checks[i].slack))
            sizes->checks[kept++] = sizes->checks[i];
    sizes->check_count = kept;
}

bool tac_find_lengths(tac_streamer *s, tac_dim time)
{
    const tac_sizes *sizes = &s->g->sizes;
    s->time = time;
    tac_period_of(s, tac_size_at(sizes->count - 1));
    for (bool more = tac_ok(s->g); more;) {
        more = false;
        for (size_t i = 0; i < sizes->check_count; i++)
            more |= adopt_equal_symbol(s, &sizes->checks[i]);
    }
    for (size_t i = 0; i < s->period_count; i++)
        if (sizes->items[i].kind != TAC_DIM_SYMBOL)
            s->periods[i] = find_period(s, i);
    return tac_ok(s->g);
}

static void refuse_if_too_long(tac_graph *g, tac_size_check check, const tac_dim *table)
{
    tac_dim slack = table[tac_size_index(check.slack)];
    if (check.exact && (tac_proven_at_most(g, slack, -1) || tac_proven_at_most(g, 1, slack)))
        tac_fail(
            g, TAC_ERR_UNSUPPORTED,
            "cannot stream a graph that takes only a short signal, or one of a fixed length: %s",
            check.message);
}

/* Whether this is min(length, n), and must equal the length: the first rows of a table, say. The
 * signal is then taken never to reach the limit, and the rule for the table sees to what lies past
 * it. */
static bool is_never_limited(tac_graph *g, tac_dim dim)
{
    const tac_size size = *tac_size_of(&g->sizes, dim);
    if (size.kind != TAC_DIM_MIN || !tac_dim_is_fixed(size.b))
        return false;
    tac_dim slacks[] = {tac_dim_sub(g, dim, size.a), tac_dim_sub(g, size.a, dim)};
    for (int i = 0; i < 2; i++)
        if (tac_size_of(&g->sizes, slacks[i]) && tac_size_of(&g->sizes, slacks[i])->checked_zero)
            return true;
    return false;
}

/* Sizes change in place, since each keeps its value. */
size_t tac_assume_long_signal(tac_streamer *s)
{
    tac_graph *g = s->g;
    size_t count = g->sizes.count, changes = 0;
    tac_dim *table = tac_graph_scratch(g, count, sizeof *table);
    tac_assume_at_least(g, s->time, tac_long_length(1) / 2);
    for (size_t i = 0; table && i < count; i++) {
        tac_size size = g->sizes.items[i];
        tac_dim a = tac_size_of(&g->sizes, size.a) ? table[tac_size_index(size.a)] : size.a;
        tac_dim b = tac_size_of(&g->sizes, size.b) ? table[tac_size_index(size.b)] : size.b;
        if (!tac_period_of(s, tac_size_at(i)))
            table[i] = tac_size_at(i);
        else if (is_never_limited(g, tac_size_at(i)))
            table[i] = a;
        else
            table[i] = size.kind == TAC_DIM_SYMBOL ? s->time : tac_dim_apply(g, size.kind, a, b);
    }
    for (tac_id id = 1; table && id < g->node_count && tac_ok(g); id++) {
        tac_node *node = &g->nodes[id], before = *node;
        tac_map_sizes(node, table);
        changes += !tac_same_shape(&node->shape, &before.shape) ||
                   memcmp(node->attrs.bytes, before.attrs.bytes, sizeof before.attrs.bytes) != 0;
        if (!g->known[id].data)
            g->known[id] = tac_initially_known(g, node);
    }
    for (size_t i = 0; table && i < g->sizes.check_count && tac_ok(g); i++)
        refuse_if_too_long(g, g->sizes.checks[i], table);
    tac_release(&g->pool.allocator, table);
    return changes;
}

int64_t tac_long_length(int64_t period)
{
    return tac_round_up((int64_t)1 << 36, period);
}

static tac_dim substitute(tac_streamer *s, tac_dim dim, tac_dim length, int depth)
{
    if (!tac_period_of(s, dim))
        return dim;
    tac_size size = s->g->sizes.items[tac_size_index(dim)];
    if (size.kind == TAC_DIM_SYMBOL)
        return length;
    if (!tac_spend(s, depth < DEEPEST_SIZE ? 1 : INT64_MAX))
        return 0;
    tac_dim a = substitute(s, size.a, length, depth + 1);
    return tac_dim_apply(s->g, size.kind, a, substitute(s, size.b, length, depth + 1));
}

tac_dim tac_size_for(tac_streamer *s, tac_dim dim, tac_dim length)
{
    return substitute(s, dim, length, 0);
}

bool tac_keeps_pace(tac_streamer *s, tac_dim dim, const tac_clock *clock, int64_t sequences)
{
    int64_t period = tac_common_period(s, tac_period_of(s, dim), clock->hop);
    tac_dim first = tac_size_for(s, dim, tac_long_length(period));
    tac_dim second = tac_size_for(s, dim, tac_long_length(period) + period);
    return tac_dim_is_fixed(first) && tac_dim_is_fixed(second) &&
           second - first ==
               tac_size_apply(TAC_DIM_MUL, period / clock->hop * clock->frames, sequences);
}

int64_t tac_steady_size(tac_streamer *s, tac_dim dim, const char *what)
{
    int64_t period = tac_common_period(s, tac_period_of(s, dim), 1);
    tac_dim size = tac_size_for(s, dim, tac_long_length(period));
    if (!tac_dim_is_fixed(size) || size != tac_size_for(s, dim, tac_long_length(period) + period))
        tac_cannot_stream(s, "%s is %s, but a stream needs a fixed count from the signal's start.",
                          what, tac_show_dim(s->g, dim));
    else if (tac_abs64(size) > TAC_LONGEST_REACH)
        tac_cannot_stream(s, "%s is past the limit of %d frames.", what, TAC_LONGEST_REACH);
    return tac_ok(s->g) ? size : 0;
}

int64_t tac_greatest_size(tac_streamer *s, tac_dim dim)
{
    int64_t period = tac_common_period(s, tac_period_of(s, dim), 1), greatest = 0;
    for (int64_t residue = 0; residue < period && tac_ok(s->g); residue++)
        greatest = tac_max64(greatest, tac_size_for(s, dim, tac_long_length(period) + residue));
    return greatest;
}

tac_ratio tac_length_ratio(tac_streamer *s, tac_dim a, tac_dim b)
{
    int64_t period = tac_common_period(s, tac_period_of(s, a), tac_period_of(s, b));
    tac_ratio found[2];
    for (int i = 0; i < 2; i++) {
        tac_dim above = tac_size_for(s, a, tac_long_length(period) + i * period);
        tac_dim below = tac_size_for(s, b, tac_long_length(period) + i * period);
        if (above < 1 || below < 1)
            return (tac_ratio){0};
        found[i] = (tac_ratio){above / tac_gcd(above, below), below / tac_gcd(above, below)};
    }
    bool is_steady = tac_period_of(s, a) && found[0].numerator == found[1].numerator &&
                     found[0].denominator == found[1].denominator &&
                     tac_max64(found[0].numerator, found[0].denominator) <= TAC_LONGEST_PERIOD;
    return is_steady ? found[0] : (tac_ratio){0};
}

int tac_time_axis_of(tac_streamer *s, const tac_shape *shape, int first)
{
    for (int axis = first; axis < shape->rank; axis++)
        if (tac_period_of(s, shape->dims[axis]))
            return axis;
    return -1;
}

/* The frames at the end of its operands that a node does not need, given those of its own. */
static int64_t unread_by(tac_streamer *s, const tac_node *node, int64_t own)
{
    if (tac_op_is_elementwise(node->op) || node->op == TAC_OP_TRANSPOSE)
        return own;
    int axis = tac_time_axis_of(s, &node->shape, 0);
    if (node->op != TAC_OP_SLICE || axis < 0 || node->attrs.slice.step[axis] != 1)
        return 0;
    tac_graph *g = s->g;
    tac_dim end = tac_dim_add(g, node->attrs.slice.start[axis], node->shape.dims[axis]);
    tac_dim cut = tac_dim_sub(g, tac_input_shape(g, node, 0)->dims[axis], end);
    return cut > 0 ? tac_min64(own + cut, TAC_LONGEST_REACH) : own;
}

void tac_find_unread_frames(tac_streamer *s, const uint32_t *uses, tac_id end)
{
    tac_graph *g = s->g;
    s->unread = tac_graph_take(g, end, sizeof *s->unread);
    if (!s->unread)
        return;
    for (tac_id id = 1; id < end; id++)
        s->unread[id] = TAC_LONGEST_REACH;
    for (size_t i = 0; i < g->outputs.count; i++)
        s->unread[g->outputs.items[i].node] = 0;
    for (tac_id id = end - 1; id > 0; id--) {
        const tac_node *node = &g->nodes[id];
        int64_t unread = uses[id] ? unread_by(s, node, s->unread[id]) : TAC_LONGEST_REACH;
        for (uint32_t i = 0; i < node->input_count; i++)
            s->unread[node->inputs[i]] = tac_min64(s->unread[node->inputs[i]], unread);
    }
}

bool tac_reads_padding(const tac_streamer *s, tac_dim after)
{
    return !tac_dim_is_fixed(after) || after > s->unread[s->id];
}
