/* Jobs on a frame of 1920 x 1080, against OpenCV. Times are the best of many. */
#include "peers/python.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 1920, HEIGHT = 1080, SIDE = 640, MASK_SIDE = 256, MOST_ARGUMENTS = 8 };

#define FORMAT(layout_) TAC_OPTIONS(tac_pixel_format, .layout = (layout_))

static void output_rgb(tac_value image)
{
    tac_image_output("result", image, TAC_PIXELS_RGB, NULL);
}

static void to_square(tac_value frame)
{
    output_rgb(tac_image_resize(frame, SIDE, SIDE, TAC_OPENCV_LINEAR));
}

static void to_i420(tac_value frame)
{
    tac_image_output("result", frame, TAC_PIXELS_RGB, FORMAT(TAC_PIXELS_I420));
}

static void sepia(tac_value frame)
{
    static const float matrix[3][3] = {
        {0.393F, 0.769F, 0.189F}, {0.349F, 0.686F, 0.168F}, {0.272F, 0.534F, 0.131F}};
    output_rgb(tac_image_transform(
        frame, tac_constant(frame.graph, tac_tensor_wrap(matrix, TAC_F32, TAC_SHAPE(3, 3)))));
}

static void look_up(tac_value frame)
{
    uint8_t table[256];
    for (int i = 0; i < 256; i++)
        table[i] = (uint8_t)sqrt(i * 255);
    output_rgb(tac_image_look_up(
        frame, tac_constant(frame.graph, tac_tensor_wrap(table, TAC_U8, TAC_SHAPE(256)))));
}

/* The matrix is a state, so that the compiler knows no more of it than of a detector's. */
static void warp(tac_value frame, const float *numbers, tac_dim lines, tac_dim width,
                 tac_dim height)
{
    tac_value given =
        tac_constant(frame.graph, tac_tensor_wrap(numbers, TAC_F32, TAC_SHAPE(lines, 3)));
    tac_value matrix = tac_state("matrix", given);
    tac_state_update(matrix, matrix);
    output_rgb(tac_image_warp(frame, matrix, width, height, NULL));
}

static void face_crop(tac_value frame)
{
    warp(frame, (float[]){0.375F, 0.125F, -344, -0.125F, 0.375F, -19}, 2, 112, 112);
}

static const float tilt[] = {0.984375F, 0.171875F, -78,      -0.171875F, 0.984375F,
                             173,       0x1p-16F,  0x1p-15F, 1};

static void rotation(tac_value frame)
{
    warp(frame, tilt, 2, WIDTH, HEIGHT);
}

static void perspective(tac_value frame)
{
    warp(frame, tilt, 3, WIDTH, HEIGHT);
}

static void gaussian_blur(tac_value frame)
{
    output_rgb(tac_image_gaussian_blur(frame, 15, 15, 0, TAC_PAD_REFLECT, 0));
}

static void box_blur(tac_value frame)
{
    output_rgb(tac_image_box_blur(frame, 15, 15, TAC_PAD_REFLECT, 0));
}

static void dilate(tac_value frame)
{
    tac_value plane = tac_image_dilate(frame, 7, 7, TAC_PAD_EDGE, 0);
    tac_output("result", tac_image_to_u8(tac_narrow(plane, 2, 0, 1)));
}

static void erode(tac_value frame)
{
    output_rgb(tac_image_erode(frame, 7, 7, TAC_PAD_EDGE, 0));
}

/* A corner of the frame's red stands for a model's mask. Squared, it is f32 in memory too. */
static void blur_background(tac_value frame)
{
    tac_value mask = tac_narrow(tac_image_crop(frame, 0, 0, MASK_SIDE, MASK_SIDE), 2, 0, 1);
    mask = tac_image_resize(tac_mul(mask, mask), WIDTH, HEIGHT, TAC_OPENCV_LINEAR);
    tac_value back = tac_image_gaussian_blur(frame, 15, 15, 0, TAC_PAD_REFLECT, 0);
    tac_image_output("result", tac_image_blend(frame, back, mask), TAC_PIXELS_RGB,
                     FORMAT(TAC_PIXELS_NV12));
}

/* `build` is given the frame as RGB levels. Its outputs, of u8 or f32, are laid end to end, and may
 * differ by `tolerance` from the result of the job in peers/opencv.py. */
static const struct row {
    const char *name, *job;
    tac_pixel_layout layout;
    void (*build)(tac_value frame);
    double tolerance;
} rows[] = {
    {"YUYV to 640x640", "yuyv_to_square", TAC_PIXELS_YUYV, to_square, 1},
    {"a rotated 112x112 crop from NV12", "face_crop", TAC_PIXELS_NV12, face_crop, 1},
    {"an affine warp", "rotation", TAC_PIXELS_RGB, rotation, 1},
    {"a perspective warp", "perspective", TAC_PIXELS_RGB, perspective, 1},
    {"NV12 to RGB", "nv12_to_rgb", TAC_PIXELS_NV12, output_rgb, 1},
    {"RGB to I420", "rgb_to_i420", TAC_PIXELS_RGB, to_i420, 1},
    {"a colour matrix", "sepia", TAC_PIXELS_RGB, sepia, 1},
    {"a look-up table", "look_up", TAC_PIXELS_RGB, look_up, 0},
    {"Gaussian blur, 15x15", "gaussian_blur", TAC_PIXELS_RGB, gaussian_blur, 1},
    {"box blur, 15x15", "box_blur", TAC_PIXELS_RGB, box_blur, 1},
    {"dilation of a mask, 7x7", "dilate", TAC_PIXELS_GRAY, dilate, 0},
    {"erosion of RGB, 7x7", "erode", TAC_PIXELS_RGB, erode, 0},
    {"a background blur, NV12 to NV12", "blur_background", TAC_PIXELS_NV12, blur_background, 1},
};

static size_t count_elements(const tac_tensor *tensors, size_t count)
{
    size_t elements = 0;
    for (size_t i = 0; i < count; i++)
        elements += app_element_count(tensors[i].shape);
    return elements;
}

/* Noise, of codes that are legal in limited range. */
static uint8_t *make_frame(size_t bytes)
{
    uint8_t *frame = python_allocate(bytes);
    float *noise = bench_random(bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        frame[i] = (uint8_t)(126 + 109 * noise[i]);
    free(noise);
    return frame;
}

static void *make_outputs(const tac_context *ctx, tac_tensor *args)
{
    size_t count = tac_output_count(ctx);
    for (size_t i = 0; i < count; i++)
        args[i] = tac_tensor_wrap(NULL, tac_argument_dtype(ctx, i), tac_argument_shape(ctx, i));
    size_t item = tac_dtype_size(args->dtype);
    char *memory = python_allocate(count_elements(args, count) * item);
    for (size_t i = 0; i < count; i++)
        args[i].data = memory + count_elements(args, i) * item;
    return memory;
}

static bool agrees(const bench_call *call, const python_peer *peer, double tolerance)
{
    const tac_tensor *got = call->args;
    size_t count = count_elements(got, tac_output_count(call->ctx));
    float *want = python_result(peer, count);
    bool right = want != NULL;
    for (size_t i = 0; right && i < count; i++) {
        double value = got->dtype == TAC_U8 ? ((uint8_t *)got->data)[i] : ((float *)got->data)[i];
        right = fabs(value - want[i]) <= tolerance;
    }
    free(want);
    return right;
}

static void race(bench *b, const struct row *r)
{
    const tac_pixel_format *format = FORMAT(r->layout);
    tac_graph *g = tac_graph_new();
    r->build(tac_image_input(g, "frame", WIDTH, HEIGHT, format, TAC_PIXELS_RGB));
    tac_context *ctx = bench_compile(g);

    tac_tensor args[MOST_ARGUMENTS], *inputs = args + tac_output_count(ctx);
    tac_pixels pixels = {WIDTH, HEIGHT, {NULL}, {0}};
    size_t bytes = count_elements(inputs, tac_image_wrap(inputs, &pixels, format));
    uint8_t *frame = make_frame(bytes);
    pixels.planes[0] = frame;
    tac_image_wrap(inputs, &pixels, format);
    void *outputs = make_outputs(ctx, args);
    bench_call call = {ctx, args, tac_argument_count(ctx)};
    bench_execute(&call);

    python_peer peer = python_start("bench/peers/opencv.py", r->job, frame, bytes);
    bool right = agrees(&call, &peer, r->tolerance);
    bench_side sides[] = {{.name = "tactus", .run = bench_execute, .user = &call},
                          {"OpenCV", python_run, &peer, .clock_ns = &peer.total_ns}};
    bench_time(b, sides, 2);

    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    double ratio = peer.best_ns / sides[0].best_ns;
    bench_row row = {
        .table = "opencv", .name = r->name, .rival = right ? "OpenCV" : NULL, .speedup = ratio};
    bench_time_cell(&row, "tactus", sides[0].best_ns);
    bench_cell(&row, "arena and scratch", "%.0f KiB",
               (double)(plan.arena_bytes + plan.scratch_bytes) / 1024);
    bench_time_cell(&row, "OpenCV", peer.best_ns);
    bench_cell(&row, "ratio", right ? "%.2fx" : "wrong output", ratio);
    bench_report(b, &row);
    b->status |= !right;

    python_stop(&peer);
    tac_context_free(ctx);
    free(outputs);
    free(frame);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    for (const struct row *r = rows; r < rows + sizeof rows / sizeof *rows; r++)
        if (bench_wanted(&b, "opencv", r->name))
            race(&b, r);
    return b.status;
}
