/* Cleans speech with GTCRN (github.com/Xiaobin-Rong/gtcrn), a model that takes one frame of a
 * spectrum and its own state. */
#include "app/messages.h"
#include "app/output.h"
#include "app/sound.h"
#include "denoiser.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

enum { RATE = DENOISER_RATE, HOP = DENOISER_HOP, BLOCK = 160 };

static tac_context *compile_denoiser(const char *path)
{
    tac_error error;
    tac_model *model = tac_load(path, NULL, &error);
    if (!model)
        app_fail("%s", error.message);

    tac_graph *g = denoiser_graph(tac_model_graph(model), TAC_UPTO(BLOCK));
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 1), &error);
    tac_graph_free(g);
    tac_model_free(model);
    if (!ctx)
        app_fail("%s does not fit as a GTCRN model: %s", path, error.message);
    return ctx;
}

typedef struct stream {
    tac_context *ctx;
    app_sound *in;
    app_sound_writer *out;
    int64_t position; /* In the file, of the next sample that the graph gives. */
} stream;

/* What an audio callback would do. The graph gives whole hops, so ask how much is coming. */
static void feed_block(stream *s, const float *samples, int64_t count)
{
    float clean[BLOCK + HOP];
    tac_shape given = TAC_SHAPE(1, count), coming;
    tac_status status = tac_output_shapes(s->ctx, &given, 1, &coming, 1);
    const tac_tensor args[] = {tac_tensor_wrap(clean, TAC_F32, coming),
                               tac_tensor_wrap(samples, TAC_F32, given)};
    if (status != TAC_OK || (status = tac_execute(s->ctx, args, 2)) != TAC_OK)
        app_fail("%s", tac_status_text(status));

    /* Keep what lies within the file. */
    int64_t first = s->position < 0 ? -s->position : 0, end = s->in->done - s->position;
    if (end > coming.dims[1])
        end = coming.dims[1];
    if (first < end)
        app_sound_write(s->out, clean + first, (size_t)(end - first));
    s->position += coming.dims[1];
}

static void feed(stream *s, const float *samples, int64_t count)
{
    for (int64_t at = 0; at < count; at += BLOCK)
        feed_block(s, samples + at, count - at < BLOCK ? count - at : BLOCK);
}

/* The model was trained on files reflected by a hop at each end. A reflection needs the future, so
 * it is made here, outside the graph. */
static void denoise(stream *s)
{
    enum { KEPT = HOP + 1 };
    float recent[KEPT + BLOCK] = {0}, mirror[HOP], silence[HOP] = {0};
    int64_t count = (int64_t)app_sound_read(s->in, recent, KEPT);
    for (int i = 0; i < HOP; i++)
        mirror[i] = recent[HOP - i];
    feed(s, mirror, HOP);
    feed(s, recent, KEPT);

    while (count > 0) {
        count = (int64_t)app_sound_read(s->in, recent + KEPT, BLOCK);
        feed(s, recent + KEPT, count);
        memmove(recent, recent + count, KEPT * sizeof *recent);
    }

    for (int i = 0; i < HOP; i++)
        mirror[i] = recent[HOP - 1 - i];
    feed(s, mirror, HOP);
    while (s->position < s->in->done)
        feed(s, silence, HOP);
}

int main(int argc, char **argv)
{
    app_watch_signals();
    if (argc != 4) {
        fputs("Usage: denoise GTCRN.onnx NOISY CLEAN\n", stderr);
        return 2;
    }
    app_sound in = app_sound_open(argv[2]);
    if (in.info.samplerate != RATE || in.info.channels != 1)
        app_fail("%s has %d channels at %d Hz, but the model takes one at %d Hz. Convert it first.",
                 in.path, in.info.channels, in.info.samplerate, RATE);
    tac_context *ctx = compile_denoiser(argv[1]);
    tac_stream_info info = TAC_INIT(tac_stream_info);
    tac_stream_query(ctx, 0, &info);

    app_protect_input(argv[3], argv[1]);
    app_protect_input(argv[3], argv[2]);
    app_sound_writer *out = app_sound_create(argv[3], &in, NULL);
    denoise(&(stream){ctx, &in, out, .position = -info.latency - HOP});
    app_sound_finish(out);
    app_sound_close(&in);
    app_commit_outputs();
    tac_context_free(ctx);
    return 0;
}
