/* Loops over samples, and delay lines, against the C loops that a plug-in's author would write. */
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK = 64, BLOCKS = 1024, SECOND = 48000, UNITS = 8, MOST_CHANNELS = 2 };

/* What a C loop keeps. */
typedef struct voice {
    float kept[UNITS];
    float *line;
    int size, at;
    float knob;
} voice;

typedef struct effect {
    const char *name;
    tac_value (*build)(tac_value x, tac_value knob, int longest);
    void (*play)(voice *v, const float *x, float *y);
    int channels, longest;
    float knob;
} effect;

static const float attack = 0.9F, release = 0.9995F, slope = -0.75F, feedback = 0.6F;
static float weights[UNITS + 2][UNITS];

static tac_value times(tac_value x, double factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

static tac_value carry_zeros(tac_loop loop, tac_value like)
{
    return tac_loop_carry(loop, tac_broadcast(tac_scalar(like, 0), tac_shape_of(like)));
}

static tac_value follow(tac_value level, tac_value envelope)
{
    tac_value pole = tac_select(tac_greater(level, envelope), tac_scalar(level, attack),
                                tac_scalar(level, release));
    return tac_add(level, tac_mul(pole, tac_sub(envelope, level)));
}

static float follow_in_c(float level, float envelope)
{
    return level + (level > envelope ? attack : release) * (envelope - level);
}

static tac_value gain(tac_value envelope, tac_value threshold)
{
    tac_value over = tac_max(tac_div(envelope, threshold), tac_scalar(envelope, 1));
    return tac_pow(over, tac_scalar(over, slope));
}

static tac_value follower(tac_value x, tac_value knob, int longest)
{
    (void)longest;
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 1));
    tac_value sample = tac_loop_each(loop, x, 1), envelope = carry_zeros(loop, sample);
    tac_value next = follow(tac_abs(sample), envelope);
    tac_loop_update(envelope, next);
    return tac_loop_join(loop, tac_mul(next, knob), 1);
}

static void follower_in_c(voice *v, const float *x, float *y)
{
    float envelope = v->kept[0];
    for (int i = 0; i < BLOCK; i++) {
        envelope = follow_in_c(fabsf(x[i]), envelope);
        y[i] = envelope * v->knob;
    }
    v->kept[0] = envelope;
}

static tac_value compressor(tac_value x, tac_value threshold, int longest)
{
    (void)longest;
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 1));
    tac_value sample = tac_loop_each(loop, x, 1), envelope = carry_zeros(loop, sample);
    tac_value next = follow(tac_abs(sample), envelope);
    tac_loop_update(envelope, next);
    return tac_loop_join(loop, tac_mul(sample, gain(next, threshold)), 1);
}

static tac_value compressor_by_frames(tac_value x, tac_value threshold, int longest)
{
    (void)longest;
    tac_value sample = tac_each_frame(x, 1);
    tac_value envelope = tac_state("envelope", tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(1, 1)));
    tac_value next = follow(tac_abs(sample), envelope);
    tac_state_update(envelope, next);
    return tac_join_frames(tac_mul(sample, gain(next, threshold)), 1);
}

static void compressor_in_c(voice *v, const float *x, float *y)
{
    float envelope = v->kept[0];
    for (int i = 0; i < BLOCK; i++) {
        envelope = follow_in_c(fabsf(x[i]), envelope);
        y[i] = envelope > v->knob ? x[i] * powf(envelope / v->knob, slope) : x[i];
    }
    v->kept[0] = envelope;
}

/* It listens to its own output, so all of it is on the feedback path. */
static tac_value feedback_compressor(tac_value x, tac_value threshold, int longest)
{
    (void)longest;
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 1));
    tac_value sample = tac_loop_each(loop, x, 1), envelope = carry_zeros(loop, sample);
    tac_value y = tac_mul(sample, gain(envelope, threshold));
    tac_loop_update(envelope, follow(tac_abs(y), envelope));
    return tac_loop_join(loop, y, 1);
}

static void feedback_compressor_in_c(voice *v, const float *x, float *y)
{
    float envelope = v->kept[0];
    for (int i = 0; i < BLOCK; i++) {
        y[i] = envelope > v->knob ? x[i] * powf(envelope / v->knob, slope) : x[i];
        envelope = follow_in_c(fabsf(y[i]), envelope);
    }
    v->kept[0] = envelope;
}

static tac_value ladder(tac_value x, tac_value cutoff, int longest)
{
    (void)longest;
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 1));
    tac_value y = tac_loop_each(loop, x, 1), stages[4];
    for (int k = 0; k < 4; k++)
        stages[k] = carry_zeros(loop, y);
    y = tac_tanh(tac_sub(y, times(stages[3], 2)));
    for (int k = 0; k < 4; k++) {
        y = tac_add(stages[k], tac_mul(cutoff, tac_sub(y, stages[k])));
        tac_loop_update(stages[k], y);
    }
    return tac_loop_join(loop, y, 1);
}

static void ladder_in_c(voice *v, const float *x, float *y)
{
    voice own = *v;
    for (int i = 0; i < BLOCK; i++) {
        float in = tanhf(x[i] - 2 * own.kept[3]);
        for (int k = 0; k < 4; k++)
            in = own.kept[k] += own.knob * (in - own.kept[k]);
        y[i] = in;
    }
    *v = own;
}

static tac_value rows_of_weights(tac_graph *g, int first, tac_shape shape)
{
    return tac_constant(g, tac_tensor_wrap(weights[first], TAC_F32, shape));
}

/* A leaky cell with a softsign, which no recurrent layer has. */
static tac_value cell(tac_value x, tac_value leak, int longest)
{
    (void)longest;
    tac_graph *g = x.graph;
    tac_loop loop = tac_loop_begin(g, tac_dim_of(x, 1));
    tac_value in = tac_mul(tac_loop_each(loop, x, 1), rows_of_weights(g, UNITS, TAC_SHAPE(UNITS)));
    tac_value hidden = carry_zeros(loop, in);
    tac_value sum = tac_add(in, tac_matmul(hidden, rows_of_weights(g, 0, TAC_SHAPE(UNITS, UNITS))));
    tac_value next =
        tac_add(tac_mul(hidden, leak), tac_div(sum, tac_add(tac_abs(sum), tac_scalar(x, 1))));
    tac_loop_update(hidden, next);
    return tac_loop_join(loop, tac_matmul(next, rows_of_weights(g, UNITS + 1, TAC_SHAPE(UNITS, 1))),
                         1);
}

static void cell_in_c(voice *v, const float *x, float *y)
{
    voice own = *v;
    for (int i = 0; i < BLOCK; i++) {
        float sums[UNITS], out = 0;
        for (int j = 0; j < UNITS; j++)
            sums[j] = x[i] * weights[UNITS][j];
        for (int k = 0; k < UNITS; k++)
            for (int j = 0; j < UNITS; j++)
                sums[j] += own.kept[k] * weights[k][j];
        for (int j = 0; j < UNITS; j++)
            own.kept[j] = own.kept[j] * own.knob + sums[j] / (fabsf(sums[j]) + 1);
        for (int j = 0; j < UNITS; j++)
            out += own.kept[j] * weights[UNITS + 1][j];
        y[i] = out;
    }
    *v = own;
}

static tac_value echo(tac_value x, tac_value frames, int longest)
{
    return tac_delay(x, frames, tac_scalar(x, feedback), longest, 1);
}

static float read_line(const voice *v, float frames)
{
    int whole = (int)frames, newer = v->at - whole;
    newer += newer < 0 ? v->size : 0;
    float near = v->line[newer], far = v->line[(newer ? newer : v->size) - 1];
    return near + (frames - (float)whole) * (far - near);
}

static void write_line(voice *v, float x)
{
    v->line[v->at] = x;
    v->at = v->at + 1 < v->size ? v->at + 1 : 0;
}

static void echo_in_c(voice *v, const float *x, float *y)
{
    voice own = *v;
    for (int i = 0; i < BLOCK; i++) {
        y[i] = read_line(&own, own.knob);
        write_line(&own, x[i] + feedback * y[i]);
    }
    *v = own;
}

/* The signal itself sweeps the time. */
static tac_value flanger(tac_value x, tac_value frames, int longest)
{
    return echo(x, tac_add(frames, times(x, 16)), longest);
}

static void flanger_in_c(voice *v, const float *x, float *y)
{
    voice own = *v;
    for (int i = 0; i < BLOCK; i++) {
        y[i] = read_line(&own, own.knob + 16 * x[i]);
        write_line(&own, x[i] + feedback * y[i]);
    }
    *v = own;
}

static const effect effects[] = {
    {"envelope follower", follower, follower_in_c, 1, 0, 2},
    {"compressor", compressor, compressor_in_c, 1, 0, 0.25F},
    {"compressor, stereo", compressor, compressor_in_c, 2, 0, 0.25F},
    {"compressor by tac_each_frame", compressor_by_frames, compressor_in_c, 1, 0, 0.25F},
    {"feedback compressor", feedback_compressor, feedback_compressor_in_c, 1, 0, 0.25F},
    {"ladder filter", ladder, ladder_in_c, 1, 0, 0.2F},
    {"cell of 8 units", cell, cell_in_c, 1, 0, 0.3F},
    {"echo, 1 s", echo, echo_in_c, 1, SECOND, SECOND - 0.25F},
    {"echo, 1 s, stereo", echo, echo_in_c, 2, SECOND, SECOND - 0.25F},
    {"echo, 20 s", echo, echo_in_c, 1, 20 * SECOND, SECOND - 0.25F},
    {"plucked string, 1 kHz", echo, echo_in_c, 1, 64, 47.5F},
    {"flanger", flanger, flanger_in_c, 1, 256, 100},
};

/* Each call plays the next block of a long signal, so that branches cannot be learnt. */
typedef struct player {
    const effect *e;
    tac_context *ctx; /* NULL for the C loop. */
    voice voices[MOST_CHANNELS];
    float *x, *y;
    tac_tensor args[3];
    size_t block;
} player;

static void play_block(void *user)
{
    player *p = user;
    size_t at = p->block++ % BLOCKS * BLOCK * (size_t)p->e->channels;
    p->args[0].data = p->y + at;
    p->args[1].data = p->x + at;
    if (p->ctx)
        tac_execute(p->ctx, p->args, 3);
    for (int c = 0; !p->ctx && c < p->e->channels; c++, at += BLOCK)
        p->e->play(&p->voices[c], p->x + at, p->y + at);
}

static tac_context *compile(const effect *e)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(e->channels, TAC_UPTO(BLOCK)));
    tac_output("y", e->build(x, tac_input(g, "knob", TAC_F32, TAC_SCALAR), e->longest));
    tac_error error;
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 1), &error);
    if (!ctx)
        app_fail("%s", error.message);
    tac_graph_free(g);
    return ctx;
}

static void compare(bench *b, const effect *e)
{
    size_t count = (size_t)e->channels * BLOCKS * BLOCK;
    float *x = bench_random(count, 1), knob = e->knob;
    tac_tensor block = tac_tensor_wrap(NULL, TAC_F32, TAC_SHAPE(e->channels, BLOCK));
    player players[2];
    for (int side = 0; side < 2; side++) {
        player *p = &players[side];
        *p = (player){e, side ? NULL : compile(e), .x = x, .y = bench_random(count, 2),
                      .args = {block, block, tac_tensor_wrap(&knob, TAC_F32, TAC_SCALAR)}};
        for (int c = 0; c < MOST_CHANNELS; c++)
            p->voices[c] = (voice){.line = app_allocate((size_t)e->longest + 2, sizeof(float)),
                                   .size = e->longest + 2,
                                   .knob = knob};
        for (int i = 0; i < BLOCKS; i++)
            play_block(p);
    }
    bool wrong = !(bench_error(players[0].y, players[1].y, count) < 1e-4);
    bench_side sides[] = {{"tactus", play_block, &players[0], .wrong = wrong},
                          {"C loop", play_block, &players[1], .wrong = false}};
    bench_compare(b, "loops", e->name, sides, 2, 0);

    for (player *p = players; p < players + 2; p++) {
        tac_context_free(p->ctx);
        for (int c = 0; c < MOST_CHANNELS; c++)
            free(p->voices[c].line);
        free(p->y);
    }
    free(x);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    float *random = bench_random(sizeof weights / sizeof(float), 3);
    for (size_t i = 0; i < sizeof weights / sizeof(float); i++)
        weights[i / UNITS][i % UNITS] = 0.2F * random[i];
    free(random);
    for (size_t i = 0; i < sizeof effects / sizeof *effects; i++)
        if (bench_wanted(&b, "loops", effects[i].name))
            compare(&b, &effects[i]);
    return b.status;
}
