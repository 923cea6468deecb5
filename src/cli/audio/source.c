#include "cli/audio/source.h"
#include "cli/cli.h"
#include "cli/tensors.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/inspect.h>

enum { LONGEST_RESPONSE = 1 << 22, FIRST_READ = 1 << 14 };

/* The stated axis, or else the last that is flexible, or else the longest. */
static int time_axis_of(const tac_graph *effect, tac_shape shape)
{
    tac_playback stated = TAC_INIT(tac_playback);
    tac_graph_playback(effect, &stated);
    int axis = 0;
    for (int i = 1; i < shape.rank; i++)
        if (!tac_dim_is_fixed(shape.dims[i]) ||
            (tac_dim_is_fixed(shape.dims[axis]) && shape.dims[i] >= shape.dims[axis]))
            axis = i;
    return stated.time_input ? stated.time_axis : axis;
}

static tac_shape fold_around(tac_shape shape, int time)
{
    tac_shape folded = TAC_SHAPE(1, shape.dims[time], 1);
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis != time && tac_dim_is_fixed(shape.dims[axis]))
            folded.dims[axis < time ? 0 : 2] *= shape.dims[axis];
    return folded;
}

static int64_t channels_of(tac_shape folded)
{
    return folded.dims[0] * folded.dims[2];
}

/* Time is where the model has it, unless another axis is needed to leave the model's channels. */
static tac_shape fold_array(tac_shape array, tac_shape input, int time)
{
    int64_t wanted = channels_of(fold_around(input, time));
    int likely = array.rank == input.rank ? time : time == input.rank - 1 ? array.rank - 1 : 0;
    tac_shape best = fold_around(array, likely);
    for (int axis = 0; axis < array.rank && channels_of(best) != wanted; axis++) {
        tac_shape other = fold_around(array, axis);
        if (channels_of(other) == wanted ||
            (array.rank != input.rank && channels_of(other) < channels_of(best)))
            best = other;
    }
    return best;
}

static cli_track open_track(const char *path, const tac_graph *effect, int array_rate)
{
    if (!app_has_ending(path, ".npy"))
        return (cli_track){.sound = app_sound_open(path)};
    tac_port_info input = TAC_INIT(tac_port_info);
    tac_graph_port(effect, TAC_PORT_INPUT, 0, &input);
    tac_tensor array = cli_read_floats(path);
    if (array.shape.rank == 0 || input.shape.rank == 0)
        app_fail("cannot play %s: it or the model's input has no axis for time", path);
    array.shape = fold_array(array.shape, input.shape, time_axis_of(effect, input.shape));
    int64_t channels = channels_of(array.shape);
    if (channels < 1 || channels > TAC_MAX_CHANNELS)
        app_fail("cannot play %s: it has %lld values in a frame, but must have from 1 to %d", path,
                 (long long)channels, TAC_MAX_CHANNELS);
    SF_INFO info = {.frames = array.shape.dims[1],
                    .samplerate = array_rate,
                    .channels = (int)channels,
                    .format = SF_FORMAT_WAV | SF_FORMAT_FLOAT};
    return (cli_track){{.path = path, .info = info, .descriptor = -1}, array, NULL};
}

cli_source cli_source_open(const char *path, const char *key_path, const tac_graph *effect,
                           int array_rate)
{
    cli_source source = {.main = open_track(path, effect, array_rate)};
    int rate = source.main.sound.info.samplerate;
    if (key_path)
        source.key = open_track(key_path, effect, rate);
    if (key_path && source.key.sound.info.samplerate != rate)
        app_fail("the sidechain %s is at %d Hz, but %s is at %d Hz. Convert one of them first.",
                 key_path, source.key.sound.info.samplerate, path, rate);
    return source;
}

static size_t read_array(cli_track *track, float *samples, size_t frames)
{
    const tac_dim *dims = track->array.shape.dims;
    size_t count = 0;
    for (int64_t *at = &track->sound.done; count < frames && *at < dims[1]; count++, ++*at) {
        for (int64_t outer = 0; outer < dims[0]; outer++, samples += dims[2])
            memcpy(samples, (float *)track->array.data + (outer * dims[1] + *at) * dims[2],
                   (size_t)dims[2] * sizeof *samples);
    }
    return count;
}

static size_t read_track(cli_track *track, float *samples, size_t frames)
{
    return track->sound.file ? app_sound_read(&track->sound, samples, frames)
                             : read_array(track, samples, frames);
}

/* Into frames that are `pitch` apart. Those past its end are silent. */
static size_t read_spaced(cli_track *track, float *samples, size_t frames, size_t pitch)
{
    size_t channels = (size_t)track->sound.info.channels;
    if (!track->scratch)
        track->scratch = app_allocate(frames * channels, sizeof *track->scratch);
    size_t count = read_track(track, track->scratch, frames);
    memset(track->scratch + count * channels, 0, (frames - count) * channels * sizeof *samples);
    for (size_t i = 0; i < frames; i++)
        memcpy(samples + i * pitch, track->scratch + i * channels, channels * sizeof *samples);
    return count;
}

size_t cli_source_read(cli_source *source, float *samples, size_t frames)
{
    size_t channels = (size_t)source->main.sound.info.channels;
    size_t pitch = channels + (size_t)source->key.sound.info.channels;
    if (pitch == channels)
        return read_track(&source->main, samples, frames);
    read_spaced(&source->key, samples + channels, frames, pitch);
    return read_spaced(&source->main, samples, frames, pitch);
}

static void close_track(cli_track *track)
{
    if (track->sound.file)
        app_sound_close(&track->sound);
    free(track->array.data);
    free(track->scratch);
}

void cli_source_close(cli_source *source)
{
    close_track(&source->main);
    close_track(&source->key);
}

tac_impulse_response cli_read_impulse_response(const char *path)
{
    app_sound file = app_sound_open(path);
    size_t channels = (size_t)file.info.channels, frames = 0;
    float *samples = NULL;
    for (size_t room = FIRST_READ, asked = 0; frames == asked; asked = room, room *= 2) {
        if (frames > LONGEST_RESPONSE)
            app_fail("the impulse response %s is longer than %d frames", path, LONGEST_RESPONSE);
        samples = cli_grow_floats(samples, room * channels);
        frames += app_sound_read(&file, samples + frames * channels, room - frames);
    }
    tac_impulse_response response = {samples, frames, channels, file.info.samplerate};
    app_sound_close(&file);
    return response;
}
