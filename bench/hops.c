/* Models with a hop in the audio processor, on a 48 kHz host: the worst block against the mean,
 * with each hop's work done at once and with it spread. */
#include "denoiser.h"
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <tactus/audio.h>
#include <tactus/io.h>
#include <unistd.h>

enum { HOST_RATE = 48000, FRAMES = 15360, LARGEST_BLOCK = 128, ROUNDS = 25 };

typedef struct timing {
    double mean_ns, worst_ns;
    int64_t latency;
} timing;

/* Plays the noise twice, and times the second. Every round does the same work, so the least time of
 * each block leaves out interruptions. */
static void time_round(tac_processor *processor, const float *noise, size_t block, double *least)
{
    tac_processor_reset(processor);
    for (size_t at = 0; at < (size_t)2 * FRAMES; at += block) {
        float out[LARGEST_BLOCK];
        double start = app_now_ns();
        tac_status status = tac_processor_process(processor, out, noise + at % FRAMES, block);
        double ns = app_now_ns() - start, *kept = &least[at % FRAMES / block];
        if (status != TAC_OK)
            app_fail("a block failed: %s", tac_status_text(status));
        if (at >= FRAMES && (*kept == 0 || ns < *kept))
            *kept = ns;
    }
}

static timing time_blocks(const tac_graph *g, double model_rate, size_t block, bool spread)
{
    tac_error error;
    tac_processor *processor = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .sample_rate = HOST_RATE, .max_block = block), NULL);
    const tac_play_options *how =
        TAC_OPTIONS(tac_play_options, .sample_rate = model_rate, .spread = spread);
    if (tac_processor_play(processor, g, how, &error) != TAC_OK)
        app_fail("%s", error.message);

    size_t count = FRAMES / block;
    float *noise = bench_random(FRAMES, 1);
    double *least = app_allocate(count, sizeof *least);
    for (int round = 0; round < ROUNDS; round++)
        time_round(processor, noise, block, least);
    timing result = {.latency = tac_processor_latency(processor)};
    for (size_t i = 0; i < count; i++) {
        result.mean_ns += least[i] / (double)count;
        result.worst_ns = fmax(result.worst_ns, least[i]);
    }
    free(least);
    free(noise);
    tac_processor_free(processor);
    return result;
}

static void measure(const bench *b, const char *model_name, const tac_graph *g, size_t block)
{
    char *name = app_format("%s, block %zu", model_name, block);
    bench_row row = {.table = "hops", .name = name};
    if (bench_wanted(b, row.table, name)) {
        timing once = time_blocks(g, DENOISER_RATE, block, false);
        timing spread = time_blocks(g, DENOISER_RATE, block, true);
        bench_time_cell(&row, "mean block", once.mean_ns);
        bench_cell(&row, "worst", "%.1fx", once.worst_ns / once.mean_ns);
        bench_time_cell(&row, "mean, spread", spread.mean_ns);
        bench_cell(&row, "worst, spread", "%.2fx", spread.worst_ns / spread.mean_ns);
        bench_cell(&row, "latency, and spread", "%d, %d", (int)once.latency, (int)spread.latency);
        bench_report(b, &row);
    }
    free(name);
}

/* NULL if it is absent. */
static tac_model *load(const bench *b, const char *file)
{
    tac_error error;
    char *path = app_format("%s/%s", b->data, file);
    tac_model *model = NULL;
    if (access(path, R_OK) != 0)
        app_note("there is no %s", path);
    else if (!(model = tac_load(path, NULL, &error)))
        app_fail("%s", error.message);
    free(path);
    return model;
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    tac_model *model = load(&b, "models/gtcrn/model.onnx");
    tac_graph *denoiser = model ? denoiser_graph(tac_model_graph(model), TAC_ANY) : NULL;
    for (size_t block = 16; denoiser && block <= LARGEST_BLOCK; block *= 2)
        measure(&b, "GTCRN", denoiser, block);
    tac_graph_free(denoiser);
    tac_model_free(model);

    static const char *const networks[] = {"crepe", "ddsp", "rave", "stft_gru", "transformer"};
    for (size_t i = 0; i < sizeof networks / sizeof *networks; i++) {
        char *file = app_format("networks/%s/dynamo.onnx", networks[i]);
        if ((model = load(&b, file)))
            measure(&b, networks[i], tac_model_graph(model), 32);
        tac_model_free(model);
        free(file);
    }
    return b.status;
}
