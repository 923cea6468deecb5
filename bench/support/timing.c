#include "support/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SAMPLES = 1 << 20, FEWEST_TURNS = 5 };
static const double sample_ns = 2e3, turn_ns = 3e6;

typedef struct samples {
    double *ns;
    size_t count, batch;
} samples;

static double now_ns(const bench *b, const bench_side *side)
{
    return side->clock_ns ? *side->clock_ns : b->busy ? app_cpu_ns() : app_now_ns();
}

static double time_batch(const bench *b, const bench_side *side, size_t batch)
{
    double start = now_ns(b, side);
    for (size_t i = 0; i < batch; i++)
        side->run(side->user);
    return now_ns(b, side) - start;
}

static size_t choose_batch(const bench *b, const bench_side *side)
{
    size_t batch = 1;
    while (fmin(time_batch(b, side, batch), time_batch(b, side, batch)) < sample_ns)
        batch *= 2;
    return batch;
}

/* The first call of a turn is not counted: it refills the caches that the other sides emptied. */
static void take_turn(const bench *b, const bench_side *side, samples *s)
{
    side->run(side->user);
    for (double spent = 0; spent < turn_ns && s->count < MOST_SAMPLES;) {
        double ns = time_batch(b, side, s->batch);
        s->ns[s->count++] = ns / (double)s->batch;
        spent += ns;
    }
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void bench_time(const bench *b, bench_side *sides, size_t count)
{
    samples *all = app_allocate(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] =
            (samples){app_allocate(MOST_SAMPLES, sizeof(double)), 0, choose_batch(b, &sides[i])};

    double start = app_now_ns(), cpu_start = app_cpu_ns();
    double end = start + b->seconds * 1e9 * (double)count;
    for (int turn = 0; turn < FEWEST_TURNS || app_now_ns() < end; turn++)
        for (size_t i = 0; i < count; i++)
            take_turn(b, &sides[i], &all[i]);
    double cpu_ns = app_cpu_ns() - cpu_start;
    for (size_t i = 0; i < count; i++)
        cpu_ns += sides[i].clock_ns ? *sides[i].clock_ns : 0;
    double share = cpu_ns / (app_now_ns() - start);
    if (share < 0.9 && !b->busy)
        fprintf(stderr, "the next row had only %.0f%% of a core: distrust its medians\n",
                100 * share);

    for (size_t i = 0; i < count; i++) {
        samples s = all[i];
        qsort(s.ns, s.count, sizeof *s.ns, compare);
        sides[i].best_ns = s.ns[0];
        sides[i].median_ns = s.ns[s.count / 2];
        sides[i].p999_ns = s.ns[(size_t)ceil(0.999 * (double)s.count) - 1];
        free(s.ns);
    }
    free(all);
}
