#include "cli/audio/sink.h"
#include "app/output.h"
#include "cli/audio/effect.h"
#include "cli/tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A heading is quoted if it must be, and never starts as a spreadsheet's formula does. */
static void write_heading(FILE *file, const char *name, size_t index, size_t count)
{
    const char *quote = name[strcspn(name, ",\"\r\n")] ? "\"" : "";
    fprintf(file, ",%s%s", quote, strspn(name, "=+-@\t\r") ? "'" : "");
    for (; *name; name++)
        fprintf(file, *name == '"' ? "\"%c" : "%c", *name);
    if (count > 1)
        fprintf(file, "[%zu]", index);
    fputs(quote, file);
}

static void open_sound(cli_sink *sink, const char *path, const app_sound *like,
                       const app_sound_options *options)
{
    sink->like = *like;
    sink->like.info.channels = (int)sink->width;
    sink->like.info.samplerate = (int)lround(sink->port.rate);
    if (sink->like.info.samplerate != like->info.samplerate) { /* Its markers would be wrong. */
        sink->like.file = NULL;
        sink->like.descriptor = -1;
    }
    sink->sound = app_sound_create(path, &sink->like, options);
}

void cli_sink_open(cli_sink *sink, const char *path, const tac_audio_port *port,
                   const app_sound *like, const app_sound_options *options)
{
    *sink = (cli_sink){.port = *port,
                       .width = port->copies * port->elements,
                       .limit = INT64_MAX,
                       .is_csv = app_has_ending(path, ".csv")};
    if (!cli_is_table(path)) {
        open_sound(sink, path, like, options);
        return;
    }
    sink->table = app_open_output(path);
    if (!sink->is_csv)
        return;
    fputs(port->rate > 0 ? "time" : "frame", sink->table);
    for (size_t i = 0; i < sink->width; i++)
        write_heading(sink->table, port->name, i, sink->width);
    fputc('\n', sink->table);
}

static void write_rows(const cli_sink *sink, const float *values, size_t frames)
{
    for (int64_t frame = sink->frames; frame < sink->frames + (int64_t)frames; frame++) {
        if (sink->port.rate > 0)
            fprintf(sink->table, "%.6f", (double)frame / sink->port.rate);
        else
            fprintf(sink->table, "%" PRId64, frame);
        for (size_t i = 0; i < sink->width; i++)
            fprintf(sink->table, ",%.9g", (double)*values++);
        fputc('\n', sink->table);
    }
}

static void keep(cli_sink *sink, const float *values, size_t count)
{
    size_t have = (size_t)sink->frames * sink->width;
    if (have + count >= sink->kept_room) {
        sink->kept_room = 2 * (have + count) + 1;
        sink->kept = cli_grow_floats(sink->kept, sink->kept_room);
    }
    memcpy(sink->kept + have, values, count * sizeof *values);
}

static void write_sound(cli_sink *sink, float *samples, size_t frames)
{
    for (size_t i = 0; i < frames * sink->width; i++) {
        sink->met_not_finite |= !isfinite(samples[i]);
        samples[i] = isfinite(samples[i]) ? samples[i] : 0;
    }
    app_sound_write(sink->sound, samples, frames);
}

void cli_sink_write(cli_sink *sink, float *values, size_t frames)
{
    if ((int64_t)frames > sink->limit - sink->frames)
        frames = sink->limit > sink->frames ? (size_t)(sink->limit - sink->frames) : 0;
    if (sink->sound)
        write_sound(sink, values, frames);
    else if (sink->is_csv)
        write_rows(sink, values, frames);
    else
        keep(sink, values, frames * sink->width);
    sink->frames += (int64_t)frames;
}

/* A first axis of size 1 gives its place to the new one. */
static void add_first_axis(tac_shape *shape, int *time_axis, tac_dim size)
{
    if (shape->rank == 0 || shape->dims[0] != 1 || *time_axis == 0) {
        if (shape->rank == TAC_MAX_RANK)
            app_fail("cannot write an array of more than %d axes", TAC_MAX_RANK);
        memmove(shape->dims + 1, shape->dims, (size_t)shape->rank++ * sizeof *shape->dims);
        *time_axis += *time_axis >= 0;
    }
    shape->dims[0] = size;
}

/* Shaped as the model's offline result, with the copies as a batch. */
static void write_array(const cli_sink *sink)
{
    tac_shape shape = sink->port.shape;
    int time = sink->port.time_axis;
    if (time < 0) {
        add_first_axis(&shape, &time, 1);
        time = 0;
    }
    if (sink->port.copies > 1)
        add_first_axis(&shape, &time, (tac_dim)sink->port.copies);
    tac_tensor frame = tac_tensor_wrap(NULL, TAC_F32, shape);
    shape.dims[time] = sink->frames < sink->limit ? sink->frames : sink->limit;
    tac_tensor array = cli_tensor_new(TAC_F32, shape);
    for (int64_t i = 0; i < shape.dims[time]; i++) {
        frame.data = sink->kept + (size_t)i * sink->width;
        cli_copy_frames(&array, &frame, time, i);
    }
    npy_write(sink->table, array);
    free(array.data);
}

void cli_sink_finish(cli_sink *sink)
{
    if (sink->sound)
        app_sound_finish(sink->sound);
    else if (!sink->is_csv)
        write_array(sink);
    free(sink->kept);
}
