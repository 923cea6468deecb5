/* Frames in and out: what their samples mean, and the kernels against the reference. */
#include "frames.h"

#define PICK(least, greatest) random_between(random, least, greatest)
#define FORMAT(...) TAC_OPTIONS(tac_pixel_format, __VA_ARGS__)

/* One pixel's samples to RGB, and back again to the same bits. */
static void check_colour(const tac_pixel_format *format, const uint16_t *samples, const float *rgb,
                         double tolerance)
{
    uint16_t back[3] = {0};
    tac_tensor args[1 + TAC_MAX_PLANES];
    size_t count = tac_image_wrap(args, &(tac_pixels){1, 1, {samples}, {0}}, format);
    expect(tac_image_input(tac_graph_new(), "x", 1, 1, format, TAC_PIXELS_RGB), args, count, rgb, 3,
           tolerance);

    tac_graph *g = tac_graph_new();
    tac_image_output("y", tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, 3)), TAC_PIXELS_RGB, format);
    tac_image_wrap(args, &(tac_pixels){1, 1, {back}, {0}}, format);
    args[count] = tac_tensor_wrap(rgb, TAC_F32, TAC_SHAPE(1, 1, 3));
    tac_context *ctx = compiled(g, NULL);
    execute(ctx, args, count + 1);
    assert_memory_equal(back, samples, sizeof back);
    tac_context_free(ctx);
    tac_graph_free(g);
}

static void ten_bits_have_exact_levels(void **state)
{
    (void)state;
    const float black[] = {0, 0, 0}, white[] = {1, 1, 1};
    for (int shift = 0; shift <= 6; shift += 6) {
        tac_pixel_format format = {sizeof format, shift ? TAC_PIXELS_NV12 : TAC_PIXELS_I420,
                                   .bits = 10, .alignment = shift ? TAC_HIGH_BITS : TAC_LOW_BITS};
        uint16_t grey = (uint16_t)(512 << shift), top = (uint16_t)(1023 << shift);
        check_colour(&format, (uint16_t[]){(uint16_t)(64 << shift), grey, grey}, black, 5e-7);
        check_colour(&format, (uint16_t[]){(uint16_t)(940 << shift), grey, grey}, white, 5e-7);
        format.range = TAC_YUV_FULL;
        check_colour(&format, (uint16_t[]){0, grey, grey}, black, 5e-7);
        check_colour(&format, (uint16_t[]){top, grey, grey}, white, 5e-7);
        format.layout = TAC_PIXELS_BGR;
        check_colour(&format, (uint16_t[]){top, 0, 0}, (float[]){0, 0, 1}, 5e-7);
    }
}

/* The codes of the full primaries in 10 bits, by the equations of BT.2020 and BT.709. */
static void matrices_give_the_standards_codes(void **state)
{
    (void)state;
    static const uint16_t codes[2][3][3] = {{{294, 387, 960}, {658, 189, 100}, {116, 960, 476}},
                                            {{250, 409, 960}, {691, 167, 105}, {127, 960, 471}}};
    for (int i = 0; i < 6; i++) {
        float primary[3] = {0};
        primary[i % 3] = 1;
        check_colour(FORMAT(.layout = TAC_PIXELS_I444, .bits = 10,
                            .matrix = i < 3 ? TAC_YUV_BT2020 : TAC_YUV_BT709),
                     codes[i / 3][i % 3], primary, 1.5 / 876);
    }
}

static void planes_lie_where_their_layout_says(void **state)
{
    (void)state;
    uint8_t frame[96];
    tac_tensor planes[TAC_MAX_PLANES];
    tac_pixels pixels = {5, 3, {frame}, {8}};
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.layout = TAC_PIXELS_I422)), 3);
    assert_ptr_equal(planes[2].data, frame + 3 * 8 + 3 * 4);
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.layout = TAC_PIXELS_I444)), 3);
    assert_ptr_equal(planes[2].data, frame + 6 * 8);
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.layout = TAC_PIXELS_NV16)), 2);
    assert_int_equal(count_of(planes[1].shape), 3 * 3 * 2);

    pixels.strides[0] = 10; /* Five pixels need three whole pairs. */
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.layout = TAC_PIXELS_UYVY)), 0);
    pixels.strides[0] = 0;
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.layout = TAC_PIXELS_UYVY)), 3);
    assert_int_equal(planes[0].strides[0], 12);
    assert_int_equal(tac_image_wrap(planes, &pixels, FORMAT(.dtype = TAC_U8, .bits = 10)), 0);
}

static tac_value random_numbers(test_random *random, tac_graph *g, tac_dtype dtype, tac_shape shape)
{
    float numbers[256];
    random_samples(random, numbers, dtype, count_of(shape));
    return tac_constant(g, tac_tensor_wrap(numbers, dtype, shape));
}

static tac_value random_work(test_random *random, tac_value image, int64_t width, int64_t height)
{
    tac_graph *g = image.graph;
    tac_dim channels = tac_dim_of(image, -1);
    if (PICK(0, 2) == 0) {
        int64_t left = PICK(0, width > 3 ? 3 : 0), top = PICK(0, height > 1);
        image = tac_image_crop(image, left, top, tac_dim_sub(g, tac_dim_of(image, 1), left),
                               tac_dim_sub(g, tac_dim_of(image, 0), top));
    }
    if (PICK(0, 5) == 0)
        image = tac_image_orient(image, (tac_orientation)PICK(1, 8));
    switch (PICK(0, 4)) {
    case 0: {
        tac_shape shape = TAC_SHAPE(channels, channels + PICK(0, 1));
        tac_value matrix = random_numbers(random, g, TAC_F32, shape);
        return tac_image_transform(image, tac_sub(matrix, tac_scalar(matrix, 0.3)));
    }
    case 1:
        return tac_image_blend(image, random_numbers(random, g, TAC_F32, TAC_SHAPE(channels)),
                               tac_narrow(image, -1, 0, 1));
    default:
        return image;
    }
}

static double sample_at(const uint8_t *bytes, size_t at, tac_dtype dtype)
{
    uint16_t word = dtype == TAC_U16 || dtype == TAC_F16 ? ((const uint16_t *)bytes)[at] : 0;
    return dtype == TAC_U8    ? bytes[at]
           : dtype == TAC_U16 ? word
           : dtype == TAC_F16 ? tac_f32_from_f16(word)
                              : ((const float *)bytes)[at];
}

/* Padding is compared too: the two frames start alike. */
static void assert_frames_agree(const random_frame *got, const random_frame *want,
                                const tac_pixel_format *format, double levels)
{
    double white = format->dtype == TAC_U8 ? 255 : format->dtype == TAC_U16 ? 65535 : 1;
    double step = format->dtype == TAC_F16 ? 1.0 / 256
                  : white == 1             ? 0
                  : format->alignment      ? 64
                                           : 1;
    for (size_t i = 0; i < got->planes; i++) {
        for (size_t at = 0; at < got->bytes[i] / tac_dtype_size(format->dtype); at++) {
            double a = sample_at(got->memory[i].bytes, at, format->dtype);
            double b = sample_at(want->memory[i].bytes, at, format->dtype);
            if (!(fabs(a - b) <= step + white * levels))
                fail_msg("sample %zu of plane %zu is %g, not %g", at, i, a, b);
        }
    }
}

static void check_random_conversion(test_random *random)
{
    tac_pixel_format from = random_format(random), to = random_format(random);
    int64_t width = PICK(0, 9) ? PICK(1, 70) : PICK(510, 560);
    int64_t height = PICK(1, width > 70 ? 3 : 20);
    random_frame source = random_frame_new(random, &from, width, height);
    tac_tensor inputs[TAC_MAX_PLANES], args[2 * TAC_MAX_PLANES];
    size_t input_count = tac_image_wrap(inputs, &source.pixels, &from);

    tac_graph *g = tac_graph_new();
    bool flexible = PICK(0, 1);
    tac_pixel_layout between = (tac_pixel_layout)PICK(0, PICK(0, 1) ? 1 : TAC_PIXELS_GRAY);
    tac_value image = tac_image_input(g, "in", flexible ? TAC_UPTO(560) : width,
                                      flexible ? TAC_UPTO(20) : height, &from, between);
    tac_image_output("out", random_work(random, image, width, height), between, &to);
    tac_shape shapes[TAC_MAX_PLANES], made[TAC_MAX_PLANES];
    for (size_t i = 0; i < input_count; i++)
        shapes[i] = inputs[i].shape;
    size_t count = tac_image_wrap(args, &(tac_pixels){0}, &to);
    tac_error error;
    if (tac_evaluate_shapes(g, shapes, input_count, made, count, &error) != TAC_OK)
        fail_msg("%s", error.message);
    memcpy(args + count, inputs, input_count * sizeof *inputs);

    const test_random start = *random;
    random_frame want = random_frame_new(random, &to, made->dims[1], made->dims[0]);
    tac_image_wrap(args, &want.pixels, &to);
    if (tac_evaluate(g, args, count + input_count, &error) != TAC_OK)
        fail_msg("%s", error.message);
    const tac_compile_options ways[] = {{.size = sizeof *ways},
                                        {.size = sizeof *ways, .isa = "avx2"},
                                        {.size = sizeof *ways, .isa = "avx2", .precise_math = true},
                                        {.size = sizeof *ways, .isa = "portable"}};
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        *random = start;
        random_frame got = random_frame_new(random, &to, made->dims[1], made->dims[0]);
        tac_image_wrap(args, &got.pixels, &to);
        tac_context *ctx = compiled(g, &ways[way]);
        execute(ctx, args, count + input_count);
        /* Fixed point may add a sixteenth of a level to each of three channels. */
        assert_frames_agree(&got, &want, &to,
                            way < 2 && from.dtype == TAC_U8 ? 3.0 / 16 / 255 : 4e-6);
        tac_context_free(ctx);
        random_frame_free(&got);
    }
    random_frame_free(&want);
    random_frame_free(&source);
    tac_graph_free(g);
}

static void conversions_match_the_reference(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= trial_count(600); seed++)
        check_random_conversion(&(test_random){seed});
}

static void check_pixels_apart(test_random *random, int64_t stride, int64_t channels)
{
    enum { MOST = 150 };
    tac_shape shape = TAC_SHAPE(1, PICK(1, MOST), channels);
    size_t bytes = (size_t)((shape.dims[1] - 1) * stride + channels);
    guarded memory = guarded_new(bytes, PICK(0, 1));
    random_samples(random, memory.bytes, TAC_U8, bytes);
    tac_graph *g = tac_graph_new();
    tac_value levels = tac_cast(tac_input(g, "in", TAC_U8, shape), TAC_F32);
    tac_value matrix = random_numbers(random, g, TAC_F32, TAC_SHAPE(channels, channels));
    tac_output("out", tac_image_transform(levels, matrix));

    float want[MOST * 4] = {0}, got[MOST * 4] = {0};
    tac_tensor args[] = {
        tac_tensor_wrap(want, TAC_F32, shape),
        tac_tensor_wrap_strided(memory.bytes, TAC_U8, shape, TAC_SHAPE(0, stride, 1))};
    assert_int_equal(tac_evaluate(g, args, 2, NULL), TAC_OK);
    args->data = got;
    const char *const sets[] = {NULL, "avx2"};
    for (size_t set = 0; set < 2; set++) {
        tac_context *ctx = compiled(g, TAC_OPTIONS(tac_compile_options, .isa = sets[set]));
        execute(ctx, args, 2);
        for (size_t i = 0; i < count_of(shape); i++)
            assert_float_equal(got[i], want[i], 1e-3);
        tac_context_free(ctx);
    }
    tac_graph_free(g);
    guarded_free(memory);
}

static void pixels_may_lie_any_distance_apart(void **state)
{
    (void)state;
    test_random random = {1};
    for (int64_t stride = 2; stride <= 9; stride++)
        for (int64_t channels = 2; channels <= 4 && channels <= stride; channels++)
            for (int trial = 0; trial < 4; trial++)
                check_pixels_apart(&random, stride, channels);
}

static void tables_may_change_with_each_call(void **state)
{
    (void)state;
    enum { SAMPLES = 30 * 41 * 3 };
    static uint8_t image[SAMPLES], got[SAMPLES], table[256][3];
    test_random random = {1};
    random_samples(&random, image, TAC_U8, SAMPLES);
    for (int kind = 0; kind < 3; kind++) { /* One for all channels, one for each, and a palette. */
        int64_t channels = kind == 2 ? 1 : 3, columns = kind == 0 ? 1 : 3;
        tac_tensor args[] = {
            tac_tensor_wrap(got, TAC_U8, TAC_SHAPE(30, 41, 3)),
            tac_tensor_wrap(image, TAC_U8, TAC_SHAPE(30, 41, channels)),
            tac_tensor_wrap_strided(table, TAC_U8, TAC_SHAPE(256, columns), TAC_SHAPE(3, 1))};
        tac_graph *g = tac_graph_new();
        tac_value x = tac_input(g, "x", TAC_U8, args[1].shape);
        tac_output("y", tac_image_look_up(x, tac_input(g, "table", TAC_U8, args[2].shape)));
        tac_context *ctx = compiled(g, NULL);
        for (int call = 0; call < 2; call++) {
            random_samples(&random, table, TAC_U8, sizeof table);
            execute(ctx, args, 3);
            for (int i = 0; i < SAMPLES; i++)
                assert_int_equal(got[i], table[image[i * channels / 3]][i % columns]);
        }
        tac_context_free(ctx);
        tac_graph_free(g);
    }
}

static tac_value large_frame(tac_pixel_layout layout)
{
    return tac_image_input(tac_graph_new(), "x", TAC_UPTO(3840), TAC_UPTO(2160),
                           FORMAT(.layout = layout), TAC_PIXELS_RGB);
}

static void expect_little_memory(tac_value image, tac_pixel_layout layout)
{
    tac_image_output("y", image, TAC_PIXELS_RGB, FORMAT(.layout = layout));
    tac_context *ctx = compiled(image.graph, NULL);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    assert_in_range(plan.arena_bytes + plan.scratch_bytes, 0, 1000000);
    tac_context_free(ctx);
    tac_graph_free(image.graph);
}

static void no_job_holds_a_whole_frame(void **state)
{
    (void)state;
    expect_little_memory(large_frame(TAC_PIXELS_NV12), TAC_PIXELS_RGB);
    expect_little_memory(large_frame(TAC_PIXELS_YUYV), TAC_PIXELS_BGR);
    expect_little_memory(large_frame(TAC_PIXELS_I420), TAC_PIXELS_BGRA);
    expect_little_memory(large_frame(TAC_PIXELS_RGB), TAC_PIXELS_BGRA);
    expect_little_memory(large_frame(TAC_PIXELS_RGB), TAC_PIXELS_GRAY);
    expect_little_memory(large_frame(TAC_PIXELS_RGB), TAC_PIXELS_I420);
    expect_little_memory(large_frame(TAC_PIXELS_BGRA), TAC_PIXELS_NV12);
    tac_value image = large_frame(TAC_PIXELS_RGB);
    expect_little_memory(
        tac_image_transform(image, tac_input(image.graph, "matrix", TAC_F32, TAC_SHAPE(3, 4))),
        TAC_PIXELS_RGB);
    image = large_frame(TAC_PIXELS_RGB);
    expect_little_memory(
        tac_image_look_up(image, tac_input(image.graph, "table", TAC_U8, TAC_SHAPE(256))),
        TAC_PIXELS_RGB);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_image_input(g, "x", 4, 4, FORMAT(.dtype = TAC_U8, .bits = 10), TAC_PIXELS_RGB);
    expect_refusal((tac_value){g, 0}, TAC_ERR_ARGUMENT, "u8, with 10 bits");
    tac_value image = large_frame(TAC_PIXELS_RGB);
    tac_image_output("y", image, TAC_PIXELS_NV12, NULL);
    expect_refusal(image, TAC_ERR_ARGUMENT, "the layout given");
    image = large_frame(TAC_PIXELS_RGB);
    tac_image_output("y", image, TAC_PIXELS_RGBA, NULL);
    expect_refusal(image, TAC_ERR_SHAPE, "image_output");
    image = large_frame(TAC_PIXELS_RGB);
    tac_image_transform(image, tac_input(image.graph, "matrix", TAC_F32, TAC_SHAPE(3, 5)));
    expect_refusal(image, TAC_ERR_SHAPE, "a column for each channel");
    image = large_frame(TAC_PIXELS_RGB);
    tac_image_look_up(image, tac_input(image.graph, "table", TAC_U8, TAC_SHAPE(256, 2)));
    expect_refusal(image, TAC_ERR_SHAPE, "one column");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_bits_have_exact_levels),
        cmocka_unit_test(matrices_give_the_standards_codes),
        cmocka_unit_test(planes_lie_where_their_layout_says),
        cmocka_unit_test(conversions_match_the_reference),
        cmocka_unit_test(pixels_may_lie_any_distance_apart),
        cmocka_unit_test(tables_may_change_with_each_call),
        cmocka_unit_test(no_job_holds_a_whole_frame),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
