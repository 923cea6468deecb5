/* What the amp tests need of `tactus audio`, whose libraries are not built for WebAssembly.
 *
 *     web_play MODEL IN.f32 OUT.f32 RATE BLOCK SIZE MODEL_RATE PREWARM [KNOB]...
 *
 * A block of 0 varies. The model's rate and the prewarm are as in tac_play_options. */
#include <stdio.h>
#include <stdlib.h>
#include <tactus/audio.h>
#include <tactus/io.h>

enum { MODEL = 1, IN, OUT, RATE, BLOCK, SIZE, MODEL_RATE, PREWARM, KNOBS };
enum { MOST_FRAMES = 1 << 18, LONGEST_BLOCK = 300 };

static void require(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

static tac_processor *start(int argc, char **argv)
{
    tac_error error;
    tac_processor *processor =
        tac_processor_new(TAC_OPTIONS(tac_processor_options,
                                      .sample_rate = strtod(argv[RATE], NULL), .no_fades = true),
                          &error);
    require(processor, error.message);
    for (int i = KNOBS; i < argc; i++)
        tac_processor_set_knob(processor, (size_t)(i - KNOBS), strtof(argv[i], NULL));

    tac_model *model =
        tac_load(argv[MODEL],
                 TAC_OPTIONS(tac_load_options, .slimming = 1 - strtof(argv[SIZE], NULL)), &error);
    require(model, error.message);
    const tac_play_options *how =
        TAC_OPTIONS(tac_play_options, .sample_rate = strtod(argv[MODEL_RATE], NULL),
                    .prewarm = strtoll(argv[PREWARM], NULL, 10));
    require(tac_processor_play(processor, tac_model_graph(model), how, &error) == TAC_OK,
            error.message);
    tac_model_free(model);
    return processor;
}

int main(int argc, char **argv)
{
    require(argc >= KNOBS, "too few arguments");
    tac_processor *processor = start(argc, argv);

    static float samples[MOST_FRAMES];
    FILE *in = fopen(argv[IN], "rb"), *out = fopen(argv[OUT], "wb");
    require(in && out, "cannot open the sound files");
    size_t frames = fread(samples, sizeof *samples, MOST_FRAMES, in);
    size_t latency = (size_t)tac_processor_latency(processor), end = frames + latency;
    require(end < MOST_FRAMES, "the sound is too long");

    size_t fixed = strtoul(argv[BLOCK], NULL, 10), block = 1;
    for (size_t at = 0; at < end; at += block) {
        block = fixed ? fixed : (block * 37 + 11) % LONGEST_BLOCK;
        block = block < end - at ? block : end - at;
        require(tac_processor_process(processor, samples + at, samples + at, block) == TAC_OK,
                "a block failed");
    }
    require(fwrite(samples + latency, sizeof *samples, frames, out) == frames && fclose(out) == 0,
            "cannot write the sound");
    fclose(in);
    tac_processor_free(processor);
    return 0;
}
