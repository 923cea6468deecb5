/* The resize kernel against the reference, on seeded random tensors and image pipelines. */
#include "frames.h"
#include "support/threads.h"

#define PICK(least, greatest) random_between(random, least, greatest)

static const tac_dtype sample_types[] = {TAC_U8, TAC_U8, TAC_U16, TAC_F16, TAC_F32};

/* Lays the axes out in any order, some backwards and some with gaps, against a guard page. */
static guarded scatter_tensor(test_random *random, tac_tensor *tensor)
{
    int rank = tensor->shape.rank, first = PICK(0, 2) ? 0 : (int)PICK(0, rank - 1);
    int64_t span = 1, origin = 0, stride = PICK(0, 4) ? 1 : 2;
    tensor->has_strides = 1;
    for (int level = rank - 1; level >= 0; level--) {
        int axis = (level + first) % rank;
        int64_t length = (tensor->shape.dims[axis] - 1) * stride;
        tensor->strides[axis] = PICK(0, 4) ? stride : -stride;
        origin += tensor->strides[axis] < 0 ? length : 0;
        span += length;
        stride = stride * tensor->shape.dims[axis] + (PICK(0, 3) == 0);
    }
    size_t item = tac_dtype_size(tensor->dtype);
    guarded memory = guarded_new((size_t)span * item, PICK(0, 1));
    random_samples(random, memory.bytes, tensor->dtype, (size_t)span);
    tensor->data = memory.bytes + (size_t)origin * item;
    return memory;
}

static void check_random_tensor(test_random *random)
{
    int rank = (int)PICK(1, 4);
    tac_tensor inputs[2] = {{.dtype = sample_types[PICK(0, 4)], .shape = {.rank = rank}}};
    tac_shape declared = {.rank = rank}, sizes = {0};
    tac_axes axes = {0};
    tac_resize_options options = {.size = sizeof options,
                                  .filter = (tac_resize_filter)PICK(0, 3),
                                  .grid = (tac_resize_grid)PICK(0, 5),
                                  .rounding = (tac_resize_rounding)PICK(0, 3),
                                  .antialias = PICK(0, 1),
                                  .exclude_outside = PICK(0, 1),
                                  .outside = -3};
    float region[2 * TAC_MAX_RANK];
    for (int i = 0, first = (int)PICK(0, 3); i < rank; i++) {
        int axis = (i + first) % rank;
        int64_t size = PICK(1, PICK(0, 2) ? 40 / rank : 4);
        inputs[0].shape.dims[axis] = size;
        declared.dims[axis] = PICK(0, 3) ? size : TAC_UPTO(size + PICK(0, 3));
        if (PICK(0, 1) && (axes.rank > 0 || i < rank - 1))
            continue;
        sizes.dims[sizes.rank++] = PICK(1, 60 / rank);
        if (PICK(0, 2) == 0)
            options.scales[axes.rank] = ((double)sizes.dims[axes.rank] + 0.4) / (double)size;
        axes.dims[axes.rank++] = axis;
    }
    guarded memory = scatter_tensor(random, &inputs[0]);

    tac_graph *g = tac_graph_new();
    tac_value x = tac_cast(tac_input(g, "x", inputs[0].dtype, declared), TAC_F32);
    bool has_region = PICK(0, 2) == 0;
    if (has_region) {
        float unit = options.grid == TAC_GRID_CROP_AND_RESIZE ? 0.7F : 8;
        for (int i = 0; i < 2 * axes.rank; i++)
            region[i] = (random_float(random) + (i < axes.rank ? 0.3F : 1)) * unit;
        inputs[1] = tac_tensor_wrap(region, TAC_F32, TAC_SHAPE(2 * axes.rank));
        options.region = tac_input(g, "region", TAC_F32, inputs[1].shape);
    }
    tac_value y = tac_resize(x, axes, sizes, &options);
    if (PICK(0, 1))
        y = tac_relu(tac_sub(y, tac_cast(tac_iota(g, tac_dim_of(y, -1)), TAC_F32)));
    double white = inputs[0].dtype == TAC_U16 ? 65535 : inputs[0].dtype == TAC_U8 ? 255 : 4;
    free(checked_result(y, inputs, 1 + has_region, 4e-6 * white, 0));
    guarded_free(memory);
}

static void tensors_match_the_reference(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 500; seed++)
        check_random_tensor(&(test_random){seed});
}

static tac_value random_crop(test_random *random, tac_value image, int64_t side)
{
    tac_graph *g = image.graph;
    int64_t left = PICK(0, side - 1), top = PICK(0, side - 1);
    if (PICK(0, 2) == 0)
        return tac_image_crop_center(image, PICK(1, 4), PICK(1, 4));
    return tac_image_crop(image, left, top,
                          tac_dim_sub(g, tac_dim_of(image, 1), left + PICK(0, side - 1 - left)),
                          tac_dim_sub(g, tac_dim_of(image, 0), top));
}

static tac_value random_pipeline(test_random *random, tac_value image, tac_value box, int64_t side)
{
    if (PICK(0, 1))
        image = tac_image_orient(image, (tac_orientation)PICK(1, 8));
    if (PICK(0, 1))
        image = random_crop(random, image, side);
    if (PICK(0, 3) == 0)
        image = tac_image_orient(image, (tac_orientation)PICK(1, 8));

    tac_image_method method = (tac_image_method)PICK(0, TAC_PILLOW_BICUBIC);
    int64_t width = PICK(1, 50), height = PICK(1, 30), kind = PICK(0, 5);
    if (kind == 1)
        image = tac_image_letterbox(image, width, height, method, 0.4F);
    else if (kind == 2)
        image = tac_image_crop_resize(image, box, width, height, method);
    else if (kind == 3)
        image = tac_image_resize(image, width, tac_dim_of(image, 0), method);
    else if (kind > 3)
        image = tac_image_resize(image, width, height, method);
    if (kind == 5)
        image = random_crop(random, image, width < height ? width : height);

    const float mean[] = {0.1F, 0.2F, 0.3F, 0.4F}, deviation[] = {0.5F, 0.6F, 0.7F, 0.8F};
    if (PICK(0, 1))
        image = tac_image_normalize(image, mean, deviation, (size_t)tac_dim_of(image, -1));
    return PICK(0, 1) ? tac_image_to_planar(image) : image;
}

static void check_random_frame(test_random *random)
{
    tac_pixel_format format = random_format(random);
    int64_t width = PICK(1, 70);
    random_frame frame = random_frame_new(random, &format, width, PICK(1, 30));
    tac_pixels pixels = frame.pixels;
    tac_tensor inputs[TAC_MAX_PLANES + 1];
    size_t planes = tac_image_wrap(inputs, &pixels, &format);
    float box[] = {random_float(random) * 20, (float)PICK(-2, 9), random_float(random) * 40 + 30,
                   (float)PICK(5, 35)};
    inputs[planes] = tac_tensor_wrap(box, TAC_F32, TAC_SHAPE(4));

    tac_graph *g = tac_graph_new();
    bool flexible = PICK(0, 1);
    tac_value image = tac_image_input(g, "frame", flexible ? TAC_UPTO(70) : pixels.width,
                                      flexible ? TAC_UPTO(30) : pixels.height, &format,
                                      (tac_pixel_layout)PICK(0, PICK(0, 1) ? 1 : TAC_PIXELS_GRAY));
    image = random_pipeline(random, image, tac_input(g, "box", TAC_F32, TAC_SHAPE(4)),
                            pixels.width < pixels.height ? pixels.width : pixels.height);
    /* A sixteenth of a level, over the least deviation. */
    double coarse = format.dtype == TAC_U8 ? 1.0 / 16 / 255 / 0.5 : 0;
    free(checked_result(image, inputs, planes + 1, 5e-6, coarse));
    random_frame_free(&frame);
}

static void frames_match_the_reference(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 700; seed++)
        check_random_frame(&(test_random){seed});
}

static void wide_integers_are_picked_exactly(void **state)
{
    (void)state;
    const int64_t numbers[] = {INT64_MAX, -3, (1LL << 53) + 1};
    int64_t got[4];
    tac_graph *g = tac_graph_new();
    tac_value region = tac_constant(g, tac_tensor_wrap((float[]){0, 1.5F}, TAC_F32, TAC_SHAPE(2)));
    tac_output("y", tac_resize(tac_input(g, "x", TAC_I64, TAC_SHAPE(3)), TAC_AXES(0), TAC_SHAPE(4),
                               TAC_OPTIONS(tac_resize_options, .filter = TAC_RESIZE_NEAREST,
                                           .grid = TAC_GRID_CROP_AND_RESIZE, .region = region,
                                           .outside = 9)));
    tac_context *ctx = compiled(g, NULL);
    execute(ctx,
            (tac_tensor[]){tac_tensor_wrap(got, TAC_I64, TAC_SHAPE(4)),
                           tac_tensor_wrap(numbers, TAC_I64, TAC_SHAPE(3))},
            2);
    assert_memory_equal(got, numbers, sizeof numbers);
    assert_int_equal(got[3], 9);
    tac_context_free(ctx);
    tac_graph_free(g);
}

typedef struct thread_job {
    void (*task)(void *job, size_t index);
    void *job;
    size_t index;
} thread_job;

static void *run_job(void *user)
{
    const thread_job *job = user;
    job->task(job->job, job->index);
    return NULL;
}

static void run_on_threads(void *user, void (*task)(void *job, size_t index), void *job,
                           size_t count)
{
    test_thread *threads[8];
    thread_job jobs[8];
    *(size_t *)user += count > 1;
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (thread_job){task, job, i};
        threads[i] = test_thread_start(run_job, &jobs[i]);
    }
    for (size_t i = 0; i < count; i++)
        test_thread_join(threads[i]);
}

/* A frame, two resizes, a convolution and a threshold at the mean. */
static tac_graph *threaded_graph(const tac_pixel_format *format, const float *weights)
{
    tac_graph *g = tac_graph_new();
    tac_value image = tac_image_input(g, "frame", 640, 480, format, TAC_PIXELS_RGB);
    image = tac_image_letterbox(image, 301, 299, TAC_PILLOW_BICUBIC, 0.5F);
    tac_value x = tac_unsqueeze(tac_image_to_planar(image), TAC_AXES(0));
    tac_value filter = tac_constant(g, tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(8, 3, 3, 3)));
    x = tac_resize(tac_conv(x, filter, NULL), TAC_AXES(2, 3), TAC_SHAPE(200, 320), NULL);
    tac_output("y", tac_sub(x, tac_reduce_mean(x, TAC_ALL_AXES, TAC_KEEP_AXES)));
    return g;
}

static void threads_do_not_change_a_bit(void **state)
{
    (void)state;
    enum { FRAME = 640 * 480 * 3 / 2, RESULT = 8 * 200 * 320 };
    const tac_pixel_format format = {.size = sizeof format, .layout = TAC_PIXELS_NV12};
    float weights[8 * 27], *results = calloc((size_t)2 * RESULT, sizeof *results);
    uint8_t *frame = malloc(FRAME);
    random_fill(&(test_random){3}, weights, sizeof weights / sizeof *weights);
    random_samples(&(test_random){4}, frame, TAC_U8, FRAME);
    tac_graph *g = threaded_graph(&format, weights);

    tac_tensor args[3];
    tac_image_wrap(args + 1, &(tac_pixels){640, 480, {frame}, {0}}, &format);
    for (size_t workers = 1; workers <= 7; workers++) {
        size_t splits = 0;
        tac_parallel pool = {workers > 1 ? run_on_threads : NULL, &splits, workers};
        tac_context *ctx = compiled(g, TAC_OPTIONS(tac_compile_options, .parallel = pool));
        float *result = memset(results + (workers > 1 ? RESULT : 0), 0xff, RESULT * sizeof *result);
        args[0] = tac_tensor_wrap(result, TAC_F32, TAC_SHAPE(1, 8, 200, 320));
        execute(ctx, args, 3);
        assert_true(workers == 1 || splits >= 3);
        assert_memory_equal(result, results, RESULT * sizeof *result);
        tac_context_free(ctx);
    }
    tac_graph_free(g);
    free(frame);
    free(results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_match_the_reference),
        cmocka_unit_test(frames_match_the_reference),
        cmocka_unit_test(wide_integers_are_picked_exactly),
        cmocka_unit_test(threads_do_not_change_a_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
