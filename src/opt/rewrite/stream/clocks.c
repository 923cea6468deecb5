/* How many frames each signal has in a block, and the counters that this takes. Every counter wraps
 * or stops, so that a steady stream meets the same sizes again. */
#include "opt/rewrite/stream/stream.h"

enum { DEEPEST_CLOCK = 64 };

static tac_dim new_symbol(tac_streamer *s, const char *name, int64_t bound)
{
    tac_dim symbol = tac_dim_new(s->g, name, TAC_ANY);
    if (tac_ok(s->g))
        tac_set_bound(s->g, symbol, bound);
    return symbol;
}

static void add_counter(tac_streamer *s, tac_dim symbol, tac_dim next)
{
    tac_stream_plan *plan = s->plan;
    tac_counter *counters =
        tac_graph_grow(s->g, plan->counters, plan->counter_count, sizeof *counters);
    if (counters) {
        counters[plan->counter_count++] = (tac_counter){symbol, next};
        plan->counters = counters;
    }
}

static tac_dim modulo(tac_graph *g, tac_dim x, int64_t period)
{
    return tac_dim_sub(g, x, tac_dim_mul(g, tac_dim_div(g, x, period), period));
}

static tac_dim wrapping_counter(tac_streamer *s, const char *name, tac_dim step, int64_t period)
{
    tac_dim symbol = new_symbol(s, name, period - 1);
    add_counter(s, symbol, modulo(s->g, tac_dim_add(s->g, symbol, step), period));
    return symbol;
}

/* If memory runs out, the graph has failed and any clock will do. */
static tac_clock *add_clock(tac_streamer *s, tac_clock clock)
{
    tac_clock *added = tac_graph_take(s->g, 1, sizeof *added);
    if (!added)
        return s->input_clock;
    *added = clock;
    added->older = s->newest_clock;
    return s->newest_clock = added;
}

void tac_start_clocks(tac_streamer *s)
{
    s->plan->ended = new_symbol(s, "ended", 1);
    s->input_clock = add_clock(
        s, (tac_clock){.scale = 1, .stride = 1, .frames = 1, .hop = 1, .count = s->plan->block});
}

/* The clock that follows `parent` so, made if there is none yet. */
static tac_clock *derive(tac_streamer *s, tac_clock *parent, int64_t scale, int64_t stride,
                         int64_t phase)
{
    for (tac_clock *clock = s->newest_clock; clock && tac_spend(s, 1); clock = clock->older)
        if (clock->parent == parent && clock->scale == scale && clock->stride == stride &&
            clock->phase == phase)
            return clock;

    int depth = 1;
    for (const tac_clock *clock = parent->parent; clock; clock = clock->parent)
        depth++;
    int64_t common = tac_gcd(parent->frames, stride);
    tac_clock clock = {.parent = parent, .scale = scale, .stride = stride, .phase = phase};
    clock.frames = tac_size_apply(TAC_DIM_MUL, parent->frames / common, scale);
    clock.hop = tac_size_apply(TAC_DIM_MUL, parent->hop, stride / common);
    if (depth >= DEEPEST_CLOCK || tac_max64(clock.frames, clock.hop) > TAC_LONGEST_PERIOD)
        tac_cannot_stream(s, "a stream may change its rate %d times, by at most %d in all.",
                          DEEPEST_CLOCK, TAC_LONGEST_PERIOD);
    if (!tac_ok(s->g))
        return parent;

    tac_graph *g = s->g;
    if (stride > 1)
        clock.waiting = wrapping_counter(s, "phase", parent->count, stride);
    if (phase > 0)
        clock.waiting = tac_dim_within(g, modulo(g, tac_dim_add(g, clock.waiting, phase), stride),
                                       0, stride - 1);
    clock.count =
        tac_dim_div(g, tac_dim_add(g, tac_dim_mul(g, parent->count, scale), clock.waiting), stride);
    return add_clock(s, clock);
}

tac_clock *tac_scaled_clock(tac_streamer *s, tac_clock *clock, int64_t scale)
{
    if (scale == 1)
        return clock;
    if (clock->scale > 1)
        return derive(s, clock->parent, tac_size_apply(TAC_DIM_MUL, clock->scale, scale), 1, 0);
    return derive(s, clock, scale, 1, 0);
}

tac_clock *tac_strided_clock(tac_streamer *s, tac_clock *clock, int64_t stride, int64_t phase,
                             tac_dim *waiting)
{
    *waiting = phase;
    if (stride <= 1)
        return clock;
    if (clock->scale % stride == 0) /* Frames come in whole strides. */
        return tac_scaled_clock(s, clock->parent, clock->scale / stride);
    tac_clock *strided = derive(s, clock, 1, stride, phase);
    *waiting = strided->waiting;
    return strided;
}

tac_clock *tac_clock_for(tac_streamer *s, tac_dim length)
{
    int64_t period = tac_common_period(s, tac_period_of(s, length), 1);
    tac_dim frames = tac_dim_sub(s->g, tac_size_for(s, length, tac_long_length(period) + period),
                                 tac_size_for(s, length, tac_long_length(period)));
    if (frames < 1)
        return s->input_clock;
    int64_t common = tac_gcd(frames, period), hop = period / common;
    tac_clock *scaled = tac_scaled_clock(s, s->input_clock, frames / common);
    return tac_strided_clock(s, scaled, hop, hop - 1, &(tac_dim){0});
}

tac_dim tac_total_of(tac_streamer *s, const tac_clock *clock, tac_dim input)
{
    if (!clock->parent || !tac_spend(s, 1))
        return input;
    tac_dim scaled = tac_dim_mul(s->g, tac_total_of(s, clock->parent, input), clock->scale);
    return tac_dim_div(s->g, tac_dim_add(s->g, scaled, clock->phase), clock->stride);
}

int64_t tac_input_for(const tac_clock *clock, int64_t frames)
{
    for (; clock->parent; clock = clock->parent)
        frames = tac_ceil_div(frames * clock->stride - clock->phase, clock->scale);
    return frames;
}

tac_interval tac_lead_range(tac_streamer *s, const tac_clock *a, const tac_clock *b)
{
    tac_interval range = {0, 0};
    int64_t period = a == b ? 1 : tac_common_period(s, a->hop, b->hop);
    for (int64_t input = 1; input < period && tac_ok(s->g); input++) {
        int64_t lead = tac_total_of(s, a, input) - tac_total_of(s, b, input);
        range = (tac_interval){tac_min64(range.least, lead), tac_max64(range.greatest, lead)};
    }
    return range;
}

/* A counter cannot be negative, so there is one for each direction. */
tac_dim tac_lead_now(tac_streamer *s, const tac_clock *a, const tac_clock *b, tac_interval range)
{
    tac_graph *g = s->g;
    tac_dim ahead = range.greatest > 0 ? new_symbol(s, "ahead", range.greatest) : 0;
    tac_dim behind = range.least < 0 ? new_symbol(s, "behind", -range.least) : 0;
    tac_dim lead = tac_dim_sub(g, ahead, behind);
    tac_dim next = tac_dim_add(g, lead, tac_dim_sub(g, a->count, b->count));
    if (ahead)
        add_counter(s, ahead, tac_dim_max(g, next, 0));
    if (behind)
        add_counter(s, behind, tac_dim_max(g, tac_dim_mul(g, next, -1), 0));
    return lead;
}

tac_dim tac_read_tally(tac_streamer *s, tac_tally *tally, int64_t cap)
{
    if (cap <= 0)
        return 0;
    if (!tally->symbol)
        tally->symbol = new_symbol(s, "elapsed", cap);
    tally->cap = tac_max64(tally->cap, cap);
    return tally->symbol;
}

tac_dim tac_end_residue(tac_streamer *s, tac_clock *clock, int64_t period)
{
    if (period > 1 && clock->end_period != period) {
        tac_dim step = tac_dim_mul(s->g, tac_dim_sub(s->g, 1, s->plan->ended), s->plan->block);
        clock->end_residue = wrapping_counter(s, "residue", step, period);
        clock->end_period = period;
    }
    return period > 1 ? clock->end_residue : 0;
}

static void finish_tally(tac_streamer *s, const tac_tally *tally, tac_dim step)
{
    if (!tally->symbol || !tac_ok(s->g))
        return;
    tac_set_bound(s->g, tally->symbol, tally->cap);
    add_counter(s, tally->symbol,
                tac_dim_min(s->g, tac_dim_add(s->g, tally->symbol, step), tally->cap));
}

void tac_finish_clocks(tac_streamer *s)
{
    for (const tac_clock *clock = s->newest_clock; clock; clock = clock->older) {
        finish_tally(s, &clock->since_start, clock->count);
        if (clock->since_end.symbol)
            finish_tally(s, &clock->since_end, tac_dim_mul(s->g, clock->count, s->plan->ended));
    }
}
