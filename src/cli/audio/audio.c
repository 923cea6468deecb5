/* tactus audio: streams a sound file through a model, block by block, as a plug-in would. */
#include "app/output.h"
#include "cli/audio/player.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_BLOCK = 256,
    DEFAULT_RATE = 48000,
    LARGEST_BLOCK = 1 << 20,
    LONGEST_PREWARM = 1 << 24,
    LONGEST_HOP = 1 << 22,
};

/* What NAM's own plug-in normalises to. */
#define NORMAL_LOUDNESS_DB (-18.0)

typedef struct settings {
    cli_effect_words effect;
    char *block, *model_rate, *prewarm, *look_ahead, *hop;
    char *sidechain, *channels, *impulse_response;
    int spread, normalize, dc_block;
    char *gain, *sample_format;
    int clip;
} settings;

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
    options.spread = chosen->spread;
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

/* One of those that act on the processor's sound, or NULL. */
static const char *option_for_sound(const settings *chosen)
{
    return chosen->impulse_response ? "--ir"
           : chosen->channels       ? "--channels"
           : chosen->normalize      ? "--normalize"
           : chosen->dc_block       ? "--dc-block"
                                    : NULL;
}

static void protect_inputs(const settings *chosen, const cli_effect *effect,
                           const char *const *operands)
{
    const char *inputs[] = {operands[0], operands[1], chosen->sidechain, chosen->impulse_response};
    for (size_t i = 0; i < effect->output_count; i++) {
        for (size_t k = 0; k < sizeof inputs / sizeof *inputs; k++)
            if (inputs[k])
                app_protect_input(effect->paths[i], inputs[k]);
        for (char **word = chosen->effect.settings; word && *word; word++)
            app_protect_input(effect->paths[i], strrchr(*word, '=') + 1);
    }
}

/* Returns the model's first output. */
static tac_audio_port load(cli_player *p, const tac_play_options *play)
{
    tac_error error;
    tac_processor_free(p->processor);
    p->processor = tac_processor_new(&p->host, &error);
    if (!p->processor || tac_processor_play(p->processor, p->effect->graph, play, &error) != TAC_OK)
        cli_fail(&error);
    tac_audio_port first = TAC_INIT(tac_audio_port);
    tac_processor_port(p->processor, 0, &first);
    return first;
}

/* Any sound can be mixed to one channel, so that is how to find how many the model gives. */
static void start_processor(cli_player *p, const settings *chosen, const tac_play_options *play)
{
    p->host.output_channels =
        chosen->channels ? (size_t)app_integer("--channels", chosen->channels, 1, TAC_MAX_CHANNELS)
                         : 1;
    tac_audio_port first = load(p, play);
    cli_effect_check_knobs(p->effect, p->processor);
    if (first.role != TAC_AUDIO_SOUND && option_for_sound(chosen))
        app_fail("%s needs sound that leaves at the rate at which it enters, and \"%s\" is not",
                 option_for_sound(chosen), first.name);
    if (first.role == TAC_AUDIO_SOUND && !chosen->channels && first.copies * first.elements > 1) {
        p->host.output_channels = first.copies * first.elements;
        load(p, play);
    }
}

static void check_input_channels(const cli_player *p)
{
    size_t taken = 0, offered = p->host.channels + p->host.key_channels;
    tac_audio_port port = TAC_INIT(tac_audio_port);
    for (size_t i = 0; tac_processor_port(p->processor, i, &port); i++) {
        if (port.role != TAC_AUDIO_SIGNAL)
            continue;
        if (taken > 0 && !p->host.key_channels)
            app_note("with no --sidechain, \"%s\" is fed from the input too", port.name);
        taken += port.copies * port.elements;
    }
    if (p->host.key_channels > 0 && taken <= p->host.channels)
        app_fail("the model has no channel or input left for the sidechain");
    if (taken < offered || (taken > offered && !p->host.key_channels))
        app_note("the model takes %zu channels, so the %zu given %s", taken, offered,
                 taken > offered ? "goes to each" : "are mixed");
}

/* As its file is to have it. An array has no rate, so the model's is that of the sound made. */
static tac_audio_port describe_output(const cli_player *p, size_t index)
{
    tac_audio_port port = TAC_INIT(tac_audio_port), input = TAC_INIT(tac_audio_port);
    tac_processor_port(p->processor, index, &port);
    tac_processor_port(p->processor, p->effect->output_count, &input);
    const char *path = p->effect->paths[index];
    if (!cli_is_table(path) && (port.rate < input.rate || port.time_axis < 0))
        app_fail("cannot write %s: \"%s\" is not sound, which must leave at the rate at which it "
                 "enters, or faster. Write it as .npy or .csv.",
                 path, port.name);
    if (port.role == TAC_AUDIO_SOUND || !p->source->main.sound.file)
        port.rate = p->source->main.sound.file || !cli_is_table(path) ? p->host.sample_rate : 0;
    if (port.role == TAC_AUDIO_SOUND && port.copies * port.elements != p->host.output_channels) {
        port.copies = 1;
        port.elements = p->host.output_channels;
        port.shape = TAC_SHAPE(port.elements, 1);
        port.time_axis = 1;
    }
    return port;
}

static cli_player new_player(const settings *chosen)
{
    cli_player p = {.host = TAC_INIT(tac_processor_options)};
    p.host.no_fades = true;
    p.host.max_block = DEFAULT_BLOCK;
    p.random = chosen->block && strcmp(chosen->block, "random") == 0;
    if (p.random)
        p.host.max_block = 1 << CLI_RANDOM_BLOCK_BITS;
    else if (chosen->block)
        p.host.max_block = (size_t)app_integer("--block", chosen->block, 1, LARGEST_BLOCK);
    return p;
}

static cli_source open_source(const settings *chosen, const char *path, const cli_effect *effect,
                              double model_rate)
{
    int rate = model_rate > 0 && model_rate < INT32_MAX ? (int)lround(model_rate) : 0;
    cli_source source =
        cli_source_open(path, chosen->sidechain, effect->graph, rate ? rate : DEFAULT_RATE);
    const app_sound *in = &source.main.sound;
    if (rate && rate != in->info.samplerate)
        app_note("resampling from %d Hz to the model's %d Hz%s", in->info.samplerate, rate,
                 cli_is_table(effect->paths[0]) ? "" : " and back");
    if (!rate && !in->file && !cli_is_table(effect->paths[0]))
        app_note("the model states no sample rate, so the sound is at %d Hz. Give another with "
                 "--model-rate HZ.",
                 DEFAULT_RATE);
    return source;
}

static void run(const settings *chosen, cli_model *model, const char *const *operands)
{
    cli_player p = new_player(chosen);
    app_sound_options output = output_options(chosen);
    cli_effect effect = cli_effect_new(model, operands[0], &chosen->effect);
    protect_inputs(chosen, &effect, operands);
    bool only_tables = cli_is_table(effect.paths[0]);
    if (only_tables && (chosen->gain || chosen->sample_format || chosen->clip))
        app_fail_usage("--gain, --sample-format and --clip are for a sound file");

    tac_compile_options how = cli_compile_options(model, CLI_REAL_TIME);
    tac_play_options play = play_options(chosen, &model->info);
    tac_impulse_response response = {0};
    if (chosen->impulse_response)
        response = cli_read_impulse_response(chosen->impulse_response);
    play.impulse_response = chosen->impulse_response ? &response : NULL;
    play.only_listens = only_tables && !option_for_sound(chosen);
    play.compile = &how;

    cli_source source =
        open_source(chosen, operands[1], &effect,
                    play.sample_rate > 0 ? play.sample_rate : model->info.sample_rate);
    p.effect = &effect;
    p.source = &source;
    p.host.sample_rate = source.main.sound.info.samplerate;
    p.host.channels = (size_t)source.main.sound.info.channels;
    p.host.key_channels = (size_t)source.key.sound.info.channels;
    start_processor(&p, chosen, &play);
    check_input_channels(&p);

    p.sinks = app_allocate(effect.output_count, sizeof *p.sinks);
    for (size_t i = 0; i < effect.output_count; i++) {
        tac_audio_port port = describe_output(&p, i);
        cli_sink_open(&p.sinks[i], effect.paths[i], &port, &source.main.sound, &output);
    }
    cli_play(&p);
    app_commit_outputs();
    cli_report_playing(&p);

    free(p.sinks);
    free((float *)response.samples);
    tac_processor_free(p.processor);
    cli_source_close(&source);
    cli_effect_free(&effect);
}

int cli_audio(int argc, const char **argv)
{
    settings chosen = {0};
    cli_model model;
    struct poptOption options[] = {
        {"block", 0, POPT_ARG_STRING, &chosen.block, 0,
         "frames a call (default 256); 'random' varies it from 0 to 4096", "N"},
        {"set", 0, POPT_ARG_ARGV, &chosen.effect.settings, 0,
         "set a knob, another input, or a slimmable capture's 'size': to a number, to one for each "
         "element with commas between, or to a .npy file",
         "NAME=VALUE"},
        {"sidechain", 0, POPT_ARG_STRING, &chosen.sidechain, 0,
         "feed the model's key channels, or its second input along time", "FILE"},
        {"ir", 0, POPT_ARG_STRING, &chosen.impulse_response, 0,
         "follow the model with an impulse response, such as a cabinet's", "FILE"},
        {"channels", 0, POPT_ARG_STRING, &chosen.channels, 0,
         "the output's channels (default: as many as the model gives)", "N"},
        {"spread", 0, POPT_ARG_NONE, &chosen.spread, 0,
         "spread the work of each of the model's hops over the next", NULL},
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
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL IN [NAME=]OUT...", 3, SIZE_MAX, options});
    chosen.effect.outputs = line.operands + 2;
    chosen.effect.output_count = line.count - 2;
    run(&chosen, &model, line.operands);
    cli_model_free(&model);
    cli_line_free(&line);
    return 0;
}
