/* Loads an amp capture, streams it, and plays a block through the audio processor. */
#include "fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <tactus/audio.h>
#include <tactus/io.h>

enum { FRAMES = 40, MOST_PREWARM = 16 };

static void play(const tac_context *ctx)
{
    tac_processor *processor =
        tac_processor_new(TAC_OPTIONS(tac_processor_options, .max_block = FRAMES), NULL);
    const tac_play_options *briefly = TAC_OPTIONS(tac_play_options, .prewarm = MOST_PREWARM);
    if (tac_processor_load(processor, ctx, briefly, NULL) == TAC_OK) {
        float samples[FRAMES] = {1, -0.5F};
        tac_processor_process(processor, samples, samples, FRAMES);
        for (int i = 0; i < FRAMES; i++)
            if (!isfinite(samples[i]))
                abort();
    }
    tac_processor_free(processor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || data[0] != '{')
        return 0;
    float slimming = (float)(size % 3) / 2;
    tac_model *model =
        tac_load_memory(data, size, TAC_OPTIONS(tac_load_options, .slimming = slimming), NULL);
    if (!model)
        return 0;
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    tac_context *ctx =
        tac_compile(tac_model_graph(model),
                    TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = info.time_axis,
                                .prewarm = info.prewarm % MOST_PREWARM),
                    NULL);
    if (!ctx) /* Whatever loads must stream. */
        abort();
    play(ctx);
    tac_context_free(ctx);
    tac_model_free(model);
    return 0;
}
