/* Chooses a variant, and has those that use vectors. */
#include "kernels/iir/iir.h"

#include "kernels/vec/vec.h"

enum { ONE_CHANNEL, CASCADE, BIQUADS, DECAYS };
enum { FEW_CHANNELS = 2, HALF = VEC_LANES / 2 };

/* A vector's floats as doubles fill two registers. */
typedef double half __attribute__((vector_size(sizeof(vec))));
typedef float half_floats __attribute__((vector_size(sizeof(vec) / 2)));
typedef struct wide {
    half halves[2];
} wide;

static TAC_NOINLINE void gather(const tac_filter_operand *from, int64_t at, int64_t count, wide *to)
{
    double lanes[VEC_LANES] = {0};
    for (int64_t i = 0; i < count; i++)
        lanes[i] = tac_filter_load(from, at + i * from->channel);
    memcpy(to, lanes, sizeof lanes);
}

/* `count` channels, of which the first is element `at`. */
TAC_INLINE wide load_channels(const tac_filter_operand *from, int64_t at, int64_t count)
{
    wide result;
    if (from->dtype == TAC_F32) {
        typedef double doubles __attribute__((vector_size(sizeof(wide))));
        vec floats = vec_load_strided((const float *)from->data + at, from->channel, count);
        doubles all = __builtin_convertvector(floats, doubles);
        memcpy(&result, &all, sizeof result);
    } else if (from->channel == 1 && count == VEC_LANES) {
        for (int h = 0; h < 2; h++)
            result.halves[h] = (half)vec_load((const double *)from->data + at + h * HALF);
    } else {
        wide gathered;
        gather(from, at, count, &gathered);
        result = gathered;
    }
    return result;
}

TAC_INLINE void store_channels(const tac_filter_operand *to, int64_t at, wide x, int64_t count)
{
    half_floats low = __builtin_convertvector(x.halves[0], half_floats),
                high = __builtin_convertvector(x.halves[1], half_floats);
    vec floats;
    TAC_UNROLLED(i, HALF) {
        floats[i] = low[i];
        floats[HALF + i] = high[i];
    }
    vec_store_strided((float *)to->data + at, to->channel, floats, count);
}

/* A biquad in each lane. */
typedef struct biquads {
    wide m[3][3];
} biquads;

TAC_INLINE void set_lane(biquads *b, int64_t h, int64_t lane, const tac_biquad_matrix *biquad)
{
    TAC_UNROLLED(i, 9)
        b->m[i / 3][i % 3].halves[h][lane] = biquad->m[i / 3][i % 3];
}

/* Moves the states on, and returns the output. */
TAC_INLINE half advance(const biquads *b, int h, half *first, half *second, half x)
{
#define M(row, column) b->m[row][column].halves[h]
    half s0 = *first, s1 = *second;
    *first = M(0, 2) * x + M(0, 0) * s0 + M(0, 1) * s1;
    *second = M(1, 2) * x + M(1, 0) * s0 + M(1, 1) * s1;
    return M(2, 0) * s0 + M(2, 1) * s1 + M(2, 2) * x;
#undef M
}

/* One channel's sections fill the lanes, each a frame behind the one before it. They alternate
 * between the halves, so that only every second output has to cross lanes. */
typedef struct pipeline {
    half first[2], second[2], outputs[2];
} pipeline;

/* Each lane moves up by one, and x takes the first. */
TAC_INLINE half shift_in(half v, double x)
{
    half moved = x - (half){0};
#ifdef __clang__
    TAC_UNROLLED(i, HALF - 1)
        moved[i + 1] = v[i];
#else /* GCC would move them one by one. */
    static const int64_t from[TAC_MOST_LANES / 2] = {HALF, 0, 1, 2, 3, 4, 5, 6};
    moved = __builtin_shuffle(v, moved, (__typeof__(v < v))vec_load(from));
#endif
    return moved;
}

/* The first section takes frame `t`. While the pipeline fills or drains, a section that is outside
 * the block's frames is held. */
TAC_INLINE void tick(pipeline *p, const biquads *b, double x, bool holds, int64_t t, int64_t frames)
{
    static const double even[TAC_MOST_LANES / 2] = {0, 2, 4, 6, 8, 10, 12, 14};
    half inputs[] = {shift_in(p->outputs[1], x), p->outputs[0]}, places = (half)vec_load(even);
    TAC_UNROLLED(h, 2) {
        half s0 = p->first[h], s1 = p->second[h], frame = (double)(t - h) - places;
        p->outputs[h] = advance(b, h, &p->first[h], &p->second[h], inputs[h]);
        if (holds) {
            ivec held = (ivec)(frame < 0) | (ivec)(frame >= (double)frames);
            p->first[h] = (half)(((ivec)s0 & held) | ((ivec)p->first[h] & ~held));
            p->second[h] = (half)(((ivec)s1 & held) | ((ivec)p->second[h] & ~held));
        }
    }
}

static void run_pipeline(const tac_filter_task *task, int64_t section, int64_t frames)
{
    int64_t count = tac_min64(VEC_LANES, task->params->sections - section), last = count - 1;
    double *signal = task->buffer, *states = task->states + 2 * section;
    half *history = (half *)(signal + TAC_FILTER_FRAMES + TAC_MOST_LANES);
    biquads b = {0};
    wide kept[2] = {0};
    for (int64_t k = 0; k < count; k++) {
        tac_biquad_matrix biquad;
        tac_read_biquad(task, 0, section + k, &biquad);
        set_lane(&b, k & 1, k >> 1, &biquad);
        for (int i = 0; i < 2; i++)
            kept[i].halves[k & 1][k >> 1] = states[2 * k + i];
    }
    pipeline p = {.first = {kept[0].halves[0], kept[0].halves[1]},
                  .second = {kept[1].halves[0], kept[1].halves[1]}};
    for (int64_t t = 0; t < frames + last; t++) {
        if (t >= last && t < frames)
            tick(&p, &b, signal[t], false, t, frames);
        else
            tick(&p, &b, t < frames ? signal[t] : 0, true, t, frames);
        history[t] = last & 1 ? p.outputs[1] : p.outputs[0];
    }
    for (int64_t t = 0; t < frames; t++)
        signal[t] = history[t + last][last >> 1];
    kept[0] = (wide){{p.first[0], p.first[1]}};
    kept[1] = (wide){{p.second[0], p.second[1]}};
    for (int64_t k = 0; k < count; k++)
        for (int i = 0; i < 2; i++)
            states[2 * k + i] = kept[i].halves[k & 1][k >> 1];
}

static void filter_cascade(const tac_filter_task *task) TAC_RT
{
    for (int64_t first = 0; first < task->frames; first += TAC_FILTER_FRAMES) {
        int64_t frames = tac_min64(TAC_FILTER_FRAMES, task->frames - first);
        tac_read_channel(task, first, frames);
        for (int64_t k = 0; k < task->params->sections; k += VEC_LANES)
            run_pipeline(task, k, frames);
        tac_write_channel(task, first, frames);
    }
}

/* Channels fill the lanes. */
static void run_biquad(const tac_filter_task *task, int64_t section, int64_t frames)
{
    biquads b = {0};
    tac_biquad_matrix biquad;
    for (int64_t lane = 0; lane < task->channels; lane++) {
        if (lane == 0 || task->coefficients.channel != 0)
            tac_read_biquad(task, lane, section, &biquad);
        set_lane(&b, lane / HALF, lane % HALF, &biquad);
    }
    wide *states = (wide *)task->states + 2 * section, first = states[0], second = states[1];
    for (wide *at = task->buffer, *end = at + frames; at < end; at++) {
        TAC_UNROLLED(h, 2)
            at->halves[h] = advance(&b, h, &first.halves[h], &second.halves[h], at->halves[h]);
    }
    states[0] = first;
    states[1] = second;
}

static void filter_biquads(const tac_filter_task *task) TAC_RT
{
    const tac_filter_operand x = task->x, y = task->y;
    wide *signal = task->buffer;
    for (int64_t first = 0; first < task->frames; first += TAC_FILTER_FRAMES) {
        int64_t frames = tac_min64(TAC_FILTER_FRAMES, task->frames - first);
        for (int64_t t = 0; t < frames; t++)
            signal[t] = load_channels(&x, (first + t) * x.frame, task->channels);
        for (int64_t k = 0; k < task->params->sections; k++)
            run_biquad(task, k, frames);
        for (int64_t t = 0; t < frames; t++)
            store_channels(&y, (first + t) * y.frame, signal[t], task->channels);
    }
}

/* There is so little to do with each element that it reads them in the order of their memory. */
static void filter_decays(const tac_filter_task *task) TAC_RT
{
    const tac_filter_operand x = task->x, y = task->y, a = task->coefficients;
    for (int64_t t = 0, frames = task->frames, channels = task->channels; t < frames; t++) {
        wide *state = (wide *)task->states;
        for (int64_t i = 0; i < channels; i += VEC_LANES, state++) {
            int64_t count = tac_min64(VEC_LANES, channels - i);
            wide decay = load_channels(&a, t * a.frame + i * a.channel, count),
                 sum = load_channels(&x, t * x.frame + i * x.channel, count);
            TAC_UNROLLED(h, 2)
                state->halves[h] = sum.halves[h] += decay.halves[h] * state->halves[h];
            store_channels(&y, t * y.frame + i * y.channel, sum, count);
        }
    }
}

static void run_one_channel(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    tac_run_filters(step, worker, begin, end, 1, tac_filter_one_channel);
}

static void run_cascade(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    tac_run_filters(step, worker, begin, end, 1, filter_cascade);
}

static void run_biquads(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    tac_run_filters(step, worker, begin, end, VEC_LANES, filter_biquads);
}

static void run_decays(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_filter_plan *plan = tac_plan_of(step);
    tac_run_filters(step, worker, begin, end, tac_round_up(plan->channels.length, VEC_LANES),
                    filter_decays);
}

static int choose_variant(const tac_filter_params *params, tac_dtype dtype, int64_t channels)
{
    if (tac_has_biquads(params)) { /* Whichever takes fewer passes over the frames. */
        int64_t by_channel = channels * tac_ceil_div(params->sections, VEC_LANES),
                by_section = (params->sections + 1) * tac_ceil_div(channels, VEC_LANES);
        return dtype == TAC_F32 && by_section < by_channel ? BIQUADS : CASCADE;
    }
    bool decays = params->iir.form == TAC_IIR_DECAY && params->sections == 1;
    return decays && dtype == TAC_F32 && channels > FEW_CHANNELS ? DECAYS : ONE_CHANNEL;
}

static void bind_iir(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    static const int64_t most_channels[] = {
        [ONE_CHANNEL] = 1, [CASCADE] = 1, [BIQUADS] = VEC_LANES, [DECAYS] = TAC_DECAY_CHANNELS};
    const tac_filter_params *params = step->params;
    const tac_view *result = &step->operands[TAC_FILTER_RESULT];
    tac_filter_plan *plan = tac_plan_of(step);
    tac_loops *loops = &plan->channels.loops;
    int axis = params->iir.axis;
    tac_plan_loops(loops, step->operands, TAC_FILTER_ALL, ~(1U << axis));
    tac_lengthen_stretches(loops);
    call->variant = choose_variant(params, result->dtype, loops->sizes[0]);
    call->tasks = tac_cut_stretches(&plan->channels, most_channels[call->variant]);
    call->cost = tac_times(call->cost, params->sections * params->width);
    call->any_length = step->length_axis == axis && result->dims[axis] > 1 && call->tasks <= 2;
    plan->length = call->any_length ? step->length : &result->dims[axis];
}

TAC_VECTOR_KERNEL(
    iir, .plan_bytes = sizeof(tac_filter_plan), .scratch_bytes = tac_filter_scratch_bytes,
    .bind = bind_iir,
    .variants = TAC_VARIANTS(
        [ONE_CHANNEL] = {"one channel", run_one_channel}, [CASCADE] = {"cascade", run_cascade},
        [BIQUADS] = {"biquads", run_biquads}, [DECAYS] = {"decays", run_decays}));
