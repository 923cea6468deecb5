/* Pre- and post-processing against OpenCV, Pillow and ONNX Runtime, and its growth with pixels.
 * Times are the best of many. */
#include "peers/engine.h"
#include "peers/python.h"

#include <math.h>
#include <stdlib.h>

enum { SIDE = 640, TOP = 5 };

static const float mean[] = {0.485F, 0.456F, 0.406F}, deviation[] = {0.229F, 0.224F, 0.225F};

typedef struct job {
    bench_call call;
    tac_tensor args[1 + TAC_MAX_PLANES];
    void *input;
    size_t input_bytes;
} job;

static void start(job *j, tac_graph *g)
{
    tac_context *ctx = bench_compile(g);
    j->call = (bench_call){ctx, j->args, tac_argument_count(ctx)};
    for (size_t i = 0; i < tac_output_count(ctx); i++) {
        tac_shape shape = tac_argument_shape(ctx, i);
        j->args[i] = tac_tensor_wrap(python_allocate(app_element_count(shape) * sizeof(float)),
                                     tac_argument_dtype(ctx, i), shape);
    }
    bench_execute(&j->call);
}

static void finish(job *j)
{
    for (size_t i = 0; i < tac_output_count(j->call.ctx); i++)
        free(j->args[i].data);
    tac_context_free(j->call.ctx);
    free(j->input);
}

static bench_side side_of(job *j)
{
    return (bench_side){.name = "tactus", .run = bench_execute, .user = &j->call};
}

/* A frame of noise, whose middle square becomes a normalised tensor. */
static void start_frame(job *j, tac_pixel_layout layout, tac_image_method method, int64_t width,
                        int64_t height, int64_t side)
{
    j->input_bytes = (size_t)(width * height * 3 / (layout == TAC_PIXELS_NV12 ? 2 : 1));
    uint8_t *bytes = j->input = python_allocate(j->input_bytes);
    float *noise = bench_random(j->input_bytes, 1);
    for (size_t i = 0; i < j->input_bytes; i++)
        bytes[i] = (uint8_t)(126 + 109 * noise[i]); /* Legal codes in limited range. */
    free(noise);

    const tac_pixel_format format = {.size = sizeof format, .layout = layout};
    tac_image_wrap(j->args + 1, &(tac_pixels){width, height, {bytes}, {0}}, &format);
    tac_graph *g = tac_graph_new();
    tac_value image =
        tac_image_input(g, "frame", TAC_UPTO(width), TAC_UPTO(height), &format, TAC_PIXELS_RGB);
    image = tac_image_resize(tac_image_crop_center(image, 1, 1), side, side, method);
    tac_output("tensor", tac_image_to_planar(tac_image_normalize(image, mean, deviation, 3)));
    start(j, g);
}

static void report(bench *b, const char *name, job *j, const char *rival, double ours,
                   double theirs, bool right)
{
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(j->call.ctx, &plan);
    bench_row row = {.table = "images", .name = name};
    bench_time_cell(&row, "tactus", ours);
    bench_cell(&row, "arena and scratch", "%.0f KiB",
               (double)(plan.arena_bytes + plan.scratch_bytes) / 1024);
    bench_cell(&row, "peer", "%s", rival);
    bench_time_cell(&row, "its time", theirs);
    if (right) {
        row.rival = rival;
        row.speedup = theirs / ours;
        bench_cell(&row, "ratio", "%.2fx", row.speedup);
    } else {
        bench_cell(&row, "ratio", "wrong output");
        b->status = 1;
    }
    bench_report(b, &row);
}

static void race(bench *b, const char *name, job *j, const char *rival, const char *peer_job,
                 double tolerance, bool right)
{
    python_peer peer = python_start("bench/peers/images.py", peer_job, j->input, j->input_bytes);
    size_t count = app_element_count(j->args[0].shape);
    float *want = python_result(&peer, count);
    if (!want)
        app_fail("%s's result is short", rival);
    for (size_t i = 0; i < count; i++)
        right &= fabsf(((float *)j->args[0].data)[i] - want[i]) <= tolerance;
    free(want);

    bench_side sides[] = {side_of(j), {rival, python_run, &peer, .clock_ns = &peer.total_ns}};
    bench_time(b, sides, 2);
    report(b, name, j, rival, sides[0].best_ns, peer.best_ns, right);
    python_stop(&peer);
    finish(j);
}

static void frames(bench *b)
{
    /* OpenCV rounds NV12 to bytes twice: as colours, and after its resize. */
    static const struct {
        const char *name, *rival, *job;
        tac_pixel_layout layout;
        tac_image_method method;
        double levels;
    } rows[] = {
        {"1920x1080 RGB to 640x640", "OpenCV", "rgb", TAC_PIXELS_RGB, TAC_OPENCV_LINEAR, 1},
        {"1920x1080 NV12 to 640x640", "OpenCV", "nv12", TAC_PIXELS_NV12, TAC_OPENCV_LINEAR, 1.5},
        {"1920x1080 RGB to 640x640, antialiased", "Pillow", "antialiased", TAC_PIXELS_RGB,
         TAC_PILLOW_BILINEAR, 1},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (!bench_wanted(b, "images", rows[i].name))
            continue;
        job j;
        start_frame(&j, rows[i].layout, rows[i].method, 1920, 1080, SIDE);
        race(b, rows[i].name, &j, rows[i].rival, rows[i].job, rows[i].levels / 255 / deviation[1],
             true);
    }
}

static void threshold(bench *b)
{
    const char *name = "3840x2160 thresholded at its mean";
    if (!bench_wanted(b, "images", name))
        return;
    tac_shape shape = TAC_SHAPE(2160, 3840, 1);
    size_t count = app_element_count(shape);
    float *noise = bench_random(count, 2), *levels = python_allocate(count * sizeof *levels);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        levels[i] = (floorf(noise[i] * 128) + 128.5F) / 256; /* None lies at the mean. */
        sum += levels[i];
    }
    free(noise);
    job j = {.input = levels, .input_bytes = count * sizeof *levels};
    j.args[2] = tac_tensor_wrap(levels, TAC_F32, shape);
    tac_graph *g = tac_graph_new();
    tac_value image = tac_input(g, "image", TAC_F32, shape);
    tac_value level = tac_reduce_mean(image, TAC_AXES(0, 1), TAC_KEEP_AXES);
    tac_output("mask", tac_image_threshold(image, level));
    tac_output("mean", level);
    start(&j, g);
    bool right = fabs(*(float *)j.args[1].data - sum / (double)count) <= 1e-6;
    race(b, name, &j, "OpenCV", "threshold", 0, right);
}

#ifdef BENCH_PEERS
static void top(bench *b, const char *name, int count)
{
    if (!bench_wanted(b, "images", name))
        return;
    float *logits = bench_random((size_t)count, 3), values[TOP];
    for (int i = 0; i < count; i++)
        logits[i] *= 8;
    job j = {.input = logits};
    j.args[2] = tac_tensor_wrap(logits, TAC_F32, TAC_SHAPE(1, count));
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, j.args[2].shape);
    tac_ranked best = tac_top_k(tac_softmax(x, 1), TOP, 1, TAC_DESCENDING);
    tac_output("values", best.values);
    tac_output("indices", best.indices);
    start(&j, g);

    char *peer_job = app_format("top %d", count);
    python_peer writer = python_start("bench/peers/images.py", peer_job, "", 0);
    char *path = app_format("%s/top.onnx", writer.folder);
    int64_t indices[TOP];
    tac_tensor outputs[] = {tac_tensor_wrap(values, TAC_F32, TAC_SHAPE(1, TOP)),
                            tac_tensor_wrap(indices, TAC_I64, TAC_SHAPE(1, TOP))};
    const engine *peer = &onnxruntime_engine;
    void *session = peer->open(&(engine_job){.path = path,
                                             .inputs = {j.args[2]},
                                             .outputs = {outputs[0], outputs[1]},
                                             .input_count = 1,
                                             .output_count = 2});
    python_stop(&writer);
    if (!session)
        app_fail("%s refuses softmax and top-k", peer->name);

    bench_side sides[] = {side_of(&j), {.name = peer->name, .run = peer->run, .user = session}};
    bench_time(b, sides, 2);
    bool right = bench_error(j.args[0].data, values, TOP) < 1e-5;
    for (int i = 0; i < TOP; i++)
        right &= ((int32_t *)j.args[1].data)[i] == indices[i];
    report(b, name, &j, peer->name, sides[0].best_ns, sides[1].best_ns, right);
    peer->close(session);
    free(path);
    free(peer_job);
    finish(&j);
}
#endif

/* The same job on ten times the pixels, in and out. */
static void growth(bench *b, const char *name, tac_pixel_layout layout, tac_image_method method)
{
    if (!bench_wanted(b, "pixels", name))
        return;
    const int64_t widths[] = {1192, 3770}, heights[] = {670, 2120};
    job jobs[2];
    bench_side sides[2];
    for (int i = 0; i < 2; i++) {
        start_frame(&jobs[i], layout, method, widths[i], heights[i], heights[i] * SIDE / 1080);
        sides[i] = side_of(&jobs[i]);
    }
    bench_time(b, sides, 2);
    bench_row row = {.table = "pixels", .name = name};
    bench_time_cell(&row, "0.8 megapixels", sides[0].best_ns);
    bench_time_cell(&row, "8 megapixels", sides[1].best_ns);
    bench_cell(&row, "ratio", "%.1f", sides[1].best_ns / sides[0].best_ns);
    bench_report(b, &row);
    finish(&jobs[0]);
    finish(&jobs[1]);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    frames(&b);
    threshold(&b);
#ifdef BENCH_PEERS
    top(&b, "softmax and top 5 of 1,000", 1000);
    top(&b, "softmax and top 5 of 32,000", 32000);
#endif
    growth(&b, "RGB", TAC_PIXELS_RGB, TAC_OPENCV_LINEAR);
    growth(&b, "NV12", TAC_PIXELS_NV12, TAC_OPENCV_LINEAR);
    growth(&b, "RGB, antialiased", TAC_PIXELS_RGB, TAC_PILLOW_BILINEAR);
    return b.status;
}
