/* What release 1.1 writes in names and metadata of its own, read back from a file that it wrote. */
#include "support/testing.h"

#include <tactus/io.h>

enum { FRAMES = 24 };

/* stored/effect-1.1.onnx is this graph, and must never be written again. */
static tac_graph *effect(void)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(tac_dim_new(g, "time", TAC_ANY)));
    tac_value drive = tac_input(g, "drive", TAC_F32, TAC_SCALAR), none = {0};
    tac_value low = tac_biquad(x, TAC_LOW_PASS, tac_scalar(x, 0.1), none, none, -1);
    tac_value echoes = tac_delay(low, tac_scalar(x, 3.5), tac_scalar(x, 0.5), 8, -1);

    tac_loop loop = tac_loop_begin(g, tac_dim_of(x, -1));
    tac_value peak = tac_loop_carry(loop, tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(1)));
    tac_value next = tac_max(tac_loop_each(loop, echoes, -1), tac_mul(peak, tac_scalar(x, 0.9)));
    tac_loop_update(peak, next);
    tac_value y = tac_add(tac_loop_join(loop, next, -1), tac_uniform_noise(x, -1, 1, 7));

    tac_branch driven = tac_if(tac_greater(drive, tac_scalar(x, 1)));
    tac_output("y", tac_either(driven, tac_tanh(tac_then(driven, y)), tac_else(driven, y)));
    tac_value positive = tac_compress(x, tac_greater(x, tac_scalar(x, 0)), 0);
    tac_output("positive", positive);

    tac_graph_set_sample_rate(g, 44100);
    tac_graph_set_time_axis(g, "x", 0);
    tac_graph_set_prewarm(g, 100, true);
    tac_graph_set_look_ahead(g, 2);
    tac_graph_set_levels(g, -18, 12, 6);
    tac_graph_set_knob(g, (tac_knob){"drive", 0, 4, 2});
    return g;
}

static tac_model *load_stored(void)
{
    tac_error error;
    tac_model *model = tac_load(STORED "/effect-1.1.onnx", NULL, &error);
    if (!model)
        fail_msg("%s", error.message);
    return model;
}

typedef struct results {
    float y[FRAMES], positive[FRAMES];
    int64_t positive_count;
} results;

static results run(const tac_graph *g, float drive)
{
    float x[FRAMES];
    random_fill(&(test_random){1}, x, FRAMES);
    results r = {0};
    tac_tensor args[] = {tac_tensor_wrap(r.y, TAC_F32, TAC_SHAPE(FRAMES)),
                         tac_tensor_wrap(r.positive, TAC_F32, TAC_SHAPE(FRAMES)),
                         tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(FRAMES)),
                         tac_tensor_wrap(&drive, TAC_F32, TAC_SCALAR)};
    tac_error error;
    tac_context *ctx = tac_compile(g, NULL, &error);
    if (!ctx)
        fail_msg("%s", error.message);
    assert_int_equal(tac_reserve(ctx, (tac_shape[]){args[2].shape, args[3].shape}, 2, NULL),
                     TAC_OK);
    assert_int_equal(tac_execute(ctx, args, 4), TAC_OK);
    r.positive_count = tac_result_shape(ctx, 1).dims[0];
    tac_context_free(ctx);
    return r;
}

static void it_computes_what_was_built(void **state)
{
    (void)state;
    tac_graph *built = effect();
    tac_model *model = load_stored();
    for (int drive = 0; drive <= 2; drive += 2) {
        results got = run(tac_model_graph(model), (float)drive), want = run(built, (float)drive);
        assert_in_range(want.positive_count, 1, FRAMES - 1);
        assert_int_equal(got.positive_count, want.positive_count);
        assert_memory_equal(got.positive, want.positive,
                            (size_t)want.positive_count * sizeof(float));
        for (int i = 0; i < FRAMES; i++)
            assert_float_equal(got.y[i], want.y[i], 1e-6);
    }
    tac_model_free(model);
    tac_graph_free(built);
}

static void it_says_how_to_play_it(void **state)
{
    (void)state;
    tac_model *model = load_stored();
    tac_playback p = TAC_INIT(tac_playback);
    tac_graph_playback(tac_model_graph(model), &p);
    assert_true(p.sample_rate == 44100 && p.time_axis == 0);
    assert_string_equal(p.time_input, "x");
    assert_true(p.prewarm == 100 && p.settles && p.look_ahead == 2);
    assert_true(p.loudness_db == -18 && p.input_level_dbu == 12 && p.output_level_dbu == 6);
    assert_int_equal(p.knob_count, 1);
    assert_string_equal(p.knobs[0].name, "drive");
    assert_true(p.knobs[0].least == 0 && p.knobs[0].greatest == 4 && p.knobs[0].initial == 2);
    tac_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_computes_what_was_built),
                                       cmocka_unit_test(it_says_how_to_play_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
