/* Crushes a sound file block by block, as an audio callback would, or draws the effect. */
#include "app/messages.h"
#include "app/output.h"
#include "app/sound.h"
#include "app/words.h"
#include "bitcrusher.h"
#include "plot.h"

#include <getopt.h>
#include <math.h>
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
    const char *plot;
} settings;

static settings read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"resolution", required_argument, NULL, 'r'},
        {"gain", required_argument, NULL, 'g'},
        {"mix", required_argument, NULL, 'm'},
        {"block", required_argument, NULL, 'b'},
        {"plot", required_argument, NULL, 'p'},
        {"f16", no_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    settings chosen = {{.resolution = 4, .gain = 2, .mix = 1}, TAC_F32, 512, NULL};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'r':
            chosen.knobs.resolution = (float)app_number("--resolution", optarg, 1, 32768);
            break;
        case 'g':
            chosen.knobs.gain = (float)app_number("--gain", optarg, 0, 1000);
            break;
        case 'm':
            chosen.knobs.mix = (float)app_number("--mix", optarg, 0, 1);
            break;
        case 'b':
            chosen.block = (size_t)app_integer("--block", optarg, 1, BITCRUSHER_MAX_FRAMES);
            break;
        case 'p':
            chosen.plot = optarg;
            break;
        case 'f':
            chosen.precision = TAC_F16;
            break;
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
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
    settings chosen = read_options(argc, argv);
    int operands = argc - optind;
    if (operands != 2 && !(operands == 0 && chosen.plot)) {
        fputs(usage, stderr);
        return 2;
    }

    tac_error error;
    tac_context *ctx = bitcrusher_new(chosen.precision, &error);
    if (!ctx)
        app_fail("%s", error.message);
    if (operands == 2) {
        if (chosen.plot)
            app_protect_input(chosen.plot, argv[optind]);
        crush_file(ctx, &chosen, argv[optind], argv[optind + 1]);
    }
    if (chosen.plot)
        crush_sine(ctx, &chosen);
    app_commit_outputs();
    tac_context_free(ctx);
    return 0;
}
