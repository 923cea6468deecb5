/* Crushes a sound file block by block, as an audio callback would, or draws the effect. */
#include "app/messages.h"
#include "app/output.h"
#include "app/sound.h"
#include "app/words.h"
#include "bitcrusher.h"
#include "plot.h"

#include <math.h>
#include <popt.h>
#include <stdlib.h>

static const char usage[] = "Usage: bitcrusher [OPTION]... IN OUT\n"
                            "   or: bitcrusher [OPTION]... --plot OUT.svg\n"
                            "Crushes a sound file, or draws a sine wave before and after.\n\n"
                            "  --resolution N  levels between 0 and 1 (default 4)\n"
                            "  --gain G        gain into the saturation (default 2)\n"
                            "  --mix M         from 0, dry, to 1, wet (default 1)\n"
                            "  --block N       frames a call (default 512)\n"
                            "  --f16           compute in half precision\n";

typedef struct settings {
    bitcrusher_knobs knobs;
    tac_dtype precision;
    size_t block;
    char *plot;
} settings;

static const struct poptOption options[] = {
    {"resolution", .argInfo = POPT_ARG_STRING, .val = 'r'},
    {"gain", .argInfo = POPT_ARG_STRING, .val = 'g'},
    {"mix", .argInfo = POPT_ARG_STRING, .val = 'm'},
    {"block", .argInfo = POPT_ARG_STRING, .val = 'b'},
    {"plot", .argInfo = POPT_ARG_STRING, .val = 'p'},
    {"f16", .val = 'f'},
    {"help", 'h', .val = 'h'},
    POPT_TABLEEND,
};

static settings read_options(poptContext line)
{
    settings chosen = {{.resolution = 4, .gain = 2, .mix = 1}, TAC_F32, 512, NULL};
    for (int option; (option = poptGetNextOpt(line)) != -1;) {
        char *word = poptGetOptArg(line);
        switch (option) {
        case 'r':
            chosen.knobs.resolution = (float)app_number("--resolution", word, 1, 32768);
            break;
        case 'g':
            chosen.knobs.gain = (float)app_number("--gain", word, 0, 1000);
            break;
        case 'm':
            chosen.knobs.mix = (float)app_number("--mix", word, 0, 1);
            break;
        case 'b':
            chosen.block = (size_t)app_integer("--block", word, 1, BITCRUSHER_MAX_FRAMES);
            break;
        case 'p':
            free(chosen.plot);
            chosen.plot = app_format("%s", word);
            break;
        case 'f':
            chosen.precision = TAC_F16;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(0);
        default:
            app_fail_usage("%s: %s", poptBadOption(line, 0), poptStrerror(option));
        }
        free(word);
    }
    return chosen;
}

static void crush(tac_context *ctx, float *out, const float *in, size_t frames, int channels,
                  const bitcrusher_knobs *knobs)
{
    for (int channel = 0; channel < channels; channel++) {
        tac_status status =
            bitcrusher_run(ctx, out + channel, in + channel, frames, channels, knobs);
        if (status != TAC_OK)
            app_fail("%s", tac_status_text(status));
    }
}

static void crush_file(tac_context *ctx, const settings *chosen, const char *from, const char *to)
{
    app_protect_input(to, from);
    app_sound in = app_sound_open(from);
    app_sound_writer *out = app_sound_create(to, &in, NULL);
    float *block = app_allocate(chosen->block * (size_t)in.info.channels, sizeof *block);
    for (size_t frames; (frames = app_sound_read(&in, block, chosen->block)) > 0;) {
        crush(ctx, block, block, frames, in.info.channels, &chosen->knobs);
        app_sound_write(out, block, frames);
    }
    free(block);
    app_sound_finish(out);
    app_sound_close(&in);
}

static void crush_sine(tac_context *ctx, const settings *chosen)
{
    enum { POINTS = 361 };
    float before[POINTS], after[POINTS];
    for (int degrees = 0; degrees < POINTS; degrees++)
        before[degrees] = (float)sin(degrees * M_PI / 180);
    crush(ctx, after, before, POINTS, 1, &chosen->knobs);
    plot_before_and_after(app_open_output(chosen->plot), before, after, POINTS);
}

int main(int argc, char **argv)
{
    app_watch_signals();
    poptContext line = poptGetContext(NULL, argc, (const char **)argv, options, 0);
    settings chosen = read_options(line);
    const char *from = poptGetArg(line), *to = poptGetArg(line);
    if (from ? !to || poptPeekArg(line) : !chosen.plot)
        app_fail_usage("it needs IN and OUT, or --plot. See 'bitcrusher --help'.");

    tac_error error;
    tac_context *ctx = bitcrusher_new(chosen.precision, &error);
    if (!ctx)
        app_fail("%s", error.message);
    if (from) {
        if (chosen.plot)
            app_protect_input(chosen.plot, from);
        crush_file(ctx, &chosen, from, to);
    }
    if (chosen.plot)
        crush_sine(ctx, &chosen);
    app_commit_outputs();
    tac_context_free(ctx);
    free(chosen.plot);
    poptFreeContext(line);
    return 0;
}
