/* Warps of frames, and batches of crops whose count data decides. */
#include "images.h"

#include <tactus/inspect.h>

#define PICK(least, greatest) random_between(random, least, greatest)

static tac_value random_view(test_random *random, tac_value image, int64_t side)
{
    tac_graph *g = image.graph;
    int64_t left = PICK(0, side / 2), top = PICK(0, side / 2);
    if (PICK(0, 1))
        image = tac_image_orient(image, (tac_orientation)PICK(1, 8));
    if (PICK(0, 1))
        image = tac_image_crop(image, left, top, tac_dim_sub(g, tac_dim_of(image, 1), left),
                               tac_dim_sub(g, tac_dim_of(image, 0), top));
    return image;
}

/* The bytes from a plane's first sample to the end of its last. */
static size_t span_of(const tac_tensor *plane)
{
    int64_t last = 0;
    for (int axis = 0; axis < 3; axis++)
        last += (plane->shape.dims[axis] - 1) * plane->strides[axis];
    return (size_t)(last + 1) * tac_dtype_size(plane->dtype);
}

static guarded random_memory(test_random *random, size_t bytes, tac_dtype dtype)
{
    guarded memory = guarded_new(bytes, PICK(0, 1));
    random_samples(random, memory.bytes, dtype, bytes / tac_dtype_size(dtype));
    return memory;
}

/* Moves planes that were described at `origin` against guard pages: together, or each alone. */
static size_t place_planes(test_random *random, tac_tensor *planes, size_t count,
                           const uint8_t *origin, guarded *memory)
{
    size_t bytes = 0;
    bool together = PICK(0, 1);
    for (size_t i = 0; i < count; i++) {
        size_t end = (size_t)((uint8_t *)planes[i].data - origin) + span_of(&planes[i]);
        bytes = end > bytes ? end : bytes;
    }
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !together)
            memory[i] =
                random_memory(random, together ? bytes : span_of(&planes[i]), planes->dtype);
        planes[i].data =
            together ? memory->bytes + ((uint8_t *)planes[i].data - origin) : memory[i].bytes;
    }
    return together ? 1 : count;
}

static void check_random_frame(test_random *random)
{
    static const tac_dtype types[] = {TAC_U8, TAC_U8, TAC_U8, TAC_U16, TAC_F16, TAC_F32};
    tac_pixel_format format = {.size = sizeof format,
                               .layout = (tac_pixel_layout)PICK(0, TAC_PIXELS_I444),
                               .dtype = types[PICK(0, 5)],
                               .matrix = (tac_yuv_matrix)PICK(0, TAC_YUV_BT2020),
                               .range = (tac_yuv_range)PICK(0, 1)};
    static float origin[70 * 50 * 4];
    tac_pixels pixels = {.width = PICK(1, 70), .height = PICK(1, 50), .planes = {origin}};
    tac_tensor inputs[TAC_MAX_PLANES + 1];
    guarded memory[TAC_MAX_PLANES];
    size_t planes = tac_image_wrap(inputs, &pixels, &format);
    size_t blocks = place_planes(random, inputs, planes, (uint8_t *)origin, memory);

    /* Small steps put whole vectors of positions at each distance from an edge. */
    float step = PICK(0, 2) ? 0.3F : 2, matrix[9] = {0, 0, 0, 0, 0, 0, 0.002F, -0.003F, 1};
    for (int i = 0; i < 6; i++)
        matrix[i] = random_float(random) * step;
    matrix[2] += (float)(PICK(0, 2) * pixels.width) / 2;
    matrix[5] += (float)(PICK(0, 2) * pixels.height) / 2;
    inputs[planes] = tac_tensor_wrap(matrix, TAC_F32, TAC_SHAPE(PICK(2, 3), 3));

    tac_graph *g = tac_graph_new();
    bool flexible = PICK(0, 1);
    tac_value image = tac_image_input(g, "frame", flexible ? TAC_UPTO(70) : pixels.width,
                                      flexible ? TAC_UPTO(50) : pixels.height, &format,
                                      (tac_pixel_layout)PICK(0, PICK(0, 1) ? 1 : TAC_PIXELS_GRAY));
    image = random_view(random, image, pixels.width < pixels.height ? pixels.width : pixels.height);
    tac_warp_options options = {sizeof options, (tac_resize_filter)PICK(0, TAC_RESIZE_CUBIC),
                                (tac_pad_mode)PICK(0, TAC_PAD_WRAP), 0.25F, true};
    image = tac_image_warp(image, tac_input(g, "matrix", TAC_F32, inputs[planes].shape),
                           PICK(1, 40), PICK(1, 20), &options);
    /* Without fusion, bytes are converted in fixed point. */
    double coarse = format.dtype == TAC_U8 ? 1.0 / 8 / 255 : 0;
    free(checked_result(PICK(0, 1) ? tac_image_to_planar(image) : image, inputs, planes + 1, 5e-6,
                        coarse));
    for (size_t i = 0; i < blocks; i++)
        guarded_free(memory[i]);
}

static void frames_match_the_reference(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= trial_count(600); seed++)
        check_random_frame(&(test_random){seed});
}

static const float ramp[] = {1, 2, 3, 4, 5, 6};

static void expect_warp(const float *matrix, tac_dim lines, tac_pad_mode border, const float *want)
{
    tac_tensor inputs[] = {tac_tensor_wrap(ramp, TAC_F32, TAC_SHAPE(2, 3, 1)),
                           tac_tensor_wrap(matrix, TAC_F32, TAC_SHAPE(lines, 3))};
    tac_graph *g = tac_graph_new();
    tac_value image = tac_input(g, "image", TAC_F32, inputs[0].shape);
    expect(tac_image_warp(image, tac_input(g, "matrix", TAC_F32, inputs[1].shape), 3, 2,
                          TAC_OPTIONS(tac_warp_options, .border = border, .fill = -1)),
           inputs, 2, want, 6, 1e-6);
}

static void any_matrix_is_safe(void **state)
{
    (void)state;
    const float fill[] = {-1, -1, -1, -1, -1, -1};
    expect_warp((float[]){1, 0, 1, 0, 1, 0}, 2, TAC_PAD_CONSTANT, (float[]){-1, 1, 2, -1, 4, 5});
    expect_warp((float[]){-3, 0, -3, 0, -3, 0, 0, 0, -3}, 3, TAC_PAD_WRAP,
                (float[]){3, 1, 2, 6, 4, 5});
    expect_warp((float[]){1, 0, -3e38F, 0, 1, 0}, 2, TAC_PAD_EDGE, (float[]){3, 3, 3, 6, 6, 6});
    expect_warp((float[]){1e30F, 0, 0, 0, 1e30F, 0}, 2, TAC_PAD_EDGE, (float[]){1, 1, 1, 1, 1, 1});
    for (tac_pad_mode border = TAC_PAD_CONSTANT; border <= TAC_PAD_WRAP; border++) {
        expect_warp((float[]){1, 2, 0, 2, 4, 1}, 2, border, fill);
        expect_warp((float[]){1, 0, NAN, 0, 1, 0}, 2, border, fill);
        expect_warp((float[]){INFINITY, 0, 0, 0, 1, 0}, 2, border, fill);
        expect_warp((float[9]){0}, 3, border, fill);
    }
}

static size_t memory_of(const tac_context *ctx)
{
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    return plan.arena_bytes + plan.scratch_bytes;
}

/* All rows but those that the crop lies in are on pages that cannot be read. */
static void a_crop_reads_only_its_rows(void **state)
{
    (void)state;
    enum { WIDTH = 1920, HEIGHT = 1080, TOP = 400, ROWS = 200, SIDE = 112 };
    static uint8_t crop[SIDE * SIDE * 3];
    const float matrix[] = {0.8F, -0.6F, 900, 0.6F, 0.8F, TOP + 20};
    for (tac_pixel_layout layout = TAC_PIXELS_RGB; layout <= TAC_PIXELS_I444; layout++) {
        const tac_pixel_format format = {.size = sizeof format, .layout = layout};
        tac_graph *g = tac_graph_new();
        tac_value where = tac_input(g, "matrix", TAC_F32, TAC_SHAPE(2, 3));
        tac_value frame = tac_image_input(g, "frame", WIDTH, HEIGHT, &format, TAC_PIXELS_BGR);
        tac_output("crop",
                   tac_image_to_u8(tac_image_warp(frame, where, SIDE, SIDE,
                                                  TAC_OPTIONS(tac_warp_options, .inverse = true))));
        tac_context *ctx = compiled(g, NULL);
        assert_in_range(memory_of(ctx), 1, 64 << 10);

        tac_tensor args[2 + TAC_MAX_PLANES] = {
            tac_tensor_wrap(crop, TAC_U8, TAC_SHAPE(SIDE, SIDE, 3)),
            tac_tensor_wrap(matrix, TAC_F32, TAC_SHAPE(2, 3))};
        size_t planes =
            tac_image_wrap(args + 2, &(tac_pixels){.width = WIDTH, .height = HEIGHT}, &format);
        guarded memory[TAC_MAX_PLANES];
        for (size_t i = 0; i < planes; i++) {
            int64_t pitch = args[2 + i].strides[0] * args[2 + i].shape.dims[0] / HEIGHT;
            memory[i] = guarded_new((size_t)(ROWS * pitch), true);
            args[2 + i].data = (void *)((uintptr_t)memory[i].bytes - (uintptr_t)(TOP * pitch));
        }
        execute(ctx, args, 2 + planes);
        for (size_t i = 0; i < planes; i++)
            guarded_free(memory[i]);
        tac_context_free(ctx);
        tac_graph_free(g);
    }
}

enum { MOST = 64, SIDE = 24, PICTURE = 40, CLASSES = 5 };

/* For one picture, with or without an axis for the batch. */
static tac_graph *second_model(bool has_batch)
{
    static float weights[CLASSES * 3 * 9];
    random_fill(&(test_random){5}, weights, sizeof weights / sizeof *weights);
    tac_graph *g = tac_graph_new();
    tac_shape shape = TAC_SHAPE(1, 3, SIDE, SIDE);
    tac_value x = tac_input(g, "x", TAC_F32, has_batch ? shape : TAC_SHAPE(3, SIDE, SIDE));
    tac_value gain = tac_input(g, "gain", TAC_F32, TAC_SHAPE(1));
    tac_value filter =
        tac_constant(g, tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(CLASSES, 3, 3, 3)));
    x = tac_reduce_mean(tac_relu(tac_conv(tac_reshape(x, shape), filter, NULL)), TAC_AXES(2, 3),
                        TAC_DROP_AXES);
    tac_output(
        "y", tac_reshape(tac_mul(x, gain), has_batch ? TAC_SHAPE(1, CLASSES) : TAC_SHAPE(CLASSES)));
    return g;
}

/* Each row is a matrix, or begins with a box. With no count, there is one row and no batch. */
static tac_context *two_stages(bool warps, bool counted, const tac_graph *model)
{
    tac_graph *g = tac_graph_new();
    tac_value rows = tac_input(g, "rows", TAC_F32, TAC_SHAPE(counted ? MOST : 1, 6));
    tac_dim count = tac_dim_from(tac_input(g, "count", TAC_I32, TAC_SCALAR), MOST);
    tac_value frame =
        tac_image_input(g, "frame", PICTURE, PICTURE,
                        TAC_OPTIONS(tac_pixel_format, .layout = TAC_PIXELS_NV12), TAC_PIXELS_RGB);
    rows = counted ? tac_narrow(rows, 0, 0, count) : rows;
    tac_value crops =
        warps
            ? tac_image_warp(frame,
                             tac_reshape(rows, counted ? TAC_SHAPE(count, 2, 3) : TAC_SHAPE(2, 3)),
                             SIDE, SIDE, NULL)
            : (counted ? tac_image_crop_resize_each : tac_image_crop_resize)(
                  frame, tac_narrow(rows, 1, 0, 4), SIDE, SIDE, TAC_PILLOW_BILINEAR);
    crops = tac_image_normalize(crops, (float[]){0.4F, 0.5F, 0.6F}, (float[]){1, 2, 3}, 3);
    tac_value inputs[] = {tac_image_to_planar(crops),
                          tac_reshape(tac_scalar(rows, 3), TAC_SHAPE(1))},
              y;
    (counted ? tac_call_each : tac_call)(g, model, inputs, 2, &y, 1);
    tac_output("y", y);
    tac_context *ctx = compiled(g, NULL);
    tac_graph_free(g);
    return ctx;
}

static void a_second_model_runs_on_each_crop(void **state)
{
    (void)state;
    uint8_t frame[PICTURE * PICTURE * 3 / 2];
    float rows[MOST][6], got[MOST][CLASSES], want[CLASSES];
    random_samples(&(test_random){6}, frame, TAC_U8, sizeof frame);
    for (int i = 0; i < MOST; i++)
        memcpy(rows[i], (float[]){1 + (float)i / 8, 0.25F, 12, 9 + (float)i / 4, 1, -90},
               sizeof *rows);
    tac_graph *models[] = {second_model(false), second_model(true)};
    for (int way = 0; way < 4; way++) {
        tac_context *all = two_stages(way % 2, true, models[way / 2]);
        tac_context *one = two_stages(way % 2, false, models[0]);
        assert_in_range(memory_of(all), 1,
                        memory_of(one) + (size_t)4 * SIDE * SIDE * 3 * sizeof(float));
        for (const int32_t *count = (int32_t[]){3, 0, MOST, 1, -1}; *count >= 0; count++) {
            tac_tensor args[5] = {tac_tensor_wrap(got, TAC_F32, TAC_SHAPE(MOST, CLASSES)),
                                  tac_tensor_wrap(rows, TAC_F32, TAC_SHAPE(MOST, 6)),
                                  tac_tensor_wrap(count, TAC_I32, TAC_SCALAR)};
            tac_image_wrap(args + 3, &(tac_pixels){PICTURE, PICTURE, {frame}, {0}},
                           TAC_OPTIONS(tac_pixel_format, .layout = TAC_PIXELS_NV12));
            execute(all, args, 5);
            assert_int_equal(tac_result_shape(all, 0).dims[0], *count);
            args[0] = tac_tensor_wrap(want, TAC_F32, TAC_SHAPE(CLASSES));
            for (int i = 0; i < *count; i++) {
                args[1] = tac_tensor_wrap(rows[i], TAC_F32, TAC_SHAPE(1, 6));
                execute(one, args, 5);
                assert_near(got[i], want, CLASSES, 1e-5);
            }
        }
        tac_context_free(all);
        tac_context_free(one);
    }
    tac_graph_free(models[0]);
    tac_graph_free(models[1]);
}

static tac_value warp_of(tac_dtype dtype, tac_shape image, tac_shape matrix,
                         const tac_warp_options *options)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "image", dtype, image);
    return tac_image_warp(x, tac_input(g, "matrix", TAC_F32, matrix), 4, 4, options);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    const tac_shape image = TAC_SHAPE(2, 5, 5, 3), affine = TAC_SHAPE(2, 3);
    expect_refusal(warp_of(TAC_U8, image, TAC_SHAPE(3, 2), NULL), TAC_ERR_SHAPE, "[..., 2, 3]");
    expect_refusal(warp_of(TAC_U8, image, TAC_SHAPE(3, 2, 3), NULL), TAC_ERR_SHAPE, "batches");
    expect_refusal(warp_of(TAC_U8, TAC_SHAPE(0, 5, 3), affine, NULL), TAC_ERR_SHAPE, "no pixels");
    expect_refusal(warp_of(TAC_I32, image, affine, NULL), TAC_ERR_TYPE, "tac_cast");
    expect_refusal(
        warp_of(TAC_U8, image, affine, TAC_OPTIONS(tac_warp_options, .filter = TAC_RESIZE_AREA)),
        TAC_ERR_ARGUMENT, "the filter");

    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "image", TAC_F32, image);
    expect_refusal(tac_image_crop_resize(x, tac_input(g, "boxes", TAC_F32, TAC_SHAPE(3, 4)), 2, 2,
                                         TAC_OPENCV_LINEAR),
                   TAC_ERR_SHAPE, "tac_image_crop_resize_each");

    tac_graph *counter = tac_graph_new();
    x = tac_input(counter, "x", TAC_F32, TAC_SHAPE(1));
    tac_value total = tac_state("total", tac_scalar(x, 0));
    tac_output("y", tac_add(x, total));
    g = tac_graph_new();
    x = tac_input(g, "x", TAC_F32, TAC_SHAPE(3));
    tac_call_each(g, counter, &x, 1, &x, 1);
    expect_refusal(x, TAC_ERR_ARGUMENT, "no states");
    tac_graph_free(counter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_match_the_reference),
        cmocka_unit_test(any_matrix_is_safe),
        cmocka_unit_test(a_crop_reads_only_its_rows),
        cmocka_unit_test(a_second_model_runs_on_each_crop),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
