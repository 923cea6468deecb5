/* The examples by which BNNSGraph's builder was introduced; docs/bnnsgraph.md lists them. */
#include "support/tensors.h"

#include <math.h>
#include <string.h>

/* Compiles the graph, frees it, and makes room for these inputs. */
static tac_context *compile(tac_graph *g, const tac_tensor *inputs, size_t count)
{
    tac_shape shapes[4];
    for (size_t i = 0; i < count; i++)
        shapes[i] = inputs[i].shape;
    tac_error error;
    tac_context *ctx = tac_compile(g, NULL, &error);
    tac_graph_free(g);
    if (!ctx || tac_reserve(ctx, shapes, count, &error) != TAC_OK)
        fail_msg("%s", error.message);
    return ctx;
}

static void run_once(tac_graph *g, const tac_tensor *args, size_t outputs, size_t count)
{
    tac_context *ctx = compile(g, args + outputs, count - outputs);
    assert_int_equal(tac_execute(ctx, args, count), TAC_OK);
    tac_context_free(ctx);
}

static void product_and_mean(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value a = tac_input(g, "x", TAC_F32, TAC_SHAPE(8));
    tac_value both = tac_mul(a, tac_input(g, "y", TAC_F32, TAC_SHAPE(8)));
    tac_output("product", both);
    tac_output("mean", tac_reduce_mean(both, TAC_AXES(0), TAC_KEEP_AXES));

    const float x[] = {1, 2, 3, 4, 5, 6, 7, 8}, y[] = {8, 7, 6, 5, 4, 3, 2, 1};
    float product[8], mean = 0;
    tac_tensor args[] = {tac_tensor_wrap(product, TAC_F32, TAC_SHAPE(8)),
                         tac_tensor_wrap(&mean, TAC_F32, TAC_SHAPE(1)),
                         tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(8)),
                         tac_tensor_wrap(y, TAC_F32, TAC_SHAPE(8))};
    run_once(g, args, 2, 4);
    const float expected[] = {8, 14, 18, 20, 20, 18, 14, 8};
    assert_memory_equal(product, expected, sizeof expected);
    assert_true(mean == 15);
}

static tac_graph *masked_powers(bool cast_exponents, bool cast_mask)
{
    tac_graph *g = tac_graph_new();
    tac_value bases = tac_input(g, "bases", TAC_F16, TAC_SHAPE(3));
    tac_value exponents = tac_input(g, "exponents", TAC_I32, TAC_SHAPE(3));
    tac_value mask0 = tac_input(g, "mask0", TAC_F32, TAC_SHAPE(3));
    tac_value mask = tac_less(mask0, tac_input(g, "mask1", TAC_F32, TAC_SHAPE(3)));
    tac_value powers = tac_pow(bases, cast_exponents ? tac_cast(exponents, TAC_F16) : exponents);
    tac_output("y", tac_mul(powers, cast_mask ? tac_cast(mask, TAC_F16) : mask));
    return g;
}

static void typing(void **state)
{
    (void)state;
    for (int missing = 0; missing < 2; missing++) {
        tac_graph *g = masked_powers(missing != 0, missing != 1);
        tac_error error;
        assert_null(tac_compile(g, NULL, &error));
        assert_int_equal(error.status, TAC_ERR_TYPE);
        assert_non_null(strstr(error.message, missing ? "mul" : "pow"));
        assert_non_null(strstr(error.message, "tac_cast"));
        tac_graph_free(g);
    }
    const uint16_t bases[] = {tac_f16_from_f32(2), tac_f16_from_f32(3), tac_f16_from_f32(-0.5F)};
    const int32_t exponents[] = {10, 2, 3};
    const float mask0[] = {0, 1, 0}, mask1[] = {1, 1, 1};
    uint16_t y[3];
    tac_shape three = TAC_SHAPE(3);
    tac_tensor args[] = {tac_tensor_wrap(y, TAC_F16, three), tac_tensor_wrap(bases, TAC_F16, three),
                         tac_tensor_wrap(exponents, TAC_I32, three),
                         tac_tensor_wrap(mask0, TAC_F32, three),
                         tac_tensor_wrap(mask1, TAC_F32, three)};
    run_once(masked_powers(true, true), args, 1, 5);
    assert_true(tensor_get(args, 0) == 1024 && tensor_get(args, 1) == 0);
    assert_true(tensor_get(args, 2) == -0.125);
}

static void check_crop(tac_graph *g, int64_t height, int64_t width)
{
    guarded_tensor crop = guarded_new(TAC_F32, TAC_SHAPE(640, 640, 3), NULL);
    guarded_tensor photo = guarded_new(TAC_F32, TAC_SHAPE(height, width, 3), NULL);
    float *kept = crop.tensor.data, *pixels = photo.tensor.data;
    for (int64_t i = 0; i < height * width * 3; i++)
        pixels[i] = (float)i;
    run_once(g, (tac_tensor[]){crop.tensor, photo.tensor}, 1, 2);
    const float *corner = pixels + ((height - 640) / 2 * width + (width - 640) / 2) * 3;
    for (int64_t row = 0; row < 640; row++)
        assert_memory_equal(kept + row * 640 * 3, corner + row * width * 3,
                            sizeof(float) * 640 * 3);
    guarded_free(&crop);
    guarded_free(&photo);
}

static void crop(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value photo = tac_input(g, "photo", TAC_F32, TAC_SHAPE(TAC_ANY, TAC_ANY, 3));
    tac_output("crop", tac_slice(photo, (tac_range[]){{0, 30, -30, 1}, {1, 5, -5, 1}}, 2));
    check_crop(g, 700, 650);

    /* From margin to -margin fails at a margin of 0 and at an odd excess; tac_narrow does not. */
    g = tac_graph_new();
    photo = tac_input(g, "photo", TAC_F32, TAC_SHAPE(TAC_ANY, TAC_ANY, 3));
    for (int axis = 0; axis < 2; axis++) {
        tac_dim margin = tac_dim_div(g, tac_dim_sub(g, tac_dim_of(photo, axis), 640), 2);
        photo = tac_narrow(photo, axis, margin, 640);
    }
    tac_output("crop", photo);
    check_crop(g, 640, 701);
}

static void threshold(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F16, TAC_SHAPE(TAC_ANY, TAC_ANY, 1));
    tac_value mean = tac_reduce_mean(x, TAC_AXES(0, 1), TAC_KEEP_AXES);
    tac_output("y", tac_cast(tac_greater(x, mean), TAC_F16));

    /* The levels 0 to 99, whose sum is far past what f16 holds. */
    guarded_tensor in = guarded_new(TAC_F16, TAC_SHAPE(300, 211, 1), NULL);
    guarded_tensor out = guarded_new(TAC_F16, in.tensor.shape, NULL);
    for (int64_t i = 0; i < tensor_count(&in.tensor); i++)
        tensor_set(&in.tensor, i, (double)(i % 100));
    run_once(g, (tac_tensor[]){out.tensor, in.tensor}, 1, 2);
    for (int64_t i = 0; i < tensor_count(&in.tensor); i++)
        assert_true(tensor_get(&out.tensor, i) == (i % 100 >= 50));
    guarded_free(&in);
    guarded_free(&out);
}

static void post_processing(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value scores = tac_softmax(tac_input(g, "logits", TAC_F32, TAC_SHAPE(4)), 0);
    tac_ranked best = tac_top_k(scores, 2, 0, TAC_DESCENDING);
    tac_output("values", best.values);
    tac_output("indices", best.indices);

    const float logits[] = {logf(1), logf(3), logf(2), logf(4)};
    float values[2] = {0};
    int32_t indices[2] = {0};
    tac_tensor args[] = {tac_tensor_wrap(values, TAC_F32, TAC_SHAPE(2)),
                         tac_tensor_wrap(indices, TAC_I32, TAC_SHAPE(2)),
                         tac_tensor_wrap(logits, TAC_F32, TAC_SHAPE(4))};
    run_once(g, args, 2, 3);
    assert_true(fabs(values[0] - 0.4) < 1e-6 && fabs(values[1] - 0.3) < 1e-6);
    assert_true(indices[0] == 3 && indices[1] == 1);
}

static void check_bitcrusher(tac_dtype dtype, double tolerance)
{
    tac_graph *g = tac_graph_new();
    tac_shape one = TAC_SHAPE(1, 1, 1), block = TAC_SHAPE(200, 1, 1);
    tac_value x = tac_input(g, "source", dtype, TAC_SHAPE(TAC_UPTO(512), 1, 1));
    tac_value resolution = tac_input(g, "resolution", dtype, one);
    tac_value gain = tac_input(g, "saturationGain", dtype, one);
    tac_value mix = tac_input(g, "dryWet", dtype, one);
    tac_value wet = tac_div(tac_round(tac_mul(tac_tanh(tac_mul(x, gain)), resolution)), resolution);
    tac_output("y", tac_add(tac_mul(wet, mix), tac_mul(x, tac_sub(tac_scalar(x, 1), mix))));

    const double knobs[] = {6, 2.5, 0.75};
    guarded_tensor tensors[5];
    tac_tensor args[5];
    for (int i = 0; i < 5; i++) {
        tensors[i] = guarded_new(dtype, i < 2 ? block : one, NULL);
        args[i] = tensors[i].tensor;
        for (int64_t j = 0; j < tensor_count(&args[i]); j++)
            tensor_set(&args[i], j, i < 2 ? sin((double)j / 30) : knobs[i - 2]);
    }
    run_once(g, args, 1, 5);
    for (int64_t j = 0; j < 200; j++) {
        double dry = tensor_get(&args[1], j), steps = tanh(dry * 2.5) * 6;
        bool beside_a_tie = fabs(steps - floor(steps) - 0.5) < 6 * tolerance;
        double error = fabs(tensor_get(args, j) - (rint(steps) / 6 * 0.75 + dry * 0.25));
        assert_true(error < tolerance || (beside_a_tie && fabs(error - 0.75 / 6) < tolerance));
    }
    for (int i = 0; i < 5; i++)
        guarded_free(&tensors[i]);
}

static void bitcrusher(void **state)
{
    (void)state;
    check_bitcrusher(TAC_F32, 1e-6);
    check_bitcrusher(TAC_F16, 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(product_and_mean),
        cmocka_unit_test(typing),
        cmocka_unit_test(crop),
        cmocka_unit_test(threshold),
        cmocka_unit_test(post_processing),
        cmocka_unit_test(bitcrusher),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
