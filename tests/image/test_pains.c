/* The ways in which pre-processing is known to differ, silently, from what a model was trained on.
 */
#include "images.h"

#define FORMAT(...) TAC_OPTIONS(tac_pixel_format, __VA_ARGS__)

/* Resizes the grey image 0, 1, 2... */
static void expect_ramp(int width, int height, int new_width, int new_height,
                        tac_image_method method, const float *want, size_t count)
{
    float ramp[100];
    for (int i = 0; i < width * height; i++)
        ramp[i] = (float)i;
    tac_tensor input = tac_tensor_wrap(ramp, TAC_F32, TAC_SHAPE(height, width, 1));
    tac_value image = tac_input(tac_graph_new(), "ramp", TAC_F32, input.shape);
    expect(tac_image_resize(image, new_width, new_height, method), &input, 1, want, count, 2e-5);
}

static void antialiasing_is_a_choice(void **state)
{
    (void)state;
    expect_ramp(10, 10, 5, 5, TAC_OPENCV_LINEAR, (float[]){5.5F}, 1);
    expect_ramp(10, 10, 5, 5, TAC_PILLOW_BILINEAR, (float[]){7.857143F}, 1);
}

static void bicubic_clamps_its_result_and_not_its_input(void **state)
{
    (void)state;
    const float levels[] = {-1, 1}, want[] = {0, 0, 1};
    for (int wide = 0; wide < 2; wide++) {
        tac_tensor input = tac_tensor_wrap(levels, TAC_F32, TAC_SHAPE(2 - wide, 1 + wide, 1));
        tac_value image = tac_input(tac_graph_new(), "image", TAC_F32, input.shape);
        image = tac_image_resize(image, wide ? 3 : 1, wide ? 1 : 3, TAC_PILLOW_BICUBIC);
        expect(image, &input, 1, want, 3, 2e-5);
    }
}

static void nearest_has_both_conventions(void **state)
{
    (void)state;
    expect_ramp(10, 1, 5, 1, TAC_OPENCV_NEAREST, (float[]){0, 2, 4, 6, 8}, 5);
    expect_ramp(10, 1, 5, 1, TAC_PILLOW_NEAREST, (float[]){1, 3, 5, 7, 9}, 5);
}

static void sampling_does_not_shift_the_image(void **state)
{
    (void)state;
    expect_ramp(4, 1, 8, 1, TAC_OPENCV_LINEAR,
                (float[]){0, 0.25F, 0.75F, 1.25F, 1.75F, 2.25F, 2.75F, 3}, 8);

    uint8_t pixels[13 * 21 * 3];
    random_samples(&(test_random){1}, pixels, TAC_U8, sizeof pixels);
    tac_tensor input = tac_tensor_wrap(pixels, TAC_U8, TAC_SHAPE(13, 21, 3));
    const tac_image_method methods[] = {TAC_OPENCV_LINEAR, TAC_OPENCV_CUBIC, TAC_OPENCV_AREA,
                                        TAC_PILLOW_BILINEAR, TAC_PILLOW_BICUBIC};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        tac_value image = tac_image_input(tac_graph_new(), "x", 21, 13, NULL, TAC_PIXELS_RGB);
        tac_value before =
            tac_image_resize(tac_image_orient(image, TAC_TURN_HALF), 8, 30, methods[i]);
        tac_value after =
            tac_image_orient(tac_image_resize(image, 8, 30, methods[i]), TAC_TURN_HALF);
        tac_value worst =
            tac_reduce_max(tac_abs(tac_sub(before, after)), TAC_ALL_AXES, TAC_DROP_AXES);
        expect(worst, &input, 1, (float[]){0}, 1, 1e-6);
    }
}

static void red_is_red_in_every_order(void **state)
{
    (void)state;
    const struct {
        tac_pixel_layout layout;
        uint8_t red[4];
    } cases[] = {{TAC_PIXELS_RGB, {255, 0, 0}},
                 {TAC_PIXELS_BGR, {0, 0, 255}},
                 {TAC_PIXELS_RGBA, {255, 0, 0, 77}},
                 {TAC_PIXELS_BGRA, {0, 0, 255, 77}}};
    const float mean[] = {0.485F, 0.456F, 0.406F}, deviation[] = {0.229F, 0.224F, 0.225F};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const tac_pixel_format *format = FORMAT(.layout = cases[i].layout);
        tac_tensor input;
        assert_int_equal(tac_image_wrap(&input, &(tac_pixels){1, 1, {cases[i].red}, {0}}, format),
                         1);
        tac_value image = tac_image_input(tac_graph_new(), "x", 1, 1, format, TAC_PIXELS_RGB);
        expect(tac_image_to_planar(tac_image_normalize(image, mean, deviation, 3)), &input, 1,
               (float[]){2.248908F, -2.035714F, -1.804444F}, 3, 1e-5);
    }
}

static void a_letterbox_and_its_inverse_agree(void **state)
{
    (void)state;
    const uint8_t white = 255;
    const float boxes[] = {0, 373, 1280, 906, 640, 639.5F, 2000, 100};
    tac_tensor inputs[] = {
        tac_tensor_wrap_strided(&white, TAC_U8, TAC_SHAPE(1571, 3775, 1), TAC_SHAPE(0, 0, 0)),
        tac_tensor_wrap(boxes, TAC_F32, TAC_SHAPE(2, 4))};
    const tac_pixel_format *grey = FORMAT(.layout = TAC_PIXELS_GRAY);

    tac_graph *g = tac_graph_new();
    tac_value image =
        tac_image_input(g, "x", TAC_UPTO(4000), TAC_UPTO(2000), grey, TAC_PIXELS_GRAY);
    tac_value canvas = tac_image_letterbox(image, 1280, 1280, TAC_OPENCV_LINEAR, 0.25F);
    tac_output("canvas", canvas);
    tac_value found = tac_input(g, "boxes", TAC_F32, TAC_SHAPE(2, 4));
    tac_output("back", tac_image_unletterbox(found, image, 1280, 1280));
    tac_context *ctx = compiled(g, NULL);
    tac_graph_free(g);

    float *pixels = calloc((size_t)1280 * 1280, sizeof *pixels), back[8];
    tac_tensor args[] = {tac_tensor_wrap(pixels, TAC_F32, TAC_SHAPE(1280, 1280, 1)),
                         tac_tensor_wrap(back, TAC_F32, TAC_SHAPE(2, 4)), inputs[0], inputs[1]};
    execute(ctx, args, 4);
    for (int i = 0; i < 1280 * 1280; i++)
        assert_near(&pixels[i], (float[]){i / 1280 >= 373 && i / 1280 < 906 ? 1 : 0.25F}, 1, 1e-6);
    assert_near(back, (float[]){0, 0, 3775, 1571, 1887.5F, 785.5F, 3775, 0}, 8, 1e-3);
    free(pixels);
    tac_context_free(ctx);
}

static void one_context_crops_any_frame_as_torchvision_does(void **state)
{
    (void)state;
    /* What Resize(256) and CenterCrop(224) make of each frame. */
    const struct {
        int64_t width, height, resized_width, resized_height, left, top;
    } cases[] = {{640, 480, 341, 256, 58, 16}, {500, 373, 343, 256, 60, 16},
                 {333, 500, 256, 384, 16, 80}, {200, 301, 256, 385, 16, 80},
                 {90, 90, 256, 256, 16, 16},   {640, 3, 54613, 256, 27194, 16}};
    const tac_pixel_format *grey = FORMAT(.layout = TAC_PIXELS_GRAY);
    tac_graph *g = tac_graph_new();
    tac_value image =
        tac_image_input(g, "x", TAC_UPTO(4000), TAC_UPTO(2000), grey, TAC_PIXELS_GRAY);
    tac_output("crop", tac_image_resize_crop(image, 256, 256, 224, 224, TAC_PILLOW_BICUBIC));
    tac_value corner = tac_input(g, "corner", TAC_F32, TAC_SHAPE(2));
    tac_output("back", tac_image_uncrop(corner, image, 256, 256, 224, 224));
    tac_context *ctx = compiled(g, NULL);
    tac_graph_free(g);
    assert_true(tac_arena_size(ctx) < 1 << 20);

    static uint8_t pixels[640 * 480];
    static float crop[224 * 224];
    random_samples(&(test_random){1}, pixels, TAC_U8, sizeof pixels);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        float origin[2] = {0}, back[2];
        tac_tensor frame =
            tac_tensor_wrap(pixels, TAC_U8, TAC_SHAPE(cases[i].height, cases[i].width, 1));
        tac_tensor args[] = {tac_tensor_wrap(crop, TAC_F32, TAC_SHAPE(224, 224, 1)),
                             tac_tensor_wrap(back, TAC_F32, TAC_SHAPE(2)), frame,
                             tac_tensor_wrap(origin, TAC_F32, TAC_SHAPE(2))};
        execute(ctx, args, 4);
        const float want[] = {
            (float)(cases[i].left * cases[i].width) / (float)cases[i].resized_width,
            (float)(cases[i].top * cases[i].height) / (float)cases[i].resized_height};
        assert_near(back, want, 2, 1e-3);

        g = tac_graph_new();
        image = tac_image_input(g, "x", cases[i].width, cases[i].height, grey, TAC_PIXELS_GRAY);
        image = tac_image_resize(image, cases[i].resized_width, cases[i].resized_height,
                                 TAC_PILLOW_BICUBIC);
        tac_output("crop", tac_image_crop(image, cases[i].left, cases[i].top, 224, 224));
        tac_context *fixed = compiled(g, NULL);
        tac_graph_free(g);
        static float by_hand[224 * 224];
        execute(fixed, (tac_tensor[]){tac_tensor_wrap(by_hand, TAC_F32, args[0].shape), frame}, 2);
        assert_near(crop, by_hand, sizeof crop / sizeof *crop, 1e-3);
        tac_context_free(fixed);
    }
    tac_context_free(ctx);

    g = tac_graph_new();
    image = tac_input(g, "x", TAC_F32, TAC_SHAPE(9, 9, 3));
    expect_refusal(tac_image_resize_crop(image, 4, 4, 5, 4, TAC_PILLOW_BILINEAR), TAC_ERR_ARGUMENT,
                   "the cover's width");
}

static void every_orientation_comes_out_upright(void **state)
{
    (void)state;
    /* How a camera stores 1 2 3 over 4 5 6 under each EXIF tag. */
    const float stored[8][6] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {3, 6, 2, 5, 1, 4},
                                {6, 3, 5, 2, 4, 1}, {4, 1, 5, 2, 6, 3}};
    for (int tag = 1; tag <= 8; tag++) {
        tac_shape shape = tag < 5 ? TAC_SHAPE(2, 3, 1) : TAC_SHAPE(3, 2, 1);
        tac_tensor input = tac_tensor_wrap(stored[tag - 1], TAC_F32, shape);
        tac_value image = tac_input(tac_graph_new(), "x", TAC_F32, shape);
        image = tac_image_orient(image, (tac_orientation)tag);
        assert_int_equal(tac_dim_of(image, 1), 3);
        expect(image, &input, 1, stored[0], 6, 0);
    }
}

static float *resized_luma(const uint8_t *rows, int64_t stride)
{
    const tac_pixel_format *grey = FORMAT(.layout = TAC_PIXELS_GRAY);
    tac_tensor input;
    assert_int_equal(tac_image_wrap(&input, &(tac_pixels){864, 480, {rows}, {stride}}, grey), 1);
    tac_value image = tac_image_input(tac_graph_new(), "x", 864, 480, grey, TAC_PIXELS_GRAY);
    return checked_result(tac_image_resize(image, 100, 60, TAC_PILLOW_BILINEAR), &input, 1, 2e-6,
                          0);
}

static void the_last_row_needs_no_padding(void **state)
{
    (void)state;
    guarded padded = guarded_new(430048, false);
    uint8_t *packed = malloc((size_t)864 * 480);
    random_samples(&(test_random){2}, padded.bytes, TAC_U8, 430048);
    for (size_t row = 0; row < 480; row++)
        memcpy(packed + row * 864, padded.bytes + row * 896, 864);

    float *from_padded = resized_luma(padded.bytes, 896), *from_packed = resized_luma(packed, 0);
    assert_memory_equal(from_padded, from_packed, sizeof(float) * 100 * 60);
    free(from_packed);
    free(from_padded);
    free(packed);
    guarded_free(padded);
}

/* The published codes of the eight full-strength bars, from white to black. */
static const uint8_t bar_codes[2][2][3][8] = {
    [TAC_YUV_BT601][TAC_YUV_LIMITED] = {{235, 210, 170, 145, 106, 81, 41, 16},
                                        {128, 16, 166, 54, 202, 90, 240, 128},
                                        {128, 146, 16, 34, 222, 240, 110, 128}},
    [TAC_YUV_BT601][TAC_YUV_FULL] = {{255, 226, 179, 150, 105, 76, 29, 0},
                                     {128, 0, 171, 44, 212, 85, 255, 128},
                                     {128, 149, 0, 21, 235, 255, 107, 128}},
    [TAC_YUV_BT709][TAC_YUV_LIMITED] = {{235, 219, 188, 173, 78, 63, 32, 16},
                                        {128, 16, 154, 42, 214, 102, 240, 128},
                                        {128, 138, 16, 26, 230, 240, 118, 128}},
    [TAC_YUV_BT709][TAC_YUV_FULL] = {{255, 237, 201, 182, 73, 54, 18, 0},
                                     {128, 0, 157, 30, 226, 99, 255, 128},
                                     {128, 140, 0, 12, 244, 255, 116, 128}},
};

static void expect_bars(const tac_pixel_format *format)
{
    const uint8_t (*codes)[8] = bar_codes[format->matrix][format->range];
    bool planes = format->layout == TAC_PIXELS_I420, swapped = format->layout == TAC_PIXELS_NV21;
    float want[2 * 16 * 3];
    uint16_t deep[48];
    uint8_t frame[48];
    for (int i = 0; i < 32; i++) {
        int bar = i % 16 / 2;
        frame[i] = codes[0][bar];
        frame[32 + (planes ? bar : 2 * bar + swapped)] = codes[1][bar];
        frame[32 + (planes ? 8 + bar : 2 * bar + !swapped)] = codes[2][bar];
        want[3 * i] = bar % 4 < 2;
        want[3 * i + 1] = bar < 4;
        want[3 * i + 2] = bar % 2 == 0;
    }
    for (int i = 0; i < 48; i++) {
        /* In 16 bits, full range stretches about its zero to fill them. */
        int stretch = format->range == TAC_YUV_FULL ? frame[i] - (i < 32 ? 0 : 128) : 0;
        deep[i] = format->dtype == TAC_U16 ? (uint16_t)(frame[i] ? frame[i] * 256 + stretch : 0)
                                           : tac_f16_from_f32((float)frame[i] / 255);
    }

    tac_tensor inputs[TAC_MAX_PLANES];
    tac_pixels pixels = {16, 2, {format->dtype == TAC_U8 ? (void *)frame : deep}, {0}};
    size_t count = tac_image_wrap(inputs, &pixels, format);
    assert_int_equal(count, planes ? 3 : 2);
    tac_value image = tac_image_input(tac_graph_new(), "x", 16, 2, format, TAC_PIXELS_RGB);
    expect(image, inputs, count, want, sizeof want / sizeof *want, 2.0 / 255);
}

static void colour_bars_come_back_from_every_yuv(void **state)
{
    (void)state;
    const tac_dtype types[] = {TAC_U8, TAC_U16, TAC_F16};
    for (int layout = TAC_PIXELS_NV12; layout <= TAC_PIXELS_I420; layout++)
        for (int i = 0; i < 12; i++)
            expect_bars(FORMAT(.layout = (tac_pixel_layout)layout, .dtype = types[i / 4],
                               .matrix = (tac_yuv_matrix)(i % 2),
                               .range = (tac_yuv_range)(i / 2 % 2)));
}

static tac_plan_info plan_of(tac_pixel_layout layout, tac_image_method method, bool letterbox,
                             tac_orientation orientation)
{
    const float mean[] = {0.485F, 0.456F, 0.406F}, deviation[] = {0.229F, 0.224F, 0.225F};
    tac_graph *g = tac_graph_new();
    tac_value image = tac_image_input(g, "frame", TAC_UPTO(1920), TAC_UPTO(1080),
                                      FORMAT(.layout = layout), TAC_PIXELS_RGB);
    image = tac_image_orient(image, orientation);
    image = letterbox ? tac_image_letterbox(image, 640, 640, method, 0.5F)
                      : tac_image_resize(tac_image_crop_center(image, 1, 1), 640, 640, method);
    image = tac_image_to_planar(tac_image_normalize(image, mean, deviation, 3));
    tac_output("input", tac_unsqueeze(image, TAC_AXES(0)));
    tac_context *ctx = compiled(g, NULL);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    tac_context_free(ctx);
    tac_graph_free(g);
    return plan;
}

static void a_frame_becomes_a_tensor_in_one_step(void **state)
{
    (void)state;
    for (int layout = TAC_PIXELS_RGB; layout <= TAC_PIXELS_I420; layout++) {
        for (int i = 0; i < 8; i++) {
            tac_plan_info plan =
                plan_of((tac_pixel_layout)layout, i & 1 ? TAC_PILLOW_BILINEAR : TAC_OPENCV_LINEAR,
                        i & 2, i & 4 ? TAC_TURN_CLOCKWISE : TAC_UPRIGHT);
            assert_int_equal(plan.step_count, 1);
            assert_in_range(plan.arena_bytes + plan.scratch_bytes, 1, 256 * 1024 - 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(antialiasing_is_a_choice),
        cmocka_unit_test(bicubic_clamps_its_result_and_not_its_input),
        cmocka_unit_test(nearest_has_both_conventions),
        cmocka_unit_test(sampling_does_not_shift_the_image),
        cmocka_unit_test(red_is_red_in_every_order),
        cmocka_unit_test(a_letterbox_and_its_inverse_agree),
        cmocka_unit_test(one_context_crops_any_frame_as_torchvision_does),
        cmocka_unit_test(every_orientation_comes_out_upright),
        cmocka_unit_test(the_last_row_needs_no_padding),
        cmocka_unit_test(colour_bars_come_back_from_every_yuv),
        cmocka_unit_test(a_frame_becomes_a_tensor_in_one_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
