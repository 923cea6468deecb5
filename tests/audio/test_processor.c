/* What the processor does to a signal. In the rtsan build, every call here is watched too. */
#include "audio/models.h"
#include "support/heap.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

enum { FRAMES = 6000, FADE = 960 };

static void passes_sound_through_without_a_model(void **state)
{
    (void)state;
    tac_processor *processor = tac_processor_new(NULL, NULL);
    float in[FRAMES], out[FRAMES];
    random_fill(&(test_random){1}, in, FRAMES);
    assert_int_equal(tac_processor_process(processor, out, in, FRAMES), TAC_OK);
    assert_memory_equal(out, in, sizeof in);
    assert_int_equal(tac_processor_process(processor, NULL, NULL, 0), TAC_OK);
    assert_int_equal(tac_processor_process(processor, out, NULL, 1), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_processor_latency(processor), 0);
    tac_processor_free(processor);
}

/* Blocks pass both the announced maximum and the model's own bound. */
static void check_delay(tac_context *model, int64_t latency)
{
    tac_processor *processor = new_player(HOST(.max_block = 64, .no_fades = true), model, NULL);
    assert_int_equal(tac_processor_latency(processor), latency);
    float in[FRAMES], out[FRAMES];
    random_fill(&(test_random){2}, in, FRAMES);
    for (int largest = 1; largest < FRAMES; largest *= 12) {
        memcpy(out, in, sizeof in);
        play_randomly(processor, out, FRAMES, largest);
        for (int64_t i = 0; i < FRAMES; i++)
            assert_true(out[i] == (i < latency ? 0 : in[i - latency]));
        tac_processor_reset(processor);
    }
    tac_processor_free(processor);
}

static void takes_any_block_at_the_least_latency(void **state)
{
    (void)state;
    check_delay(line_model(1, 0), 0);
    check_delay(look_ahead_model(300), 300);
    check_delay(fixed_model(1), 0);
    check_delay(fixed_model(48), 47);
    check_delay(fixed_model(1000), 999);
    check_delay(strided_model(16), 15);
}

static void causal_hop_adds_no_latency(void **state)
{
    (void)state;
    tac_processor *processor =
        new_player(HOST(.max_block = 5, .no_fades = true), holding_model(16), NULL);
    assert_int_equal(tac_processor_latency(processor), 0);
    float samples[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        samples[i] = (float)i;
    play_randomly(processor, samples, FRAMES, 20);
    for (int i = 0; i < FRAMES; i++)
        assert_int_equal(samples[i], i - i % 16);
    tac_processor_free(processor);
}

static double tone(double frame, double rate)
{
    return sin(frame * 2000 * 6.283185307179586 / rate);
}

static void check_resampling(double host_rate, double model_rate, tac_context *model)
{
    tac_processor *processor =
        new_player(HOST(.sample_rate = host_rate, .max_block = 100, .no_fades = true), model,
                   PLAY(.sample_rate = model_rate));
    int64_t latency = tac_processor_latency(processor);
    assert_in_range(latency, 1, FRAMES / 3);
    for (int largest = 1; largest < FRAMES; largest *= 300) {
        float samples[FRAMES];
        for (int i = 0; i < FRAMES; i++)
            samples[i] = (float)tone(i, host_rate);
        play_randomly(processor, samples, FRAMES, largest);
        for (int64_t i = 2 * latency; i < FRAMES; i++)
            assert_true(fabs(samples[i] - tone((double)(i - latency), host_rate)) < 1e-4);
        tac_processor_reset(processor);
    }
    tac_processor_free(processor);
}

static void resamples_with_exactly_the_latency_it_reports(void **state)
{
    (void)state;
    const double rates[][2] = {{44100, 48000},  {48000, 44100}, {96000, 48000}, {8000, 48000},
                               {192000, 16000}, {47999, 48000}, {22050, 96000}};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        check_resampling(rates[i][0], rates[i][1], line_model(1, 0));
        check_resampling(rates[i][0], rates[i][1], look_ahead_model(7));
        check_resampling(rates[i][0], rates[i][1], fixed_model(61));
        check_resampling(rates[i][0], rates[i][1], strided_model(5));
    }
}

/* The gain in dB of a sine that is far above full scale, to the model's rate and back. */
static double resampled_gain(double hz, double host_rate, double model_rate)
{
    tac_processor *processor = new_player(HOST(.sample_rate = host_rate, .no_fades = true),
                                          line_model(1, 0), PLAY(.sample_rate = model_rate));
    float samples[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        samples[i] = (float)(100 * tone(i * hz / 2000, host_rate));
    play_randomly(processor, samples, FRAMES, 1000);
    tac_processor_free(processor);
    double energy = 0;
    for (int i = FRAMES / 2; i < FRAMES; i++)
        energy += (double)samples[i] * samples[i];
    return 10 * log10(energy / (FRAMES * 0.5) / (100 * 100 * 0.5));
}

static void resampler_keeps_the_audible_band_alone(void **state)
{
    (void)state;
    for (int hz = 1000; hz <= 20000; hz += 1000) {
        assert_float_equal(resampled_gain(hz, 44100, 48000), 0, 0.4);
        assert_float_equal(resampled_gain(hz, 48000, 44100), 0, 0.4);
        assert_float_equal(resampled_gain(hz, 96001, 44100), 0, 0.4);
    }
    for (int hz = 23000; hz < 48000; hz += 1100)
        assert_true(resampled_gain(hz, 96000, 44100) < -100);
}

static void model_runs_at_its_own_rate(void **state)
{
    (void)state;
    tac_processor *processor = new_player(HOST(.sample_rate = 16000, .no_fades = true),
                                          feedback_model(1, 1, 0), PLAY(.sample_rate = 48000));
    float counted[FRAMES] = {0};
    play_randomly(processor, counted, FRAMES, 500);
    assert_float_equal(counted[3000] - counted[2000], 3000, 0.5);
    tac_processor_free(processor);
}

static void starts_and_resets_without_a_thump(void **state)
{
    (void)state;
    /* At rest this model gives 1, a step that the host's silence would make a thump of. */
    tac_processor *faded = new_player(NULL, feedback_model(0.99F, 0.01F, 0), NULL);
    tac_processor *blocked = new_player(HOST(.no_fades = true), feedback_model(0.99F, 0.01F, 3000),
                                        PLAY(.dc_block = true));
    for (int round = 0; round < 2; round++) {
        float samples[1 + FRAMES] = {0};
        play_randomly(faded, samples + 1, FRAMES, 200);
        assert_true(largest_step(samples, 1 + FRAMES) < 2.0F / FADE);
        assert_float_equal(samples[FRAMES], 1, 1e-4);

        fill_level(samples, FRAMES, 0);
        play_randomly(blocked, samples, FRAMES, 200);
        for (int i = 0; i < FRAMES; i++)
            assert_float_equal(samples[i], 0, 1e-5);

        fill_level(samples, FRAMES, 1);
        play_randomly(faded, samples, FRAMES / 2, 200);
        play_randomly(blocked, samples, FRAMES, 200);
        tac_processor_reset(faded);
        tac_processor_reset(blocked);
    }
    tac_processor_free(faded);
    tac_processor_free(blocked);
}

static void gains_surround_the_model(void **state)
{
    (void)state;
    tac_processor *processor = new_player(HOST(.no_fades = true), line_model(1, 1),
                                          PLAY(.input_gain_db = 20, .output_gain_db = -40));
    float sample = 0.5F;
    play_randomly(processor, &sample, 1, 1);
    assert_float_equal(sample, 0.06, 1e-7);
    assert_int_equal(tac_processor_tail(processor), 0);
    tac_processor_free(processor);
}

static void recovers_from_nan_and_overflow(void **state)
{
    (void)state;
    const float poisons[] = {NAN, INFINITY, -INFINITY, 3e38F, 9e19F /* Overflows when squared. */};
    for (size_t i = 0; i < 2 * sizeof poisons / sizeof *poisons; i++) {
        tac_processor *processor = new_player(NULL, feedback_model(0.5F, 0, 0),
                                              PLAY(.sample_rate = i % 2 ? 44100 : 48000));
        assert_true(tac_processor_tail(processor) == INT64_MAX);
        float samples[FRAMES];
        fill_level(samples, FRAMES, 0.5F);
        samples[2000] = poisons[i / 2];
        assert_int_equal(tac_processor_process(processor, samples, samples, FRAMES),
                         TAC_ERR_NOT_FINITE);
        assert_true(largest_step(samples, FRAMES) <= 0.6F);
        assert_float_equal(samples[FRAMES - 1], 0.5, 1e-4);
        tac_processor_free(processor);
    }
}

/* Denormals are what would make a tail slow, and making one raises the underflow flag. */
static void tail_decays_without_denormals(void **state)
{
    (void)state;
    tac_processor *processor = new_player(HOST(.sample_rate = 2000), feedback_model(0.9F, 0, 0),
                                          PLAY(.sample_rate = 2205, .dc_block = true));
    float samples[2 * FRAMES], level = 1;
    for (int i = 0; i < 2 * FRAMES; i++, level *= 0.9F)
        samples[i] = level;
    assert_int_equal(fpclassify(samples[FRAMES]), FP_SUBNORMAL);

    feclearexcept(FE_UNDERFLOW);
    play_randomly(processor, samples, 2 * FRAMES, 64);
    assert_false(fetestexcept(FE_UNDERFLOW));
    for (int i = 0; i < 2 * FRAMES; i++)
        assert_int_not_equal(fpclassify(samples[i]), FP_SUBNORMAL);
    assert_true(samples[2 * FRAMES - 1] == 0);
    tac_processor_free(processor);
}

static void knobs_glide(void **state)
{
    (void)state;
    tac_processor *processor = new_player(HOST(.no_fades = true), knob_model(), NULL);
    float samples[FRAMES];
    fill_level(samples, FRAMES, 1);
    tac_processor_set_knob(processor, 0, 0.25F);
    play_randomly(processor, samples, 100, 100);
    assert_true(samples[0] == 0.25F); /* There is nothing to glide from at the start. */

    tac_processor_set_knob(processor, 0, 1.25F);
    assert_int_equal(tac_processor_set_knob(processor, 0, NAN), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_processor_set_knob(processor, TAC_MAX_KNOBS, 0), TAC_ERR_ARGUMENT);
    tac_processor_process(processor, samples + 100, samples + 100, FRAMES - 100);
    assert_true(largest_step(samples, FRAMES) < 0.01F);
    assert_float_equal(samples[100 + FADE / 2], 0.75, 0.01);
    assert_true(samples[100 + FADE] == 1.25F);
    tac_processor_free(processor);
}

static void fades_and_glides_take_the_time_asked_for(void **state)
{
    (void)state;
    tac_processor *processor = new_player(
        HOST(.sample_rate = 10000, .fade_seconds = 0.1, .knob_seconds = 0.2), knob_model(), NULL);
    float samples[FRAMES];
    fill_level(samples, FRAMES, 1);
    tac_processor_set_knob(processor, 0, 1);
    tac_processor_process(processor, samples, samples, 2000);
    assert_true(samples[900] < 1 && samples[1000] == 1);

    tac_processor_set_knob(processor, 0, 3);
    tac_processor_process(processor, samples + 2000, samples + 2000, FRAMES - 2000);
    assert_float_equal(samples[3000], 2, 0.02);
    assert_true(samples[4000] == 3);
    tac_processor_free(processor);
}

static void check_refusal(tac_value y, bool streaming, const char *words)
{
    tac_output("y", y);
    tac_context *model = compile_model(
        y.graph, TAC_OPTIONS(tac_compile_options, .streaming = streaming, .time_axis = -1));
    tac_processor *processor = tac_processor_new(NULL, NULL);
    tac_error error;
    assert_int_not_equal(tac_processor_load(processor, model, NULL, &error), TAC_OK);
    if (!strstr(error.message, words))
        fail_msg("%s", error.message);
    tac_processor_free(processor);
    tac_context_free(model);
}

static tac_value input(tac_dtype dtype, tac_shape shape)
{
    return tac_input(tac_graph_new(), "x", dtype, shape);
}

static void says_why_a_model_cannot_play(void **state)
{
    (void)state;
    check_refusal(tac_neg(input(TAC_F32, TAC_SHAPE(9, TAC_ANY))), true, "takes 9 channels");
    check_refusal(tac_neg(input(TAC_F16, TAC_SHAPE(TAC_ANY))), true, "audio is f32");
    check_refusal(tac_neg(input(TAC_F32, TAC_SHAPE(TAC_UPTO(9)))), false, "`streaming`");
    check_refusal(tac_narrow(input(TAC_F32, TAC_SHAPE(9)), 0, 0, 4), false, "4 frames for every 9");
    check_refusal(tac_log(input(TAC_F32, TAC_SHAPE(TAC_ANY))), true, "fails on silence");

    tac_error error;
    assert_null(tac_processor_new(HOST(.sample_rate = NAN), &error));
    assert_non_null(strstr(error.message, "sample rate"));
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    tac_context *model = fixed_model(5000);
    tac_error error = {.status = TAC_ERR_MEMORY};
    for (long allowed = 0; error.status != TAC_OK; allowed++) {
        assert_int_equal(error.status, TAC_ERR_MEMORY);
        test_heap heap = {.allowed = allowed};
        tac_processor *processor =
            tac_processor_new(HOST(.allocator = heap_allocator(&heap)), &error);
        if (processor)
            tac_processor_load(processor, model, PLAY(.sample_rate = 44100), &error);
        tac_processor_free(processor);
        assert_int_equal(heap.live, 0);
    }
    tac_context_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_sound_through_without_a_model),
        cmocka_unit_test(takes_any_block_at_the_least_latency),
        cmocka_unit_test(causal_hop_adds_no_latency),
        cmocka_unit_test(resamples_with_exactly_the_latency_it_reports),
        cmocka_unit_test(resampler_keeps_the_audible_band_alone),
        cmocka_unit_test(model_runs_at_its_own_rate),
        cmocka_unit_test(starts_and_resets_without_a_thump),
        cmocka_unit_test(gains_surround_the_model),
        cmocka_unit_test(recovers_from_nan_and_overflow),
        cmocka_unit_test(tail_decays_without_denormals),
        cmocka_unit_test(knobs_glide),
        cmocka_unit_test(fades_and_glides_take_the_time_asked_for),
        cmocka_unit_test(says_why_a_model_cannot_play),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
