/* Long filters by FFT: against the plain convolution, which precise_math keeps, and against
 * zita-convolver where it is installed. */
#include "peers/zita.h"
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>

/* A round is as long as the largest partition, so all rounds do the same work in each block. */
enum { ROUND = 32768, TURNS = 20, PLAIN_FRAMES = 1024 };

typedef struct layer {
    const char *name;
    int64_t taps, channels, groups;
    int64_t block; /* ROUND is offline. */
} layer;

static const layer layers[] = {
    {"2,048 taps, block 64", 2048, 1, 1, 64},
    {"70,001 taps, block 64", 70001, 1, 1, 64},
    {"70,001 taps, block 16", 70001, 1, 1, 16},
    {"70,001 taps, offline", 70001, 1, 1, ROUND},
    {"480,000 taps, block 64", 480000, 1, 1, 64},
    {"2,048 taps, 16 channels, block 64", 2048, 16, 16, 64},
    {"1,024 taps, 8 channels to 8, block 64", 1024, 8, 1, 64},
};

/* One way to play a layer. Each block of the signal lies together, as [channels, block]. */
typedef struct player {
    const layer *layer;
    tac_context *ctx;
    zita *peer;
    float *out;
    double *least_ns; /* For each block of a round. */
} player;

static player new_player(const layer *l)
{
    return (player){l, .out = app_allocate((size_t)(l->channels * ROUND), sizeof(float)),
                    .least_ns = app_allocate((size_t)(ROUND / l->block), sizeof(double))};
}

static player new_context(const layer *l, const float *taps, bool plain)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, l->channels, TAC_UPTO(l->block)));
    tac_shape shape = TAC_SHAPE(l->channels, l->channels / l->groups, l->taps);
    tac_value filter = tac_constant(g, tac_tensor_wrap(taps, TAC_F32, shape));
    tac_conv_options causal = {sizeof causal, .padding = TAC_PADDING_CAUSAL, .groups = l->groups};
    tac_output("y", tac_conv(x, tac_reverse(filter, TAC_AXES(2)), &causal));
    tac_compile_options how = {sizeof how, .precise_math = plain, .streaming = l->block < ROUND,
                               .time_axis = 2};
    tac_error error;
    player p = new_player(l);
    p.ctx = tac_compile(g, &how, &error);
    if (!p.ctx)
        app_fail("%s: %s", l->name, error.message);
    tac_graph_free(g);
    return p;
}

static void play_block(const player *p, float *out, const float *in)
{
#ifdef BENCH_ZITA
    if (p->peer) {
        zita_process(p->peer, out, in);
        return;
    }
#endif
    tac_shape shape = TAC_SHAPE(1, p->layer->channels, p->layer->block);
    tac_tensor args[] = {tac_tensor_wrap(out, TAC_F32, shape), tac_tensor_wrap(in, TAC_F32, shape)};
    bench_execute(&(bench_call){p->ctx, args, 2});
}

/* An interrupt does not come twice in one place, and a spike that is the filter's own does. */
static void play_round(const player *p, const float *in, int64_t frames)
{
    int64_t floats = p->layer->channels * p->layer->block;
    double start = app_now_ns();
    for (int64_t i = 0; i * p->layer->block < frames; i++) {
        play_block(p, p->out + i * floats, in + i * floats);
        double end = app_now_ns();
        p->least_ns[i] = p->least_ns[i] > 0 ? fmin(p->least_ns[i], end - start) : end - start;
        start = end;
    }
}

typedef struct summary {
    double frame_ns, worst_share;
} summary;

/* It frees the player. */
static summary finish(player *p)
{
    double total = 0, worst = 0, blocks = 0;
    for (int64_t i = 0; i < ROUND / p->layer->block; i++) {
        total += p->least_ns[i];
        worst = fmax(worst, p->least_ns[i]);
        blocks += p->least_ns[i] > 0;
    }
#ifdef BENCH_ZITA
    zita_free(p->peer);
#endif
    tac_context_free(p->ctx);
    free(p->out);
    free(p->least_ns);
    return (summary){total / blocks / (double)p->layer->block, worst / (total / blocks)};
}

/* Of the first channel's last frames, against sums in double. The input repeats
 * with each round. */
static double error_of(const player *p, const float *taps, const float *in)
{
    enum { CHECKED = 64 };
    const layer *l = p->layer;
    float got[CHECKED], want[CHECKED];
    for (int64_t i = 0, t = ROUND - CHECKED; i < CHECKED; i++, t++) {
        double sum = 0;
        for (int64_t k = 0; k < l->taps && (l->block < ROUND || k <= t); k++) {
            int64_t then = (t - k) & (ROUND - 1);
            const float *x = in + then / l->block * l->block * l->channels + then % l->block;
            for (int64_t c = 0; c < l->channels / l->groups; c++)
                sum += (double)taps[c * l->taps + k] * x[c * l->block];
        }
        got[i] = p->out[t / l->block * l->block * l->channels + t % l->block];
        want[i] = (float)sum;
    }
    return bench_error(got, want, CHECKED);
}

static void measure(bench *b, const layer *l)
{
    float *taps = bench_random((size_t)(l->channels * l->channels / l->groups * l->taps), 1);
    float *in = bench_random((size_t)(l->channels * ROUND), 2);
    player plain = new_context(l, taps, true), sides[3];
    size_t count = 0;
    sides[count++] = new_context(l, taps, false);
#ifdef BENCH_ZITA
    for (size_t largest = ZITA_BLOCK;
         l->channels == 1 && l->block == ZITA_BLOCK && l->taps < 100000 && count < 3; count++) {
        sides[count] = new_player(l);
        sides[count].peer = zita_new(taps, (size_t)l->taps, largest);
        largest = l->taps > 8192 ? 4096 : 512;
    }
#endif
    /* A turn's first round refills the caches. */
    for (int turn = 0; turn < TURNS; turn++) {
        for (size_t i = 0; i < count; i++) {
            play_round(&sides[i], in, ROUND);
            play_round(&sides[i], in, ROUND);
        }
        if (l->block < ROUND || turn < 2)
            play_round(&plain, in, PLAIN_FRAMES);
    }

    static const char *const headings[][2] = {{"tactus, a frame", "worst block to mean"},
                                              {"zita, one size", "its worst"},
                                              {"zita, a ladder of sizes", "the ladder's worst"}};
    bench_row row = {.table = "long-filters", .name = l->name};
    double plain_ns = finish(&plain).frame_ns;
    for (size_t i = 0; i < count; i++) {
        double error = error_of(&sides[i], taps, in);
        summary s = finish(&sides[i]);
        if (!(error < 1e-5)) {
            bench_cell(&row, headings[i][0], "wrong output");
            b->status |= i == 0;
            continue;
        }
        bench_time_cell(&row, headings[i][0], s.frame_ns);
        bench_cell(&row, headings[i][1], "%.2fx", s.worst_share);
        if (i == 0) {
            bench_cell(&row, "error", "%.0f dB", 20 * log10(error));
            bench_cell(&row, "speed against plain", "%.1fx", plain_ns / s.frame_ns);
        }
    }
    bench_report(b, &row);
    free(taps);
    free(in);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    for (size_t i = 0; i < sizeof layers / sizeof *layers; i++)
        if (bench_wanted(&b, "long-filters", layers[i].name))
            measure(&b, &layers[i]);
    return b.status;
}
