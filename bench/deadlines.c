/* What an average hides, for each amp capture in the audio processor at blocks of 64 frames: the
 * time to get ready, the worst block in 100,000, and the cost of a tail that decays to nothing. */
#include "support/harness.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <tactus/audio.h>
#include <tactus/io.h>

enum { BLOCK = 64, BLOCKS = 100000, TAIL_BLOCKS = 5000, ROUNDS = 5, NOISE_BLOCKS = 101 };

static tac_processor *get_ready(const char *path, double *rate)
{
    tac_error error;
    tac_model *model = tac_load(path, NULL, &error);
    if (!model)
        bench_fail("%s", error.message);
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    *rate = info.sample_rate > 0 ? info.sample_rate : 48000;

    tac_context *ctx =
        tac_compile(tac_model_graph(model),
                    TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = info.time_axis,
                                .prewarm = info.prewarm),
                    &error);
    tac_processor *processor = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .sample_rate = *rate, .max_block = BLOCK), NULL);
    if (!ctx || tac_processor_load(processor, ctx, NULL, &error) != TAC_OK)
        bench_fail("%s: %s", path, error.message);
    tac_context_free(ctx);
    tac_model_free(model);
    return processor;
}

/* Every round does the same work, so a block's least time is its own and not an interrupt's. */
static void time_blocks(tac_processor *processor, const float *noise, double *least_ns)
{
    float in[BLOCK], out[BLOCK], level = 0.5F;
    for (int block = 0; block < BLOCKS + TAIL_BLOCKS; block++) {
        if (block >= BLOCKS)
            level *= 0.97F; /* Through the denormals, and on to zero. */
        for (int i = 0; i < BLOCK; i++)
            in[i] = level * noise[block % NOISE_BLOCKS * BLOCK + i];
        double start = bench_now_ns();
        tac_status status = tac_processor_process(processor, out, in, BLOCK);
        least_ns[block] = fmin(least_ns[block], bench_now_ns() - start);
        if (status != TAC_OK)
            bench_fail("a block failed: %s", tac_status_text(status));
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure_file(const bench *b, const char *name, const char *path)
{
    float *noise = bench_random((size_t)NOISE_BLOCKS * BLOCK, 1);
    double *least_ns = bench_allocate(BLOCKS + TAIL_BLOCKS, sizeof *least_ns);
    for (int block = 0; block < BLOCKS + TAIL_BLOCKS; block++)
        least_ns[block] = INFINITY;
    double ready_ns = INFINITY, rate;
    for (int round = 0; round < ROUNDS; round++) {
        double start = bench_now_ns();
        tac_processor *processor = get_ready(path, &rate);
        ready_ns = fmin(ready_ns, bench_now_ns() - start);
        time_blocks(processor, noise, least_ns);
        tac_processor_free(processor);
    }
    qsort(least_ns, BLOCKS, sizeof *least_ns, by_value);
    qsort(least_ns + BLOCKS, TAIL_BLOCKS, sizeof *least_ns, by_value);

    double median = least_ns[BLOCKS / 2];
    bench_row row = {.table = "deadlines", .name = name};
    bench_time_cell(&row, "load, compile and prewarm", ready_ns);
    bench_time_cell(&row, "2 s of audio", median * 2 * rate / BLOCK);
    bench_time_cell(&row, "median block", median);
    bench_cell(&row, "worst in 100,000", "%.2fx", least_ns[BLOCKS - 1] / median);
    bench_cell(&row, "worst in a decaying tail", "%.2fx",
               least_ns[BLOCKS + TAIL_BLOCKS - 1] / median);
    bench_report(b, &row);
    free(least_ns);
    free(noise);
}

static void measure(bench *b, const char *name, const char *folder)
{
    char *pattern = bench_format("%s/model.*", folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        bench_fail("%s holds no capture", folder);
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
