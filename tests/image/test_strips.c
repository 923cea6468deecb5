/* Chains of image operators by strips: seeded random ones against the same steps on whole frames
 * and against the reference, and the memory that they save. */
#include "images.h"

#include <tactus/inspect.h>

enum { WIDEST = 700, TALLEST = 330, MASK = 24, MOST_ARGUMENTS = 12, MEGABYTE = 1000000 };

#define FORMAT(layout_) TAC_OPTIONS(tac_pixel_format, .layout = (layout_))

static bool one_in(test_random *random, int odds)
{
    return random_between(random, 1, odds) == 1;
}

static tac_value small_mask(tac_value image, tac_image_method method)
{
    static float levels[MASK * MASK];
    for (int i = 0; i < MASK * MASK; i++)
        levels[i] = (float)(i * 37 % 101) / 100;
    tac_value mask =
        tac_constant(image.graph, tac_tensor_wrap(levels, TAC_F32, TAC_SHAPE(MASK, MASK, 1)));
    /* Through a pixel, so that it is not folded. */
    mask = tac_max(mask, tac_narrow(tac_image_resize(image, 1, 1, TAC_OPENCV_NEAREST), 2, 0, 1));
    return tac_image_resize(mask, tac_dim_of(image, 1), tac_dim_of(image, 0), method);
}

static tac_value any_filter(tac_value x, test_random *random)
{
    int64_t width = random_between(random, 1, 12), height = random_between(random, 1, 12);
    tac_pad_mode border = (tac_pad_mode)random_between(random, 0, TAC_PAD_SYMMETRIC);
    switch (random_between(random, 0, 3)) {
    case 0:
        return tac_image_box_blur(x, width, height, border, 0.4F);
    case 1:
        return tac_image_gaussian_blur(x, width | 1, height | 1, 0, border, 0.4F);
    case 2:
        return tac_image_erode(x, width, height, border, 0.4F);
    default:
        return tac_image_dilate(x, width, height, border, 0.4F);
    }
}

static tac_value any_resize(tac_value x, test_random *random)
{
    tac_image_method method = (tac_image_method)random_between(random, 0, TAC_PILLOW_BICUBIC);
    int64_t width = random_between(random, 40, WIDEST),
            height = random_between(random, 40, TALLEST);
    return one_in(random, 3) ? tac_image_letterbox(x, width, height, method, 0.5F)
                             : tac_image_resize(x, width, height, method);
}

static tac_value any_operator(tac_value x, tac_value frame, test_random *random)
{
    static const float mixture[3][3] = {{0.5F, 0.3F, 0.2F}, {0.1F, 0.8F, 0.1F}, {0, 0.4F, 0.6F}};
    static const float slant[2][3] = {{0.97F, 0.11F, -7.3F}, {-0.09F, 1.02F, 11.7F}};
    tac_graph *g = x.graph;
    tac_dim width = tac_dim_of(x, 1), height = tac_dim_of(x, 0);
    switch (random_between(random, 0, 12)) {
    case 0:
        return tac_image_orient(x, (tac_orientation)random_between(random, 1, 8));
    case 1:
        return tac_image_crop(x, tac_dim_div(g, width, 9), tac_dim_div(g, height, 7),
                              tac_dim_sub(g, width, tac_dim_div(g, width, 4)),
                              tac_dim_sub(g, height, tac_dim_div(g, height, 5)));
    case 2:
        return any_resize(x, random);
    case 3:
        return tac_image_transform(
            x, tac_constant(g, tac_tensor_wrap(mixture, TAC_F32, TAC_SHAPE(3, 3))));
    case 4: {
        tac_value mask = tac_image_resize(small_mask(frame, TAC_OPENCV_LINEAR), width, height,
                                          TAC_OPENCV_LINEAR);
        return tac_image_blend(x, any_filter(x, random), mask);
    }
    case 5:
        return tac_mul(any_filter(x, random), tac_image_gray(x));
    case 6:
        return tac_min(any_filter(x, random), tac_image_orient(x, TAC_FLIP_LEFT_RIGHT));
    case 7:
        return tac_max(x, tac_reduce_min(x, TAC_AXES(0), TAC_KEEP_AXES));
    case 8:
        return tac_image_warp(x, tac_constant(g, tac_tensor_wrap(slant, TAC_F32, TAC_SHAPE(2, 3))),
                              width, height, NULL);
    default:
        return any_filter(x, random);
    }
}

typedef struct call {
    tac_tensor args[MOST_ARGUMENTS];
    size_t outputs, count;
} call;

/* With noise in the inputs, which is the same for any context of a graph. */
static call prepare(tac_context *ctx, tac_pixel_layout layout, int64_t width, int64_t height)
{
    call c = {.outputs = tac_output_count(ctx), .count = tac_argument_count(ctx)};
    tac_shape shapes[MOST_ARGUMENTS];
    tac_image_wrap(c.args + c.outputs, &(tac_pixels){width, height, {NULL}, {0}}, FORMAT(layout));
    for (size_t i = c.outputs; i < c.count; i++)
        shapes[i] = c.args[i].shape;
    assert_int_equal(
        tac_output_shapes(ctx, shapes + c.outputs, c.count - c.outputs, shapes, c.outputs), TAC_OK);
    test_random random = {1};
    for (size_t i = 0; i < c.count; i++) {
        tac_dtype dtype = tac_argument_dtype(ctx, i);
        size_t bytes = count_of(shapes[i]) * tac_dtype_size(dtype);
        uint8_t *data = calloc(bytes + 1, 1);
        for (size_t at = 0; i >= c.outputs && at < bytes; at++)
            data[at] = (uint8_t)random_bits(&random);
        c.args[i] = tac_tensor_wrap(NULL, dtype, shapes[i]);
        c.args[i].data = data;
    }
    return c;
}

static void expect_alike_and_free(call *got, call *want, double tolerance, uint64_t seed)
{
    for (size_t i = 0; i < got->count; i++) {
        const void *a = got->args[i].data, *b = want->args[i].data;
        bool bytes = got->args[i].dtype == TAC_U8;
        for (size_t at = 0, count = count_of(got->args[i].shape); at < count; at++)
            if (bytes ? abs(((const uint8_t *)a)[at] - ((const uint8_t *)b)[at]) > 1
                      : !(fabsf(((const float *)a)[at] - ((const float *)b)[at]) <= tolerance))
                fail_msg("seed %d: element %zu of output %zu differs", (int)seed, at, i);
        free(got->args[i].data);
        free(want->args[i].data);
    }
}

static bool has_strips(const tac_context *ctx)
{
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(ctx, i, &step); i++)
        if (strcmp(step.operators, "measure") == 0)
            return true;
    return false;
}

static bool try_random_chain(uint64_t seed)
{
    static const tac_pixel_layout layouts[] = {TAC_PIXELS_RGB, TAC_PIXELS_NV12, TAC_PIXELS_BGRA,
                                               TAC_PIXELS_I420};
    test_random random = {seed};
    tac_pixel_layout layout = layouts[seed % 4];
    bool flexible = one_in(&random, 2), precise = !one_in(&random, 3);
    int64_t width = random_between(&random, 300, WIDEST);
    int64_t height = random_between(&random, 200, TALLEST);
    tac_graph *g = tac_graph_new();
    tac_value frame =
        tac_image_input(g, "frame", flexible ? TAC_UPTO(width) : width,
                        flexible ? TAC_UPTO(height) : height, FORMAT(layout), TAC_PIXELS_RGB);
    tac_value x = frame;
    for (int64_t left = random_between(&random, 2, 4); left-- > 0;) {
        x = any_operator(x, frame, &random);
        if (left == 1 && one_in(&random, 4))
            tac_output("early", x);
    }
    if (one_in(&random, 2))
        tac_image_output("late", x, TAC_PIXELS_RGB, FORMAT(layouts[random_between(&random, 0, 3)]));
    else
        tac_output("late", one_in(&random, 2) ? x : tac_image_to_planar(x));

    uint32_t off = one_in(&random, 4) ? TAC_PASS_COPY_ELISION : 0;
    tac_context *cut = compiled(
        g, TAC_OPTIONS(tac_compile_options, .precise_math = precise, .disabled_passes = off));
    tac_context *whole = compiled(g, TAC_OPTIONS(tac_compile_options, .precise_math = true,
                                                 .disabled_passes = TAC_PASS_FUSION));
    for (int turn = 0; turn < (flexible ? 3 : 1); turn++) {
        call got = prepare(cut, layout, width, height), want = prepare(cut, layout, width, height);
        execute(cut, got.args, got.count);
        if (turn < 2)
            execute(whole, want.args, want.count);
        else
            assert_int_equal(tac_evaluate(g, want.args, want.count, NULL), TAC_OK);
        expect_alike_and_free(&got, &want, precise ? 2e-4 : 0.5 / 255, seed);
        width = random_between(&random, 1, turn && width > 20 ? 20 : width);
        height = random_between(&random, 1, height);
    }
    bool was_cut = has_strips(cut);
    tac_context_free(cut);
    tac_context_free(whole);
    tac_graph_free(g);
    return was_cut;
}

static void random_chains_give_the_same_by_strips(void **state)
{
    (void)state;
    uint64_t seeds = trial_count(48), cut = 0;
    for (uint64_t seed = 0; seed < seeds; seed++)
        cut += try_random_chain(seed);
    assert_true(cut >= seeds / 2);
}

static void blur_background(tac_value frame)
{
    tac_value back = tac_image_gaussian_blur(frame, 15, 15, 0, TAC_PAD_REFLECT, 0);
    tac_image_output("out", tac_image_blend(frame, back, small_mask(frame, TAC_OPENCV_LINEAR)),
                     TAC_PIXELS_RGB, FORMAT(TAC_PIXELS_NV12));
}

static void open_and_look_up(tac_value frame)
{
    static const uint8_t table[256] = {255, 128};
    tac_value opened =
        tac_image_dilate(tac_image_erode(frame, 7, 7, TAC_PAD_EDGE, 0), 7, 7, TAC_PAD_EDGE, 0);
    tac_value entries = tac_constant(frame.graph, tac_tensor_wrap(table, TAC_U8, TAC_SHAPE(256)));
    tac_image_output("out", tac_image_look_up(opened, entries), TAC_PIXELS_RGB,
                     FORMAT(TAC_PIXELS_I420));
}

static void smooth_for_a_model(tac_value frame)
{
    tac_value smooth = tac_image_box_blur(frame, 5, 5, TAC_PAD_REFLECT, 0);
    /* Nothing bounds the ratio of a flexible frame's letterbox, nor so the input under a strip. */
    tac_value small = tac_dim_is_fixed(tac_dim_of(frame, 0))
                          ? tac_image_letterbox(smooth, 640, 640, TAC_OPENCV_LINEAR, 0)
                          : tac_image_resize(smooth, 640, 640, TAC_OPENCV_LINEAR);
    tac_output("out", tac_image_to_planar(small));
}

static void straighten_and_sharpen(tac_value frame)
{
    tac_value matrix = tac_input(frame.graph, "matrix", TAC_F32, TAC_SHAPE(2, 3));
    tac_value x = tac_image_warp(frame, matrix, tac_dim_of(frame, 1), tac_dim_of(frame, 0), NULL);
    x = tac_sub(tac_add(x, x), tac_image_gaussian_blur(x, 0, 0, 2, TAC_PAD_REFLECT, 0));
    tac_image_output("out", x, TAC_PIXELS_RGB, FORMAT(TAC_PIXELS_BGRA));
}

static void chains_need_less_than_a_megabyte(void **state)
{
    (void)state;
    void (*const chains[])(tac_value) = {blur_background, open_and_look_up, smooth_for_a_model,
                                         straighten_and_sharpen};
    for (size_t i = 0; i < 4 * sizeof chains / sizeof *chains; i++) {
        tac_graph *g = tac_graph_new();
        chains[i / 4](tac_image_input(
            g, "frame", i % 2 ? TAC_UPTO(3840) : 1920, i % 2 ? TAC_UPTO(2160) : 1080,
            FORMAT(i / 2 % 2 ? TAC_PIXELS_NV12 : TAC_PIXELS_BGR), TAC_PIXELS_RGB));
        tac_context *ctx = compiled(g, NULL);
        tac_plan_info plan = TAC_INIT(tac_plan_info);
        tac_context_plan(ctx, &plan);
        if (plan.arena_bytes + plan.scratch_bytes >= MEGABYTE)
            fail_msg("case %zu needs %zu and %zu bytes", i, plan.arena_bytes, plan.scratch_bytes);
        tac_context_free(ctx);
        tac_graph_free(g);
    }
}

static void a_frame_may_be_of_any_size_or_none(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value x = tac_image_input(g, "frame", TAC_ANY, TAC_ANY, NULL, TAC_PIXELS_RGB);
    tac_output("out", tac_image_erode(tac_image_box_blur(x, 3, 3, TAC_PAD_EDGE, 0), 3, 3,
                                      TAC_PAD_REFLECT, 0));
    tac_context *ctx = compiled(g, TAC_OPTIONS(tac_compile_options, .precise_math = true));
    assert_true(has_strips(ctx));
    assert_int_equal(tac_reserve(ctx, &TAC_SHAPE(200, 900, 3), 1, NULL), TAC_OK);
    static const int64_t sizes[][2] = {{900, 3}, {0, 5}, {5, 0}, {1, 200}, {530, 90}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        call got = prepare(ctx, TAC_PIXELS_RGB, sizes[i][0], sizes[i][1]);
        call want = prepare(ctx, TAC_PIXELS_RGB, sizes[i][0], sizes[i][1]);
        execute(ctx, got.args, got.count);
        assert_int_equal(tac_evaluate(g, want.args, want.count, NULL), TAC_OK);
        expect_alike_and_free(&got, &want, 1e-6, i);
    }
    tac_context_free(ctx);
    tac_graph_free(g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_chains_give_the_same_by_strips),
        cmocka_unit_test(chains_need_less_than_a_megabyte),
        cmocka_unit_test(a_frame_may_be_of_any_size_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
