#include "cli/audio/player.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SAMPLES = 1 << 15 };

static double now(void)
{
    return 1e-9 * app_now_ns();
}

static size_t input_channels(const cli_player *p)
{
    return p->host.channels + p->host.key_channels;
}

/* Random sizes start at 0, are as often small as large, and are the same in every run. */
static size_t next_block(cli_player *p)
{
    if (!p->random)
        return p->host.max_block;
    p->random = p->random * 6364136223846793005U + 1442695040888963407U;
    size_t bound = (size_t)1 << (p->random >> 56) % (CLI_RANDOM_BLOCK_BITS + 1);
    return (size_t)(p->random >> 32) % (bound + 1);
}

static void play_block(cli_player *p, size_t at, size_t frames)
{
    double start = now();
    tac_status status = tac_processor_process(p->processor, p->out + at * p->host.output_channels,
                                              p->in + at * input_channels(p), frames);
    double seconds = now() - start;
    if (status == TAC_ERR_NOT_FINITE)
        p->met_not_finite = true;
    else if (status != TAC_OK)
        app_fail("the model failed on a block of %zu frames: %s", frames, tac_status_text(status));
    p->busy_seconds += seconds;
    p->blocks++;
    if (seconds > p->worst_seconds && frames > 0) {
        p->worst_seconds = seconds;
        p->worst_frames = frames;
    }
}

static void write_readings(cli_player *p)
{
    for (size_t i = 0; i < p->effect->output_count; i++) {
        cli_sink *sink = &p->sinks[i];
        for (size_t count; (count = tac_processor_read(p->processor, sink->port.name, p->readings,
                                                       p->reading_room, &p->positions[i])) > 0;)
            cli_sink_write(sink, p->readings, count / sink->width);
    }
}

static void write_sound(cli_player *p, size_t frames)
{
    for (size_t i = 0; i < p->effect->output_count; i++) {
        cli_sink *sink = &p->sinks[i];
        if (sink->port.role != TAC_AUDIO_SOUND)
            continue;
        int64_t early = sink->port.latency - p->positions[i];
        size_t dropped = early < 0 ? 0 : (size_t)early < frames ? (size_t)early : frames;
        cli_sink_write(sink, p->out + dropped * sink->width, frames - dropped);
        p->positions[i] += (int64_t)frames;
    }
}

static void play_chunk(cli_player *p, size_t frames)
{
    for (size_t at = 0, size; at < frames; at += size) {
        size = next_block(p);
        size = size < frames - at ? size : frames - at;
        play_block(p, at, size);
        write_readings(p);
    }
    write_sound(p, frames);
}

static void show_progress(cli_player *p, const app_sound *in)
{
    if (now() - p->shown_at < 0.2)
        return;
    p->shown_at = now();
    /* The cursor goes back, so that any message overwrites this. */
    fprintf(stderr, "%3.0f%%\r", 100.0 * (double)in->done / (double)in->info.frames);
}

static tac_audio_port port_at(const cli_player *p, size_t position)
{
    tac_audio_port port = TAC_INIT(tac_audio_port);
    tac_processor_port(p->processor, position, &port);
    return port;
}

/* The length of an output of the model's offline result, which is 0 if there is none. */
static int64_t offline_frames(const cli_player *p, size_t output, int64_t taken)
{
    size_t outputs = p->effect->output_count;
    size_t inputs = tac_graph_port_count(p->effect->graph, TAC_PORT_INPUT);
    tac_shape *shapes = app_allocate(outputs + inputs, sizeof *shapes);
    for (size_t i = outputs; i < outputs + inputs; i++) {
        tac_audio_port input = port_at(p, i);
        shapes[i] = input.shape;
        if (input.time_axis >= 0)
            shapes[i].dims[input.time_axis] = taken;
    }
    tac_status status =
        tac_evaluate_shapes(p->effect->graph, shapes + outputs, inputs, shapes, outputs, NULL);
    int64_t frames = status == TAC_OK ? shapes[output].dims[port_at(p, output).time_axis] : 0;
    free(shapes);
    return frames;
}

static int64_t frames_at(const cli_player *p, double rate)
{
    return (int64_t)ceil((double)p->source->main.sound.done * rate / p->host.sample_rate - 1e-6);
}

/* Once the source has ended: how many frames an output has in all. */
static int64_t final_length(const cli_player *p, size_t output)
{
    tac_audio_port port = port_at(p, output);
    if (port.role == TAC_AUDIO_SOUND)
        return p->source->main.sound.done;
    if (port.rate == 0)
        return p->sinks[output].frames;
    if (port.time_axis < 0)
        return frames_at(p, port.rate);
    return offline_frames(p, output, frames_at(p, port_at(p, p->effect->output_count).rate));
}

/* Plays silence until the last of every output has come. */
static void flush(cli_player *p)
{
    int64_t left = 0;
    for (size_t i = 0; i < p->effect->output_count; i++) {
        tac_audio_port port = port_at(p, i);
        p->sinks[i].limit = final_length(p, i);
        int64_t wait = port.latency;
        if (port.role == TAC_AUDIO_READING && port.rate > 0)
            wait +=
                (int64_t)ceil((double)(p->sinks[i].limit + 1) * p->host.sample_rate / port.rate) -
                p->source->main.sound.done;
        left = wait > left ? wait : left;
    }
    tac_processor_end(p->processor);
    memset(p->in, 0, p->chunk * input_channels(p) * sizeof *p->in);
    for (; left > 0; left -= (int64_t)p->chunk)
        play_chunk(p, (size_t)left < p->chunk ? (size_t)left : p->chunk);
}

void cli_play(cli_player *p)
{
    size_t outputs = p->effect->output_count;
    p->chunk = (CHUNK_SAMPLES / input_channels(p) / p->host.max_block + 1) * p->host.max_block;
    p->reading_room = CHUNK_SAMPLES;
    for (size_t i = 0; i < outputs; i++)
        p->reading_room = p->sinks[i].width > p->reading_room ? p->sinks[i].width : p->reading_room;
    p->in = app_allocate(p->chunk * input_channels(p), sizeof *p->in);
    p->out = app_allocate(p->chunk * p->host.output_channels, sizeof *p->out);
    p->readings = app_allocate(p->reading_room, sizeof *p->readings);
    p->positions = app_allocate(outputs, sizeof *p->positions);

    bool on_terminal = app_is_terminal(stderr);
    for (size_t frames; (frames = cli_source_read(p->source, p->in, p->chunk)) > 0;) {
        play_chunk(p, frames);
        if (on_terminal)
            show_progress(p, &p->source->main.sound);
    }
    flush(p);
    for (size_t i = 0; i < outputs; i++) {
        p->met_not_finite |= p->sinks[i].met_not_finite;
        cli_sink_finish(&p->sinks[i]);
    }
    free(p->in);
    free(p->out);
    free(p->readings);
    free(p->positions);
}

void cli_report_playing(const cli_player *p)
{
    if (p->met_not_finite)
        app_note("warning: the input or the model gave NaN or infinity, which became silence");
    if (p->source->main.sound.done == 0)
        return;
    /* An array has no rate of its own, so its length in time is that of the sound made from it. */
    const cli_sink *first = p->sinks;
    double frames = (double)p->source->main.sound.done, seconds = frames / p->host.sample_rate;
    if (!p->source->main.sound.file && first->sound)
        seconds = (double)first->frames / first->port.rate;
    double deadline = (double)p->worst_frames * seconds / frames;
    app_note("%.2f s of sound at %.1fx real time, with a latency of %lld frames taken out", seconds,
             seconds / p->busy_seconds, (long long)first->port.latency);
    app_note("the worst block took %.1f us, %.1f%% of its deadline of %.1f us (%zu frames), and "
             "the mean %.1f us",
             1e6 * p->worst_seconds, 100 * p->worst_seconds / deadline, 1e6 * deadline,
             p->worst_frames, 1e6 * p->busy_seconds / (double)p->blocks);
}
