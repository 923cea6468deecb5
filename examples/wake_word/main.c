/* Says when a sound file has a wake word, by a TFLite model of microWakeWord
 * (github.com/esphome/micro-wake-word-models). */
#include "app/messages.h"
#include "app/sound.h"
#include "listener.h"

#include <tactus/io.h>

enum { BLOCK = 256, MOST_STEPS = BLOCK / LISTENER_HOP + 1 };
static const float cutoff = 0.97F;

static tac_context *compile_listener(const char *path)
{
    tac_error error;
    tac_model *model = tac_load(path, NULL, &error);
    if (!model)
        app_fail("%s", error.message);

    tac_graph *g = listener_graph(tac_model_graph(model), TAC_UPTO(BLOCK));
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 1), &error);
    tac_graph_free(g);
    tac_model_free(model);
    if (!ctx)
        app_fail("%s does not fit as a microWakeWord model: %s", path, error.message);
    return ctx;
}

/* What an audio callback would do. Most blocks give no step, so ask how many are coming. */
static int64_t listen_to(tac_context *ctx, const float *samples, int64_t count, float *chances)
{
    tac_shape given = TAC_SHAPE(1, count), coming;
    tac_status status = tac_output_shapes(ctx, &given, 1, &coming, 1);
    const tac_tensor args[] = {tac_tensor_wrap(chances, TAC_F32, coming),
                               tac_tensor_wrap(samples, TAC_F32, given)};
    if (status != TAC_OK || (status = tac_execute(ctx, args, 2)) != TAC_OK)
        app_fail("%s", tac_status_text(status));
    return coming.dims[1];
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: wake_word MODEL.tflite SOUND\n", stderr);
        return 2;
    }
    app_sound in = app_sound_open(argv[2]);
    if (in.info.samplerate != LISTENER_RATE || in.info.channels != 1)
        app_fail("%s has %d channels at %d Hz, but the model takes one at %d Hz. Convert it first.",
                 in.path, in.info.channels, in.info.samplerate, LISTENER_RATE);
    tac_context *ctx = compile_listener(argv[1]);

    float samples[BLOCK], chances[MOST_STEPS] = {0};
    bool was_awake = false;
    for (size_t count; (count = app_sound_read(&in, samples, BLOCK)) > 0;) {
        int64_t steps = listen_to(ctx, samples, (int64_t)count, chances);
        for (int64_t i = 0; i < steps; i++) {
            if (chances[i] > cutoff && !was_awake)
                printf("wake word at %.2f s\n", (double)in.done / LISTENER_RATE);
            was_awake = chances[i] > cutoff;
        }
    }
    app_sound_close(&in);
    tac_context_free(ctx);
    return 0;
}
