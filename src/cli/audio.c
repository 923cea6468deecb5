/* tactus audio: streams a sound file through a model, block by block, as a plug-in would. */
#include "app/output.h"
#include "app/sound.h"
#include "cli/audio_effect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/audio.h>
#include <unistd.h>

enum {
    DEFAULT_BLOCK = 256,
    RANDOM_BLOCK_BITS = 12,
    LARGEST_BLOCK = 1 << 20,
    CHUNK_FRAMES = 16384,
    LONGEST_PREWARM = 1 << 24,
    LONGEST_HOP = 1 << 22,
};

/* What NAM's own plug-in normalises to. */
#define NORMAL_LOUDNESS_DB (-18.0)

typedef struct settings {
    cli_effect_words effect;
    char *block, *model_rate, *prewarm, *look_ahead, *hop;
    int normalize, dc_block;
    char *gain, *sample_format;
    int clip;
} settings;

typedef struct player {
    tac_processor **processors; /* One a channel. */
    size_t channels;
    int rate;
    size_t block;    /* The largest. */
    uint64_t random; /* 0 if every block is the largest. */

    /* A chunk of the file, as it lies there and channel by channel. */
    size_t chunk;
    float *interleaved, *planes;

    size_t latency, to_drop;
    bool met_not_finite;
    double busy_seconds, worst_seconds, shown_at;
    size_t worst_frames;
} player;

static double now(void)
{
    return 1e-9 * app_now_ns();
}

/* Random sizes start at 0, are as often small as large, and are the same in every run. */
static size_t next_block(player *p)
{
    if (!p->random)
        return p->block;
    p->random = p->random * 6364136223846793005U + 1442695040888963407U;
    size_t bound = (size_t)1 << (p->random >> 56) % (RANDOM_BLOCK_BITS + 1);
    return (size_t)(p->random >> 32) % (bound + 1);
}

static void play_block(player *p, size_t at, size_t frames)
{
    double start = now();
    for (size_t channel = 0; channel < p->channels; channel++) {
        float *samples = p->planes + channel * p->chunk + at;
        tac_status status = tac_processor_process(p->processors[channel], samples, samples, frames);
        if (status == TAC_ERR_NOT_FINITE)
            p->met_not_finite = true;
        else if (status != TAC_OK)
            app_fail("the model failed on a block of %zu frames: %s", frames,
                     tac_status_text(status));
    }
    double seconds = now() - start;
    p->busy_seconds += seconds;
    if (seconds > p->worst_seconds && frames > 0) {
        p->worst_seconds = seconds;
        p->worst_frames = frames;
    }
}

static void play_chunk(player *p, size_t frames, app_sound_writer *out)
{
    for (size_t channel = 0; channel < p->channels; channel++)
        for (size_t i = 0; i < frames; i++)
            p->planes[channel * p->chunk + i] = p->interleaved[i * p->channels + channel];
    for (size_t at = 0, size; at < frames; at += size) {
        size = next_block(p);
        size = size < frames - at ? size : frames - at;
        play_block(p, at, size);
    }
    for (size_t channel = 0; channel < p->channels; channel++)
        for (size_t i = 0; i < frames; i++)
            p->interleaved[i * p->channels + channel] = p->planes[channel * p->chunk + i];

    size_t dropped = p->to_drop < frames ? p->to_drop : frames;
    p->to_drop -= dropped;
    app_sound_write(out, p->interleaved + dropped * p->channels, frames - dropped);
}

static void show_progress(player *p, const app_sound *in)
{
    if (now() - p->shown_at < 0.2)
        return;
    p->shown_at = now();
    /* The cursor goes back, so that any message overwrites this. */
    fprintf(stderr, "%3.0f%%\r", 100.0 * (double)in->done / (double)in->info.frames);
}

static void play_file(player *p, app_sound *in, app_sound_writer *out)
{
    bool on_terminal = isatty(STDERR_FILENO);
    for (size_t frames; (frames = app_sound_read(in, p->interleaved, p->chunk)) > 0;) {
        play_chunk(p, frames, out);
        if (on_terminal)
            show_progress(p, in);
    }
    for (size_t channel = 0; channel < p->channels; channel++)
        tac_processor_end(p->processors[channel]);
    for (size_t left = p->latency, frames; left > 0; left -= frames) {
        frames = left < p->chunk ? left : p->chunk;
        memset(p->interleaved, 0, frames * p->channels * sizeof(float));
        play_chunk(p, frames, out);
    }
}

static void report(const player *p, const app_sound *in)
{
    if (p->met_not_finite)
        app_note("warning: the input or the model gave NaN or infinity, which became silence");
    if (in->done == 0)
        return;
    double seconds = (double)in->done / p->rate, deadline = (double)p->worst_frames / p->rate;
    app_note("%.2f s of sound at %.1fx real time, with a latency of %zu frames taken out", seconds,
             seconds / p->busy_seconds, p->latency);
    app_note("the worst block took %.1f us, %.1f%% of its deadline of %.1f us (%zu frames)",
             1e6 * p->worst_seconds, 100 * p->worst_seconds / deadline, 1e6 * deadline,
             p->worst_frames);
}

/* For an option whose 0 is not the library's default. */
static int64_t read_frames(const char *option, const char *text, int64_t most)
{
    int64_t frames = text ? app_integer(option, text, 0, most) : 0;
    return text && frames == 0 ? TAC_NO_FRAMES : frames;
}

static tac_play_options play_options(const settings *chosen, const tac_model_info *info)
{
    tac_play_options options = TAC_INIT(tac_play_options);
    if (chosen->model_rate)
        options.sample_rate = app_number("--model-rate", chosen->model_rate, 1000, 768000);
    options.prewarm = read_frames("--prewarm", chosen->prewarm, LONGEST_PREWARM);
    options.look_ahead = read_frames("--look-ahead", chosen->look_ahead, LONGEST_HOP);
    options.hop = chosen->hop ? app_integer("--hop", chosen->hop, 1, LONGEST_HOP) : 0;
    options.dc_block = chosen->dc_block;
    if (chosen->normalize && isnan(info->loudness_db))
        app_fail("cannot --normalize: the model does not say how loud it is");
    if (chosen->normalize)
        options.output_gain_db = NORMAL_LOUDNESS_DB - info->loudness_db;
    return options;
}

static app_sound_options output_options(const settings *chosen)
{
    app_sound_options options = {
        .clip = chosen->clip,
        .cure =
            "Lower it with --gain DB, write a .wav with --sample-format float, or allow --clip."};
    if (chosen->gain)
        options.gain_db = app_number("--gain", chosen->gain, -200, 200);
    if (chosen->sample_format)
        options.encoding = app_sound_encoding("--sample-format", chosen->sample_format);
    return options;
}

static void start(player *p, const tac_graph *effect, const tac_play_options *play)
{
    p->chunk = (CHUNK_FRAMES + p->block - 1) / p->block * p->block;
    p->interleaved = app_allocate(p->chunk * p->channels, sizeof(float));
    p->planes = app_allocate(p->chunk * p->channels, sizeof(float));
    p->processors = app_allocate(p->channels, sizeof *p->processors);
    const tac_processor_options *host = TAC_OPTIONS(tac_processor_options, .sample_rate = p->rate,
                                                    .max_block = p->block, .no_fades = true);
    for (size_t channel = 0; channel < p->channels; channel++) {
        tac_error error;
        p->processors[channel] = tac_processor_new(host, &error);
        if (!p->processors[channel] ||
            tac_processor_play(p->processors[channel], effect, play, &error) != TAC_OK)
            cli_fail(&error);
    }
    p->latency = (size_t)tac_processor_latency(p->processors[0]);
    p->to_drop = p->latency;
}

static void stop(player *p)
{
    for (size_t channel = 0; channel < p->channels; channel++)
        tac_processor_free(p->processors[channel]);
    free(p->processors);
    free(p->interleaved);
    free(p->planes);
}

static void run(const settings *chosen, cli_model *model, const char *const *paths)
{
    player p = {.block = DEFAULT_BLOCK};
    if (chosen->block && strcmp(chosen->block, "random") == 0)
        p = (player){.block = 1 << RANDOM_BLOCK_BITS, .random = 1};
    else if (chosen->block)
        p.block = (size_t)app_integer("--block", chosen->block, 1, LARGEST_BLOCK);
    app_sound_options output = output_options(chosen);
    app_protect_input(paths[2], paths[0]);
    app_protect_input(paths[2], paths[1]);

    tac_graph *effect = cli_effect_new(model, paths[0], &chosen->effect);
    app_sound in = app_sound_open(paths[1]);
    p.channels = (size_t)in.info.channels;
    p.rate = in.info.samplerate;
    tac_compile_options how = cli_compile_options(model, CLI_REAL_TIME);
    tac_play_options play = play_options(chosen, &model->info);
    play.compile = &how;
    start(&p, effect, &play);
    tac_graph_free(effect);
    double model_rate = play.sample_rate > 0 ? play.sample_rate : model->info.sample_rate;
    if (model_rate > 0 && llround(model_rate) != p.rate)
        app_note("resampling from %d Hz to the model's %.0f Hz and back", p.rate, model_rate);

    app_sound_writer *out = app_sound_create(paths[2], &in, &output);
    play_file(&p, &in, out);
    app_sound_finish(out);
    app_sound_close(&in);
    app_commit_outputs();
    report(&p, &in);
    stop(&p);
}

int cli_audio(int argc, const char **argv)
{
    settings chosen = {0};
    cli_model model;
    struct poptOption options[] = {
        {"block", 0, POPT_ARG_STRING, &chosen.block, 0,
         "frames a call (default 256); 'random' varies it from 0 to 4096", "N"},
        {"set", 0, POPT_ARG_ARGV, &chosen.effect.settings, 0,
         "set a knob, another input, or a slimmable capture's 'size'", "NAME=VALUE"},
        {"state", 0, POPT_ARG_ARGV, &chosen.effect.states, 0,
         "feed an output back to an input, which starts at zero", "OUT:IN"},
        {"time-axis", 0, POPT_ARG_STRING, &chosen.effect.time_axis, 0,
         "the input's time axis (default: what the model says, or its one symbolic dimension)",
         "N"},
        {"hop", 0, POPT_ARG_STRING, &chosen.hop, 0,
         "call a model of fixed size every N frames, and add its results where they overlap", "N"},
        {"look-ahead", 0, POPT_ARG_STRING, &chosen.look_ahead, 0,
         "of the frames that a model takes but does not give, N are the future (default: what it "
         "says, or 0)",
         "N"},
        {"model-rate", 0, POPT_ARG_STRING, &chosen.model_rate, 0,
         "the model's sample rate (default: what it says, or else the input's)", "HZ"},
        {"prewarm", 0, POPT_ARG_STRING, &chosen.prewarm, 0,
         "play N frames of silence first; 0 starts cold (default: what the model needs)", "N"},
        {"normalize", 0, POPT_ARG_NONE, &chosen.normalize, 0,
         "bring the loudness that a capture states to -18 dB", NULL},
        {"dc-block", 0, POPT_ARG_NONE, &chosen.dc_block, 0, "remove DC with a 5 Hz high-pass",
         NULL},
        {"gain", 0, POPT_ARG_STRING, &chosen.gain, 0, "change the level of the output", "DB"},
        {"sample-format", 0, POPT_ARG_STRING, &chosen.sample_format, 0,
         "pcm16, pcm24, pcm32, float or double (default: the input's, or float if that would clip)",
         "NAME"},
        {"clip", 0, POPT_ARG_NONE, &chosen.clip, 0, "clip the output at full scale", NULL},
        cli_model_options(&model),
        POPT_TABLEEND};
    cli_line line;
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL IN OUT", 3, 3, options});
    run(&chosen, &model, line.operands);
    cli_model_free(&model);
    cli_line_free(&line);
    return 0;
}
