/* Chooses a variant, and has those that use vectors. */
#include "kernels/iir/iir.h"

#include "kernels/vec/vec.h"

enum { ONE_CHANNEL, CASCADE, BIQUADS, DECAYS };
enum { FEW_CHANNELS = 2, HALF = VEC_LANES / 2 };

/* A vector's floats as doubles fill two registers. */
typedef double half __attribute__((vector_size(sizeof(vec))));
typedef double doubles __attribute__((vector_size(2 * sizeof(vec))));
typedef union wide {
    half halves[2];
    double lanes[VEC_LANES];
} wide;

TAC_INLINE half half_fma(half a, half b, half c)
{
    if (!VEC_HAS_FMA)
        return a * b + c;
    half sum = c;
    TAC_UNROLLED(i, HALF)
        sum[i] = __builtin_fma(a[i], b[i], c[i]);
    return sum;
}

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

/* A biquad in each lane, as tac_read_biquad gives it. */
typedef struct biquads {
    wide m[3][3];
} biquads;

/* An initialiser would be a string instruction, which is slow to start. */
TAC_INLINE void clear(wide *vectors, int count)
{
    TAC_UNROLLED(i, 2 * count)
        vectors[i / 2].halves[i % 2] = (half){0};
}

/* Moves the states on, and returns the output. The matrix of a direct form has two zeros and two
 * ones, and leaving those out changes no bit. */
TAC_INLINE half advance(const biquads *b, bool is_direct, int h, half *first, half *second, half x)
{
#define M(row, column) b->m[row][column].halves[h]
    half s0 = *first, s1 = *second, sum = half_fma(M(1, 0), s0, M(1, 2) * x);
    *first = half_fma(M(0, 0), s0, half_fma(M(0, 2), x, is_direct ? s1 : M(0, 1) * s1));
    *second = is_direct ? sum : half_fma(M(1, 1), s1, sum);
    return half_fma(M(2, 2), x, is_direct ? s0 : half_fma(M(2, 0), s0, M(2, 1) * s1));
#undef M
}

/* One channel's sections fill the lanes, each a frame behind the one before it. They alternate
 * between the halves, so that only every second output has to cross lanes. */
typedef struct pipeline {
    biquads sections;
    wide states[2];
    int64_t last; /* Odd, so that the output is in the second half. */
} pipeline;

/* Gives each tick's second half in `outputs`. While the pipeline fills or drains, a section that is
 * outside the frames is held. */
TAC_INLINE void pump(pipeline *p, bool is_direct, const tac_filter_operand *input, int64_t frames,
                     half *outputs)
{
    const double even[TAC_MOST_LANES / 2] = {0, 2, 4, 6, 8, 10, 12, 14};
    const tac_filter_operand x = *input;
    half first[] = {p->states[0].halves[0], p->states[0].halves[1]},
         second[] = {p->states[1].halves[0], p->states[1].halves[1]}, y[2] = {0};
    for (int64_t t = 0, at = 0, last = p->last; t < frames + last; t++) {
        half old[][2] = {{first[0], second[0]}, {first[1], second[1]}},
             inputs[] = {shift_in(y[1], tac_filter_load(&x, at)), y[0]};
        TAC_UNROLLED(h, 2)
            y[h] = advance(&p->sections, is_direct, h, &first[h], &second[h], inputs[h]);
        outputs[t] = y[1];
        at += x.frame;
        if (__builtin_expect(t >= last && t + 1 < frames, true))
            continue;
        at -= t + 1 < frames ? 0 : x.frame;
        TAC_UNROLLED(h, 2) {
            half frame = (double)(t - h) - (half)vec_load(even);
            ivec held = (ivec)(frame < 0) | (ivec)(frame >= (double)frames);
            first[h] = (half)vec_select(held, (vec)old[h][0], (vec)first[h]);
            second[h] = (half)vec_select(held, (vec)old[h][1], (vec)second[h]);
        }
    }
    p->states[0] = (wide){{first[0], first[1]}};
    p->states[1] = (wide){{second[0], second[1]}};
}

/* From x to y, which may be the same, through as many sections as there are lanes. */
static void run_pipeline(const tac_filter_task *task, int64_t section, const tac_filter_operand *x,
                         const tac_filter_operand *y, int64_t frames)
{
    int64_t count = tac_min64(VEC_LANES, task->params->sections - section);
    double *states = task->states + 2 * section;
    pipeline p;
    clear(p.sections.m[0], 3);
    clear(p.sections.m[1], 3);
    clear(p.sections.m[2], 3);
    clear(p.states, 2);
    p.last = (count - 1) | 1;
    p.sections.m[2][2].halves[1][p.last >> 1] = 1; /* After an odd number, this passes it on. */
    for (int64_t k = 0; k < count; k++) {
        int64_t lane = (k & 1) * HALF + (k >> 1);
        tac_read_biquad(task, 0, section + k, (double *)&p.sections + lane, VEC_LANES);
        p.states[0].lanes[lane] = states[2 * k];
        p.states[1].lanes[lane] = states[2 * k + 1];
    }
    half *outputs = (half *)task->buffer + TAC_FILTER_FRAMES / HALF;
    if (task->params->iir.form == TAC_IIR_DIRECT)
        pump(&p, true, x, frames, outputs);
    else
        pump(&p, false, x, frames, outputs);
    tac_write_frames(y, (const double *)(outputs + p.last) + (p.last >> 1), HALF, frames);
    for (int64_t k = 0; k < count; k++) {
        int64_t lane = (k & 1) * HALF + (k >> 1);
        states[2 * k] = p.states[0].lanes[lane];
        states[2 * k + 1] = p.states[1].lanes[lane];
    }
}

static void filter_cascade(const tac_filter_task *task) TAC_RT
{
    const tac_filter_operand between = {.data = task->buffer, .dtype = TAC_F64, .frame = 1};
    for (int64_t first = 0; first < task->frames; first += TAC_FILTER_FRAMES) {
        const tac_filter_operand x = tac_frames_from(task->x, first),
                                 y = tac_frames_from(task->y, first);
        for (int64_t k = 0, sections = task->params->sections; k < sections; k += VEC_LANES)
            run_pipeline(task, k, k == 0 ? &x : &between, k + VEC_LANES < sections ? &between : &y,
                         tac_min64(TAC_FILTER_FRAMES, task->frames - first));
    }
}

/* In the other variants, channels fill the lanes. */

static TAC_NOINLINE vec load_apart(const float *from, int64_t stride, int64_t count)
{
    return stride == 0 ? vec_splat(*from) : vec_load_strided(from, stride, count);
}

static TAC_NOINLINE void store_apart(float *to, int64_t stride, vec floats, int64_t count)
{
    vec_store_strided(to, stride, floats, count);
}

TAC_INLINE wide load_channels(const float *from, int64_t stride, int64_t count)
{
    vec floats =
        stride == 1 && count == VEC_LANES ? vec_load(from) : load_apart(from, stride, count);
    doubles all = __builtin_convertvector(floats, doubles);
    wide result;
    memcpy(&result, &all, sizeof result);
    return result;
}

TAC_INLINE void store_channels(float *to, int64_t stride, const wide *x, int64_t count)
{
    doubles all;
    memcpy(&all, x, sizeof all);
    vec floats = __builtin_convertvector(all, vec);
    if (stride == 1 && count == VEC_LANES)
        vec_store(to, floats);
    else
        store_apart(to, stride, floats, count);
}

static void run_biquad(const tac_filter_task *task, int64_t section, int64_t frames)
{
    biquads b = {0};
    for (int64_t lane = 0; lane < task->channels; lane++)
        tac_read_biquad(task, lane, section, (double *)&b + lane, VEC_LANES);
    wide *states = (wide *)task->states + 2 * section;
    half first[] = {states[0].halves[0], states[0].halves[1]},
         second[] = {states[1].halves[0], states[1].halves[1]};
    for (wide *at = task->buffer, *end = at + frames; at < end; at++) {
        TAC_UNROLLED(h, 2)
            at->halves[h] = advance(&b, false, h, &first[h], &second[h], at->halves[h]);
    }
    states[0] = (wide){{first[0], first[1]}};
    states[1] = (wide){{second[0], second[1]}};
}

static void filter_biquads(const tac_filter_task *task) TAC_RT
{
    const tac_filter_operand *x = &task->x, *y = &task->y;
    wide *signal = task->buffer;
    for (int64_t first = 0; first < task->frames; first += TAC_FILTER_FRAMES) {
        int64_t frames = tac_min64(TAC_FILTER_FRAMES, task->frames - first);
        for (int64_t t = 0; t < frames; t++)
            signal[t] = load_channels((const float *)x->data + (first + t) * x->frame, x->channel,
                                      task->channels);
        for (int64_t k = 0; k < task->params->sections; k++)
            run_biquad(task, k, frames);
        for (int64_t t = 0; t < frames; t++)
            store_channels((float *)y->data + (first + t) * y->frame, y->channel, &signal[t],
                           task->channels);
    }
}

/* There is so little to do with each element that it reads them in the order of their memory. */
static void filter_decays(const tac_filter_task *task) TAC_RT
{
    const tac_filter_operand x = task->x, y = task->y, a = task->coefficients;
    int64_t channels = task->channels;
    bool varies = task->params->varies;
    double *fixed = task->buffer;
    for (int64_t i = 0; !varies && i < task->pitch; i++)
        fixed[i] = i < channels ? tac_filter_load(&a, i * a.channel) : 0;
    for (int64_t t = 0, frames = task->frames; t < frames; t++) {
        for (int64_t i = 0; i < channels; i += VEC_LANES) {
            int64_t count = tac_min64(VEC_LANES, channels - i);
            wide *state = (wide *)(task->states + i);
            wide decay = varies ? load_channels((const float *)a.data + t * a.frame + i * a.channel,
                                                a.channel, count)
                                : *(const wide *)(fixed + i);
            wide sum = load_channels((const float *)x.data + t * x.frame + i * x.channel, x.channel,
                                     count);
            TAC_UNROLLED(h, 2)
                state->halves[h] = sum.halves[h] += decay.halves[h] * state->halves[h];
            store_channels((float *)y.data + t * y.frame + i * y.channel, y.channel, &sum, count);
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

static int choose_variant(const tac_filter_params *params, const tac_view *operands,
                          int64_t channels)
{
    bool floats = operands[TAC_FILTER_X].dtype == TAC_F32;
    if (tac_has_biquads(params)) { /* Whichever takes fewer passes over the frames. */
        int64_t by_channel = channels * tac_ceil_div(params->sections, VEC_LANES),
                by_section = (params->sections + 1) * tac_ceil_div(channels, VEC_LANES);
        return floats && by_section < by_channel ? BIQUADS : CASCADE;
    }
    bool decays = params->iir.form == TAC_IIR_DECAY && params->sections == 1 &&
                  (!params->varies || operands[TAC_FILTER_COEFFICIENTS].dtype == TAC_F32);
    return decays && floats && channels > FEW_CHANNELS ? DECAYS : ONE_CHANNEL;
}

static void bind_iir(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const int64_t most_channels[] = {
        [ONE_CHANNEL] = 1, [CASCADE] = 1, [BIQUADS] = VEC_LANES, [DECAYS] = TAC_DECAY_CHANNELS};
    const tac_filter_params *params = step->params;
    const tac_view *result = &step->operands[TAC_FILTER_RESULT];
    tac_filter_plan *plan = tac_plan_of(step);
    tac_loops *loops = &plan->channels.loops;
    int axis = params->iir.axis;
    tac_plan_loops(loops, step->operands, TAC_FILTER_ALL, ~(1U << axis));
    tac_lengthen_stretches(loops);
    call->variant = choose_variant(params, step->operands, loops->sizes[0]);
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
