/* Offline sizes as functions of the input's length. */
#include "opt/rewrite/stream/stream.h"

enum { DEEPEST_SIZE = 200 };

int64_t tac_period_of(const tac_streamer *s, tac_dim dim)
{
    bool is_offline = !tac_dim_is_fixed(dim) && tac_size_index(dim) < s->period_count;
    return is_offline ? s->periods[tac_size_index(dim)] : 0;
}

/* Stops just past the limit. */
static int64_t least_common_multiple(int64_t a, int64_t b)
{
    if (a == 0 || b == 0)
        return a + b;
    return tac_min64(tac_size_apply(TAC_DIM_MUL, a / tac_gcd(a, b), b), TAC_LONGEST_PERIOD + 1);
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

/* The rules for each operator ask what a stream needs in their place. */
static void drop_length_checks(tac_streamer *s)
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
    s->periods = tac_graph_take(s->g, sizes->count, sizeof *s->periods);
    if (!s->periods)
        return false;
    s->period_count = sizes->count;
    s->periods[tac_size_index(time)] = 1;
    for (bool more = true; more;) {
        more = false;
        for (size_t i = 0; i < sizes->check_count; i++)
            more |= adopt_equal_symbol(s, &sizes->checks[i]);
    }

    for (size_t i = 0; i < sizes->count; i++) {
        const tac_size *size = &sizes->items[i];
        if (size->kind == TAC_DIM_SYMBOL)
            continue;
        int64_t period = tac_period_of(s, size->a);
        if (size->kind == TAC_DIM_DIV && tac_dim_is_fixed(size->b))
            period = tac_size_apply(TAC_DIM_MUL, period, size->b);
        s->periods[i] = least_common_multiple(period, tac_period_of(s, size->b));
    }
    drop_length_checks(s);
    return true;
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

int tac_time_axis_of(const tac_streamer *s, const tac_shape *shape, int first)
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
