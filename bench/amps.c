/* The amp captures of the outside data, streamed in blocks of 1, 16 and 64 frames. */
#include "support/harness.h"

#include <glob.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

enum { MOST_KNOBS = 8, BLOCK_COUNT = 3 };
static const int64_t blocks[BLOCK_COUNT] = {1, 16, 64};

typedef struct sound {
    float *samples;
    size_t frames;
} sound;

typedef struct amp {
    const char *path;
    float slimming;
    float knobs[MOST_KNOBS];
    sound input, expected;
} amp;

/* Plays the input round and round. */
typedef struct player {
    bench_call call;
    tac_tensor args[2 + MOST_KNOBS];
    const sound *input;
    float *output;
    size_t block, position;
} player;

static sound read_sound(const char *folder, const char *name)
{
    char *path = app_format("%s/%s", folder, name);
    SF_INFO info = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    if (!file || info.channels != 1)
        app_fail("%s is not a mono sound file", path);
    sound s = {app_allocate((size_t)info.frames, sizeof(float)), 0};
    s.frames = (size_t)sf_readf_float(file, s.samples, info.frames);
    sf_close(file);
    free(path);
    return s;
}

static void read_knobs(const char *folder, float *knobs)
{
    char *path = app_format("%s/knobs.txt", folder), text[256] = "", *at = text;
    FILE *file = fopen(path, "r");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    for (int i = 0; i < MOST_KNOBS; i++)
        knobs[i] = strtof(at, &at);
    free(path);
}

static void play_block(void *user)
{
    player *p = user;
    if (p->position + p->block > p->input->frames)
        p->position = 0;
    p->args[0].data = p->output + p->position;
    p->args[1].data = p->input->samples + p->position;
    p->position += p->block;
    bench_execute(&p->call);
}

static tac_model *load(const amp *a, const tac_input_binding *audio)
{
    tac_error error;
    tac_model *model = tac_load(a->path,
                                TAC_OPTIONS(tac_load_options, .slimming = a->slimming,
                                            .inputs = audio, .input_count = audio != NULL),
                                &error);
    if (!model)
        app_fail("%s", error.message);
    return model;
}

/* As a plug-in would: the block's size is a bound, not a constant. */
static void start_player(player *p, const amp *a, int64_t block)
{
    tac_model *model = load(a, NULL);
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_port_info port = TAC_INIT(tac_port_info);
    tac_model_query(model, &info);
    tac_graph_port(tac_model_graph(model), TAC_PORT_INPUT, 0, &port);
    tac_model_free(model);

    port.shape.dims[info.time_axis] = TAC_UPTO(block);
    model = load(a, &(tac_input_binding){NULL, TAC_BIND_SHAPE, {.shape = port.shape}});
    tac_error error;
    tac_context *ctx =
        tac_compile(tac_model_graph(model),
                    TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = info.time_axis,
                                .prewarm = info.prewarm),
                    &error);
    tac_model_free(model);
    if (!ctx || info.knob_count > MOST_KNOBS)
        app_fail("%s: %s", a->path, ctx ? "too many knobs" : error.message);

    *p = (player){
        .call = {ctx, p->args, tac_argument_count(ctx)},
        .input = &a->input,
        .output = app_allocate(a->input.frames, sizeof(float)),
        .block = (size_t)block,
    };
    for (size_t i = 0; i < p->call.count; i++) {
        tac_shape shape = tac_argument_shape(ctx, i);
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = shape.dims[axis] < 0 ? block : shape.dims[axis];
        p->args[i] = tac_tensor_wrap(i < 2 ? NULL : &a->knobs[i - 2], TAC_F32, shape);
    }
}

static double error_db(player *p, const sound *expected)
{
    while (p->position + p->block <= expected->frames)
        play_block(p);
    return 20 * log10(bench_error(p->output, expected->samples, p->position));
}

static void compare_blocks(bench *b, const char *name, const amp *a)
{
    player players[BLOCK_COUNT];
    bench_side sides[BLOCK_COUNT + 1];
    double peak_work, worst_db = -INFINITY;
    for (int i = 0; i < BLOCK_COUNT; i++) {
        start_player(&players[i], a, blocks[i]);
        worst_db = fmax(worst_db, error_db(&players[i], &a->expected));
        sides[i] = (bench_side){.run = play_block, .user = &players[i]};
    }
    sides[BLOCK_COUNT] = bench_peak(b->isa, &peak_work);
    bench_time(b, sides, BLOCK_COUNT + 1);

    const bench_side *largest = &sides[BLOCK_COUNT - 1];
    double work = bench_multiply_adds(players[BLOCK_COUNT - 1].call.ctx);
    bench_row row = {.table = "amps", .name = name};
    bench_cell(&row, "multiply-adds a sample", "%.0f", work / 64);
    bench_cell(&row, "ns a sample at block 1", "%.0f", sides[0].median_ns);
    bench_cell(&row, "at 16", "%.0f", sides[1].median_ns / 16);
    bench_cell(&row, "at 64", "%.0f", largest->median_ns / 64);
    bench_cell(&row, "at 64, 99.9%", "%.0f", largest->p999_ns / 64);
    bench_cell(&row, "share of FMA peak at 64", "%.0f%%",
               100 * work / largest->median_ns / (peak_work / sides[BLOCK_COUNT].median_ns));
    bench_cell(&row, "error", "%.0f dB", worst_db);
    bench_report(b, &row);
    b->status |= worst_db > -80;

    for (int i = 0; i < BLOCK_COUNT; i++) {
        tac_context_free(players[i].call.ctx);
        free(players[i].output);
    }
}

/* expected.wav is the output at full size, and expected-size<s>.wav that at size s. */
static void measure_size(bench *b, const char *name, const char *folder, amp *a,
                         const char *expected)
{
    const char *size = strstr(expected, "-size");
    a->slimming = size ? 1 - strtof(size + strlen("-size"), NULL) : 0;
    char *title = size ? app_format("%s, size %g", name, 1 - a->slimming) : app_format("%s", name);
    if (bench_wanted(b, "amps", title)) {
        a->expected = read_sound(folder, expected);
        compare_blocks(b, title, a);
        free(a->expected.samples);
    }
    free(title);
}

static void measure(bench *b, const char *name, const char *folder)
{
    char *pattern = app_format("%s/{*.nam,*.json,expected*.wav}", folder);
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        app_fail("%s holds no capture", folder);

    amp a = {.path = found.gl_pathv[0], .input = read_sound(folder, "../input.wav")};
    read_knobs(folder, a.knobs);
    for (size_t i = 1; i < found.gl_pathc; i++)
        measure_size(b, name, folder, &a, strrchr(found.gl_pathv[i], '/') + 1);

    free(a.input.samples);
    globfree(&found);
    free(pattern);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    bench_each_folder(&b, "amps", measure);
    return b.status;
}
