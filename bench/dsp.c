/* Recursive filters in a stream, against the loop that one would write in C, at block 64. */
#include "base/random.h"
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 64, CHECKED_BLOCKS = 1000, MOST_KNOBS = 32 };

/* One block, as the plain loop sees it. */
typedef struct block {
    float *out;
    const float *in; /* Both [channels, BLOCK]. */
    const float *knobs;
    void *state; /* Starts as zeros. */
    int channels;
} block;

typedef struct effect {
    const char *name;
    int channels;
    tac_value (*build)(tac_value x, tac_value knobs); /* Of [channels, time] and [MOST_KNOBS]. */
    void (*plainly)(void *block);
    size_t state_bytes;
    const float *knobs; /* MOST_KNOBS of them, or NULL. */
} effect;

enum { SECTIONS = 5 };

static const float sections[MOST_KNOBS] = {
    0.98F,  -1.93F, 0.951F, 1,      -1.94F, 0.944F, 1.02F,  -1.85F, 0.86F, 1,
    -1.85F, 0.88F,  0.95F,  -1.55F, 0.76F,  1,      -1.55F, 0.71F,  1.1F,  -0.9F,
    0.4F,   1,      -0.9F,  0.5F,   0.4F,   0.8F,   0.4F,   1,      0.37F, 0.2F};

static tac_value fixed_biquads(tac_value x, tac_value knobs)
{
    tac_tensor rows = tac_tensor_wrap(sections, TAC_F32, TAC_SHAPE(SECTIONS, 6));
    return tac_iir_cascade(x, tac_constant(knobs.graph, rows), -1);
}

static tac_value given_biquads(tac_value x, tac_value knobs)
{
    tac_value rows = tac_narrow(knobs, 0, 0, SECTIONS * 6);
    return tac_iir_cascade(x, tac_reshape(rows, TAC_SHAPE(SECTIONS, 6)), -1);
}

static inline void filter(const block *b, const float *rows, int count)
{
    for (int channel = 0; channel < b->channels; channel++) {
        float s[SECTIONS][2], *kept = (float *)b->state + channel * 2 * SECTIONS;
        memcpy(s, kept, sizeof s);
        for (int t = channel * BLOCK; t < (channel + 1) * BLOCK; t++) {
            float x = b->in[t];
            for (int k = 0; k < count; k++) {
                const float *c = rows + 6 * k;
                float y = c[0] * x + s[k][0];
                s[k][0] = c[1] * x + s[k][1] - c[4] * y;
                s[k][1] = c[2] * x - c[5] * y;
                x = y;
            }
            b->out[t] = x;
        }
        memcpy(kept, s, sizeof s);
    }
}

static void biquads_plainly(void *user)
{
    const block *b = user;
    filter(b, b->knobs, SECTIONS);
}

enum { EXPORTED = 3 };

static tac_value scaled(tac_value x, float factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

/* As PyTorch's exporters give them: for each section a convolution, and a loop for its poles. */
static tac_value exported_biquads(tac_value x, tac_value knobs)
{
    tac_value rest = tac_broadcast(tac_scalar(knobs, 0), TAC_SHAPE(1, 1, 1));
    x = tac_unsqueeze(x, TAC_AXES(0));
    for (const float *c = sections; c < sections + 6 * EXPORTED; c += 6) {
        tac_tensor taps = tac_tensor_wrap((float[]){c[2], c[1], c[0]}, TAC_F32, TAC_SHAPE(1, 1, 3));
        x = tac_conv(tac_pad(x, TAC_SHAPE(0, 0, 2), TAC_SHAPE(0, 0, 0), NULL),
                     tac_constant(x.graph, taps), NULL);
        tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 2));
        tac_value old = tac_loop_carry(loop, rest), older = tac_loop_carry(loop, rest);
        tac_value y =
            tac_sub(tac_sub(tac_loop_each(loop, x, 2), scaled(old, c[4])), scaled(older, c[5]));
        tac_loop_update(old, y);
        tac_loop_update(older, old);
        x = tac_loop_join(loop, y, 2);
    }
    return tac_squeeze(x, TAC_AXES(0));
}

static void exported_plainly(void *user)
{
    const block *b = user;
    filter(b, b->knobs, EXPORTED);
}

/* Each band's frequency, then each Q, then each gain. */
static const float bands[MOST_KNOBS] = {0.01F, 0.02F, 0.05F, 0.1F, 0.2F, 1,  2, 0.7F,
                                        3,     1,     6,     -4,   3,    -9, 2};

static tac_value equaliser(tac_value x, tac_value knobs)
{
    for (int k = 0; k < SECTIONS; k++)
        x = tac_biquad(x, TAC_PEAK, tac_narrow(knobs, 0, k, 1),
                       tac_narrow(knobs, 0, SECTIONS + k, 1),
                       tac_narrow(knobs, 0, 2 * SECTIONS + k, 1), -1);
    return x;
}

static void equaliser_plainly(void *user)
{
    const block *b = user;
    float rows[SECTIONS * 6];
    for (int k = 0; k < SECTIONS; k++) {
        float angle = 2 * (float)M_PI * b->knobs[k], twice_cosine = 2 * cosf(angle),
              alpha = sinf(angle) / (2 * b->knobs[SECTIONS + k]),
              root = powf(10, b->knobs[2 * SECTIONS + k] / 40), a0 = 1 + alpha / root;
        const float row[] = {1 + alpha * root, -twice_cosine,   1 - alpha * root, a0,
                             -twice_cosine,    1 - alpha / root};
        for (int i = 0; i < 6; i++)
            rows[6 * k + i] = row[i] / a0;
    }
    filter(b, rows, SECTIONS);
}

/* The signal sweeps its own low-pass filter. */
static tac_value swept(tac_value x, tac_value knobs)
{
    (void)knobs;
    tac_value frequency = tac_add(tac_mul(x, tac_scalar(x, 0.04)), tac_scalar(x, 0.05));
    return tac_biquad(x, TAC_LOW_PASS, frequency, tac_scalar(x, 2), (tac_value){0}, -1);
}

static void swept_plainly(void *user)
{
    const block b = *(block *)user;
    float *kept = b.state, s0 = kept[0], s1 = kept[1];
    for (int t = 0; t < BLOCK; t++) {
        float g = tanf((float)M_PI * (b.in[t] * 0.04F + 0.05F));
        float band = (s0 + g * (b.in[t] - s1)) / (1 + g * (g + 0.5F)), low = s1 + g * band;
        s0 = 2 * band - s0;
        s1 = 2 * low - s1;
        b.out[t] = low;
    }
    kept[0] = s0;
    kept[1] = s1;
}

enum { POLES = 16 };

static tac_value smoothers(tac_value x, tac_value knobs)
{
    tac_value column = tac_reshape(tac_narrow(knobs, 0, 0, POLES), TAC_SHAPE(POLES, 1));
    return tac_linear_recurrence(x, column, (tac_value){0}, -1);
}

static void smoothers_plainly(void *user)
{
    const block b = *(block *)user;
    float *kept = b.state;
    for (int channel = 0; channel < POLES; channel++) {
        float y = kept[channel], decay = b.knobs[channel];
        for (int t = channel * BLOCK; t < (channel + 1) * BLOCK; t++)
            b.out[t] = y = decay * y + b.in[t];
        kept[channel] = y;
    }
}

static const float decays[MOST_KNOBS] = {0.9F, 0.8F, 0.7F, 0.6F, -0.9F, -0.8F, -0.7F, -0.6F,
                                         0.5F, 0.4F, 0.3F, 0.2F, -0.5F, -0.4F, -0.3F, -0.2F};

/* Sources. */

static tac_value phase(tac_value x, tac_value knobs)
{
    (void)knobs;
    return tac_phase(x, -1);
}

static void phase_plainly(void *user)
{
    const block b = *(block *)user;
    double cycle = *(double *)b.state;
    for (int t = 0; t < BLOCK; t++) {
        b.out[t] = (float)cycle;
        cycle += b.in[t];
        cycle -= floor(cycle);
    }
    *(double *)b.state = cycle;
}

static tac_value dither(tac_value x, tac_value knobs)
{
    (void)knobs;
    return tac_add(x, tac_uniform_noise(x, 0, 1, 1));
}

static void dither_plainly(void *user)
{
    const block b = *(block *)user;
    uint64_t *frames = b.state, pace = tac_random_pace(1);
    for (uint64_t t = 0, counter = tac_random_key(1) + *frames * pace; t < BLOCK; t++)
        b.out[t] = b.in[t] + tac_first_uniform(tac_scramble(counter + t * pace));
    *frames += BLOCK;
}

/* Oversampling. */

enum { FACTOR = 4, SLOW_PAST = 64, FAST_PAST = SLOW_PAST * FACTOR };

typedef struct oversampler {
    float slow[SLOW_PAST + BLOCK], fast[FAST_PAST + BLOCK * FACTOR];
} oversampler;

static float low_pass[FAST_PAST + FACTOR];

/* It leaves its filter's response to an impulse for the plain loop. */
static tac_value oversampled(tac_value x, tac_value knobs)
{
    static const float impulse[SLOW_PAST + 1] = {[SLOW_PAST / 2] = 1};
    tac_tensor data = tac_tensor_wrap(impulse, TAC_F32, TAC_SHAPE(SLOW_PAST + 1));
    if (tac_known_data(tac_upsample(tac_constant(knobs.graph, data), FACTOR, 0), &data))
        memcpy(low_pass, data.data, sizeof low_pass);
    return tac_downsample(tac_tanh(tac_upsample(x, FACTOR, -1)), FACTOR, -1);
}

/* Polyphase, with the frames innermost so that the compiler can use vectors. */
static void oversampled_plainly(void *user)
{
    const block b = *(block *)user;
    oversampler *o = b.state;
    memcpy(o->slow + SLOW_PAST, b.in, sizeof(float[BLOCK]));
    for (int p = 0; p < FACTOR; p++) {
        float sums[BLOCK] = {0};
        for (int k = 0; k <= SLOW_PAST; k++)
            for (int t = 0; t < BLOCK; t++)
                sums[t] += low_pass[k * FACTOR + p] * o->slow[SLOW_PAST + t - k];
        for (int t = 0; t < BLOCK; t++)
            o->fast[FAST_PAST + t * FACTOR + p] = tanhf(sums[t]);
    }
    float sums[BLOCK] = {0};
    for (int k = 0; k <= FAST_PAST; k++)
        for (int t = 0; t < BLOCK; t++)
            sums[t] += low_pass[k] / FACTOR * o->fast[t * FACTOR + k];
    memcpy(b.out, sums, sizeof sums);
    memmove(o->slow, o->slow + BLOCK, sizeof(float[SLOW_PAST]));
    memmove(o->fast, o->fast + (ptrdiff_t)BLOCK * FACTOR, sizeof(float[FAST_PAST]));
}

static const effect effects[] = {
    {"five biquads", 1, fixed_biquads, biquads_plainly, sizeof(float[SECTIONS][2]), sections},
    {"five biquads, from an input", 1, given_biquads, biquads_plainly, sizeof(float[SECTIONS][2]),
     sections},
    {"five biquads, 8 channels", 8, fixed_biquads, biquads_plainly, sizeof(float[8][SECTIONS][2]),
     sections},
    {"three biquads, as exported", 1, exported_biquads, exported_plainly,
     sizeof(float[SECTIONS][2]), sections},
    {"five peaks, designed from knobs", 1, equaliser, equaliser_plainly, sizeof(float[SECTIONS][2]),
     bands},
    {"a low-pass, designed each sample", 1, swept, swept_plainly, sizeof(float[2]), NULL},
    {"one pole, 16 channels", POLES, smoothers, smoothers_plainly, sizeof(float[POLES]), decays},
    {"a phase", 1, phase, phase_plainly, sizeof(double), NULL},
    {"uniform noise", 1, dither, dither_plainly, sizeof(uint64_t), NULL},
    {"tanh, oversampled by 4", 1, oversampled, oversampled_plainly, sizeof(oversampler), NULL},
};

static tac_context *compile_effect(const effect *e)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(e->channels, TAC_UPTO(BLOCK)));
    tac_output("y", e->build(x, tac_input(g, "knobs", TAC_F32, TAC_SHAPE(MOST_KNOBS))));
    tac_error error;
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 1), &error);
    if (!ctx)
        app_fail("%s: %s", e->name, error.message);
    tac_graph_free(g);
    return ctx;
}

static void compare(bench *b, const effect *e)
{
    static const float no_knobs[MOST_KNOBS];
    size_t count = (size_t)e->channels * BLOCK;
    float *in = bench_random(count, 1), *ours = app_allocate(count, sizeof *ours);
    block plain = {app_allocate(count, sizeof *ours), in, e->knobs ? e->knobs : no_knobs,
                   app_allocate(e->state_bytes, 1), e->channels};
    tac_shape shape = TAC_SHAPE(e->channels, BLOCK);
    tac_tensor args[] = {tac_tensor_wrap(ours, TAC_F32, shape), tac_tensor_wrap(in, TAC_F32, shape),
                         tac_tensor_wrap(plain.knobs, TAC_F32, TAC_SHAPE(MOST_KNOBS))};
    bench_call call = {compile_effect(e), args, 3};
    bench_side sides[] = {{.name = "tactus", .run = bench_execute, .user = &call},
                          {.name = "C loop", .run = e->plainly, .user = &plain}};

    for (int i = 0; i < CHECKED_BLOCKS; i++) {
        bench_execute(&call);
        e->plainly(&plain);
    }
    sides[0].wrong = !(bench_error(ours, plain.out, count) < 1e-4);
    bench_compare(b, "dsp", e->name, sides, 2, 0);
    tac_context_free(call.ctx);
    free(plain.state);
    free(plain.out);
    free(ours);
    free(in);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    for (size_t i = 0; i < sizeof effects / sizeof *effects; i++)
        if (bench_wanted(&b, "dsp", effects[i].name))
            compare(&b, &effects[i]);
    return b.status;
}
