/* The image operators on values worked out by hand, and their refusals. */
#include "images.h"

#define FORMAT(...) TAC_OPTIONS(tac_pixel_format, __VA_ARGS__)

static tac_value input_like(tac_tensor tensor)
{
    return tac_input(tac_graph_new(), "x", tensor.dtype, tensor.shape);
}

static void channels_are_added_and_dropped(void **state)
{
    (void)state;
    const uint16_t samples[] = {65535, 13107, 0, 26214};
    const struct {
        tac_pixel_layout from, to;
        size_t count;
        float want[4];
    } cases[] = {{TAC_PIXELS_RGBA, TAC_PIXELS_BGRA, 4, {0, 0.2F, 1, 0.4F}},
                 {TAC_PIXELS_BGR, TAC_PIXELS_RGBA, 4, {0, 0.2F, 1, 1}},
                 {TAC_PIXELS_GRAY, TAC_PIXELS_BGR, 3, {1, 1, 1}},
                 {TAC_PIXELS_RGB, TAC_PIXELS_GRAY, 1, {0.4164F}},
                 {TAC_PIXELS_BGRA, TAC_PIXELS_GRAY, 1, {0.2314F}},
                 {TAC_PIXELS_NV12, TAC_PIXELS_GRAY, 1, {1}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const tac_pixel_format *format = FORMAT(.layout = cases[i].from, .dtype = TAC_U16);
        tac_tensor inputs[TAC_MAX_PLANES];
        size_t count = tac_image_wrap(inputs, &(tac_pixels){1, 1, {samples}, {0}}, format);
        tac_value image = tac_image_input(tac_graph_new(), "x", 1, 1, format, cases[i].to);
        assert_int_equal(tac_dim_of(image, -1), cases[i].count);
        expect(image, inputs, count, cases[i].want, cases[i].count, 1e-6);
    }
}

static void planes_follow_each_other_by_default(void **state)
{
    (void)state;
    const uint8_t frame[64] = {0};
    tac_tensor planes[TAC_MAX_PLANES];
    tac_pixels pixels = {.width = 5, .height = 3, .planes = {frame}, .strides = {8}};
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.layout = TAC_PIXELS_I420)), 3);
    assert_ptr_equal(planes[1].data, frame + 24);
    assert_ptr_equal(planes[2].data, frame + 32);
    assert_int_equal(planes[2].strides[0], 4);
    assert_int_equal(planes[2].shape.dims[0], 2);
    assert_int_equal(planes[2].shape.dims[1], 3);

    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.layout = TAC_PIXELS_NV21)), 2);
    assert_int_equal(planes[1].strides[0], 8);

    assert_int_equal(tac_image_wrap(planes, &pixels, NULL), 0); /* 5 RGB pixels need 15 bytes. */
    pixels.strides[0] = 31;
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.dtype = TAC_U16)), 0);
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.dtype = TAC_I8)), 0);
    assert_int_equal(tac_image_wrap(planes, NULL, NULL), 0);
}

static void one_context_takes_any_frame_and_any_box(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value image = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(8), TAC_UPTO(8), 1));
    tac_value box = tac_input(g, "box", TAC_F32, TAC_SHAPE(4));
    tac_output("y", tac_image_crop_resize(image, box, 2, 1, TAC_OPENCV_AREA));
    tac_context *ctx = compiled(g, NULL);
    tac_graph_free(g);

    float ramp[64], got[2];
    for (int i = 0; i < 64; i++)
        ramp[i] = (float)i;
    const struct {
        int side;
        float box[4], want[2];
    } cases[] = {{8, {2, 1, 6, 3}, {14.5F, 16.5F}},
                 {4, {-9, -9, 1e30F, INFINITY}, {6.5F, 8.5F}},
                 {6, {3, 2, 3, 2}, {15, 15}},
                 {1, {5, 5, 9, 9}, {0, 0}},
                 {8, {NAN, 7, NAN, 0}, {56, 56}}};
    tac_tensor args[3] = {tac_tensor_wrap(got, TAC_F32, TAC_SHAPE(1, 2, 1))};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        args[1] = tac_tensor_wrap(ramp, TAC_F32, TAC_SHAPE(cases[i].side, cases[i].side, 1));
        args[2] = tac_tensor_wrap(cases[i].box, TAC_F32, TAC_SHAPE(4));
        execute(ctx, args, 3);
        assert_near(got, cases[i].want, 2, 1e-5);
    }
    args[1].shape = TAC_SHAPE(0, 8, 1);
    assert_int_equal(tac_execute(ctx, args, 3), TAC_ERR_SHAPE);
    tac_context_free(ctx);
}

static void frames_without_a_bound_need_room(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    const tac_pixel_format *format = FORMAT(.layout = TAC_PIXELS_NV12, .range = TAC_YUV_FULL);
    tac_value image = tac_image_input(g, "x", TAC_ANY, TAC_ANY, format, TAC_PIXELS_RGB);
    tac_output("y", tac_image_to_u8(tac_image_letterbox(image, 4, 4, TAC_PILLOW_BICUBIC, 0)));
    tac_context *ctx = compiled(g, NULL);
    tac_graph_free(g);

    uint8_t frame[400 * 200 * 3 / 2], got[4 * 4 * 3] = {0};
    memset(frame, 128, sizeof frame);
    tac_tensor args[3] = {tac_tensor_wrap(got, TAC_U8, TAC_SHAPE(4, 4, 3))};
    tac_image_wrap(args + 1, &(tac_pixels){400, 200, {frame}, {0}}, format);
    assert_int_equal(tac_execute(ctx, args, 3), TAC_ERR_SHAPE);
    assert_int_equal(tac_reserve(ctx, (tac_shape[]){args[1].shape, args[2].shape}, 2, NULL),
                     TAC_OK);
    for (int height = 200; height > 0; height -= 99) {
        tac_image_wrap(args + 1, &(tac_pixels){2 * height, height, {frame}, {0}}, format);
        execute(ctx, args, 3);
        for (int i = 0; i < 48; i++)
            assert_int_equal(got[i], i >= 12 && i < 36 ? 128 : 0);
    }
    tac_context_free(ctx);
}

static void levels_become_bytes_masks_and_blends(void **state)
{
    (void)state;
    const float levels[] = {-1, 0.5F, 0.1F, 2, NAN, 0.999F}, scores[] = {1, 3, 2, 7, 7, -1};
    tac_tensor input = tac_tensor_wrap(levels, TAC_F32, TAC_SHAPE(1, 2, 3));
    expect(tac_cast(tac_image_to_u8(input_like(input)), TAC_F32), &input, 1,
           (float[]){0, 128, 26, 255, 0, 255}, 6, 0);
    tac_value x = input_like(input);
    expect(tac_image_threshold(x, tac_scalar(x, 0.5)), &input, 1, (float[]){0, 0, 0, 1, 0, 1}, 6,
           0);

    input.data = (void *)scores;
    expect(tac_cast(tac_image_argmax(input_like(input)), TAC_F32), &input, 1, (float[]){1, 0}, 2,
           0);
    expect(tac_image_to_planar(input_like(input)), &input, 1, (float[]){1, 7, 3, 7, 2, -1}, 6, 0);
    expect(tac_image_from_planar(tac_image_to_planar(input_like(input))), &input, 1, scores, 6, 0);
    x = input_like(input);
    tac_value alpha =
        tac_constant(x.graph, tac_tensor_wrap((float[]){0.25F, 1}, TAC_F32, TAC_SHAPE(1, 2, 1)));
    expect(tac_image_blend(x, tac_scalar(x, 4), alpha), &input, 1,
           (float[]){3.25F, 3.75F, 3.5F, 7, 7, -1}, 6, 0);
}

/* The last box is the first with its corners swapped. */
static const float boxes[6][4] = {{0, 0, 10, 10}, {1, 0, 11, 10},   {6, 0, 16, 10},
                                  {50, 0, 60, 5}, {70, 70, 80, 80}, {10, 10, 0, 0}};
static const float scores[6] = {0.8F, 0.9F, 0.7F, 0.7F, NAN, 0.3F};

/* Checks the count, then the indices, scores and right edges. */
static void expect_kept(int count, int64_t limit, float overlap, float threshold,
                        const int32_t *classes, const float *want)
{
    tac_tensor inputs[] = {tac_tensor_wrap(boxes, TAC_F32, TAC_SHAPE(count, 4)),
                           tac_tensor_wrap(scores, TAC_F32, TAC_SHAPE(count)),
                           tac_tensor_wrap(classes, TAC_I32, TAC_SHAPE(count))};
    tac_graph *g = tac_graph_new();
    tac_dim n = tac_dim_new(g, "n", TAC_UPTO(6));
    tac_value all = tac_input(g, "boxes", TAC_F32, TAC_SHAPE(n, 4));
    tac_value all_scores = tac_input(g, "scores", TAC_F32, TAC_SHAPE(n));
    tac_suppress_options options = {.size = sizeof options, .score_threshold = threshold};
    if (classes)
        options.classes = tac_input(g, "classes", TAC_I32, TAC_SHAPE(n));
    tac_detections kept = tac_suppress(all, all_scores, limit, overlap, &options);
    tac_value parts[] = {tac_reshape(tac_cast(kept.count, TAC_F32), TAC_SHAPE(1)),
                         tac_cast(kept.indices, TAC_F32), kept.scores,
                         tac_reshape(tac_narrow(kept.boxes, 1, 2, 1), TAC_SHAPE(limit))};
    expect(tac_concat(parts, 4, 0), inputs, classes ? 3 : 2, want, 1 + 3 * (size_t)limit, 0);
}

static void suppression_keeps_the_best_of_each_cluster(void **state)
{
    (void)state;
    expect_kept(6, 4, 0.5F, 0, NULL, (float[]){3, 1, 2, 3, -1, 0.9F, 0.7F, 0.7F, 0, 11, 16, 60, 0});
    expect_kept(6, 3, 0.3F, 0, NULL, (float[]){2, 1, 3, -1, 0.9F, 0.7F, 0, 11, 60, 0});
    expect_kept(6, 2, 0.9F, 0, NULL, (float[]){2, 1, 0, 0.9F, 0.8F, 11, 10});
    expect_kept(6, 2, 0.5F, 0.7F, NULL, (float[]){1, 1, -1, 0.9F, 0, 11, 0});
    expect_kept(3, 2, 0, 0, (int32_t[]){0, 1, 0}, (float[]){2, 1, 0, 0.9F, 0.8F, 11, 10});
    expect_kept(0, 1, 0.5F, 0, NULL, (float[]){0, -1, 0, 0});
}

static tac_value top_of_softmax(tac_tensor logits, int axis)
{
    tac_ranked best = tac_top_k(tac_softmax(input_like(logits), axis), 11, axis, TAC_DESCENDING);
    tac_value parts[] = {best.values, tac_cast(best.indices, TAC_F32)};
    return tac_concat(parts, 2, axis);
}

static void the_top_of_a_softmax_needs_no_line_of_probabilities(void **state)
{
    (void)state;
    enum { LINES = 3, LENGTH = 20003 };
    float *logits = malloc(sizeof(float) * LINES * LENGTH);
    random_fill(&(test_random){5}, logits, (size_t)LINES * LENGTH);
    for (int i = 0; i < LINES * LENGTH; i++)
        logits[i] = i % 7 ? 300 + logits[i] * 9 + (i % 5000 == 1 ? 8.0F : 0) : -INFINITY;
    for (int axis = 0; axis < 2; axis++) {
        tac_shape shape = axis ? TAC_SHAPE(LINES, LENGTH) : TAC_SHAPE(LENGTH, LINES);
        tac_tensor input = tac_tensor_wrap(logits, TAC_F32, shape);
        free(checked_result(top_of_softmax(input, axis), &input, 1, 2e-7, 0));

        tac_value top = top_of_softmax(input, axis);
        tac_output("top", top);
        tac_context *ctx = compiled(top.graph, NULL);
        assert_in_range(tac_arena_size(ctx), 0, LENGTH * sizeof(float) / 2);
        tac_context_free(ctx);
        tac_graph_free(top.graph);
    }
    free(logits);
}

static tac_value some_image(void)
{
    return tac_image_input(tac_graph_new(), "x", 8, 6, NULL, TAC_PIXELS_RGB);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    const float two[] = {1, 0};
    expect_refusal(tac_image_normalize(some_image(), two, two, 2), TAC_ERR_ARGUMENT,
                   "each channel");
    expect_refusal(tac_image_normalize(some_image(), two, two + 1, 1), TAC_ERR_ARGUMENT, "not 0");
    expect_refusal(tac_image_crop(some_image(), 4, 0, 5, 6), TAC_ERR_SHAPE, "image_crop");
    expect_refusal(tac_image_resize(some_image(), -4, 2, TAC_OPENCV_AREA), TAC_ERR_SHAPE, "-4");
    expect_refusal(tac_image_orient(some_image(), (tac_orientation)0), TAC_ERR_ARGUMENT, "orient");
    expect_refusal(tac_resize(some_image(), TAC_AXES(0, 1), TAC_SHAPE(2), NULL), TAC_ERR_SHAPE,
                   "one size for each axis");
    expect_refusal(
        tac_image_input(tac_graph_new(), "x", 2, 2, FORMAT(.dtype = TAC_I32), TAC_PIXELS_RGB),
        TAC_ERR_TYPE, "u8, u16, f16 or f32");
    tac_value x = tac_input(tac_graph_new(), "x", TAC_F32, TAC_SHAPE(3, 4));
    expect_refusal(tac_suppress(x, tac_reshape(x, TAC_SHAPE(12)), 2, 0.5F, NULL).boxes,
                   TAC_ERR_SHAPE, "suppress");

    tac_value none = tac_image_input(NULL, "x", 8, 6, NULL, TAC_PIXELS_RGB);
    assert_null(tac_image_letterbox(none, 4, 4, TAC_OPENCV_AREA, 0).graph);
    assert_null(tac_suppress(none, none, 1, 0, NULL).count.graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_are_added_and_dropped),
        cmocka_unit_test(planes_follow_each_other_by_default),
        cmocka_unit_test(one_context_takes_any_frame_and_any_box),
        cmocka_unit_test(frames_without_a_bound_need_room),
        cmocka_unit_test(levels_become_bytes_masks_and_blends),
        cmocka_unit_test(suppression_keeps_the_best_of_each_cluster),
        cmocka_unit_test(the_top_of_a_softmax_needs_no_line_of_probabilities),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
