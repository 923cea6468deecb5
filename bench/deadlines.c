/* What an average hides, for each amp capture in the audio processor at blocks of 64 frames: the
 * time to get ready, the worst block in 100,000, and the cost of a tail that decays to nothing. */
#include "support/harness.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <tactus/audio.h>
#include <tactus/io.h>

/* Blocks are timed in groups, each too short for the machine's speed to change much. */
enum { BLOCK = 64, GROUP = 100, GROUPS = 1000, TAIL_GROUPS = 50, MOST_ROUNDS = 10 };

/* The least over the rounds, which all do the same work: an interrupt does not come twice in one
 * place, and a spike that is the model's own does. */
typedef struct timings {
    double ready_ns;
    double block_share[GROUPS][GROUP];              /* Of its group's median. */
    double signal_ns[GROUPS], tail_ns[TAIL_GROUPS]; /* Each group's median. */
} timings;

static tac_processor *get_ready(const char *path, double *rate)
{
    tac_error error;
    tac_model *model = tac_load(path, NULL, &error);
    if (!model)
        app_fail("%s", error.message);
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    *rate = info.sample_rate > 0 ? info.sample_rate : 48000;

    tac_processor *processor = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .sample_rate = *rate, .max_block = BLOCK), NULL);
    if (tac_processor_play(processor, tac_model_graph(model), NULL, &error) != TAC_OK)
        app_fail("%s: %s", path, error.message);
    tac_model_free(model);
    return processor;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts them. */
static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

/* Fills in each block's time, and returns their median. */
static double time_group(tac_processor *processor, const float *noise, float level, double *ns)
{
    double sorted[GROUP];
    for (int block = 0; block < GROUP; block++) {
        float samples[BLOCK];
        for (int i = 0; i < BLOCK; i++)
            samples[i] = level * noise[block * BLOCK + i];
        double start = app_now_ns();
        tac_status status = tac_processor_process(processor, samples, samples, BLOCK);
        sorted[block] = ns[block] = app_now_ns() - start;
        if (status != TAC_OK)
            app_fail("a block failed: %s", tac_status_text(status));
    }
    return median_of(sorted, GROUP);
}

static void keep_least(double *least, double value)
{
    *least = *least > 0 ? fmin(*least, value) : value;
}

static void time_round(const char *path, const float *noise, timings *least, double *rate)
{
    double start = app_cpu_ns();
    tac_processor *processor = get_ready(path, rate);
    keep_least(&least->ready_ns, app_cpu_ns() - start);

    double ns[GROUP];
    for (int group = 0; group < GROUPS; group++) {
        double median = time_group(processor, noise, 0.5F, ns);
        keep_least(&least->signal_ns[group], median);
        for (int block = 0; block < GROUP; block++)
            keep_least(&least->block_share[group][block], ns[block] / median);
    }
    /* Down through the denormals, and on to zero. */
    for (int group = 0; group < TAIL_GROUPS; group++)
        keep_least(&least->tail_ns[group],
                   time_group(processor, noise, ldexpf(1, -4 * (group + 1)), ns));
    tac_processor_free(processor);
}

static double worst_share(const timings *least)
{
    double worst = 0;
    for (int group = 0; group < GROUPS; group++)
        for (int block = 0; block < GROUP; block++)
            worst = fmax(worst, least->block_share[group][block]);
    return worst;
}

static void measure_file(const bench *b, const char *name, const char *path)
{
    float *noise = bench_random((size_t)GROUP * BLOCK, 1);
    timings *least = app_allocate(1, sizeof *least);
    double rate, worst = INFINITY, worst_tail = 0;
    /* Another round can only lower the figures, so once they are low there is no need for one. */
    for (int round = 0; round < MOST_ROUNDS && worst > 1.2; round++) {
        time_round(path, noise, least, &rate);
        worst = worst_share(least);
    }
    for (int group = 0; group < TAIL_GROUPS; group++)
        worst_tail = fmax(worst_tail, least->tail_ns[group]);

    double median = median_of(least->signal_ns, GROUPS);
    bench_row row = {.table = "deadlines", .name = name};
    bench_time_cell(&row, "load, compile and prewarm", least->ready_ns);
    bench_time_cell(&row, "2 s of audio", median * 2 * rate / BLOCK);
    bench_time_cell(&row, "median block", median);
    bench_cell(&row, "worst in 100,000, to the 100 around it", "%.2fx", worst);
    bench_cell(&row, "slowest part of a decaying tail", "%.2fx", worst_tail / median);
    bench_report(b, &row);
    free(least);
    free(noise);
}

static void measure(bench *b, const char *name, const char *folder)
{
    char *pattern = app_format("%s/model.*", folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        app_fail("%s holds no capture", folder);
    if (bench_wanted(b, "deadlines", name))
        measure_file(b, name, found.gl_pathv[0]);
    globfree(&found);
    free(pattern);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    bench_each_folder(&b, "amps", measure);
    return b.status;
}
